# dist puts these before each build of the release workflow.
- name: Check the repository's address
  run: .ci/check-address
# dist builds without --locked.
- name: Fetch the locked dependencies
  run: cargo fetch --locked
