name: Live checks

on:
  schedule:
    - cron: "17 6 * * 2"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  live:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    environment: live
    env:
      HAS_KEY: ${{ secrets.GEMINI_API_KEY != '' }}
    steps:
      - uses: actions/checkout@d23441a48e516b6c34aea4fa41551a30e30af803 # v6.1.0
        with:
          persist-credentials: false
      # The build comes first, so that no build script sees the key.
      - id: build
        run: cargo test --locked --test it --no-run
      - name: Check the services that need no account
        run: cargo test --locked --test it live::public -- --ignored --test-threads=1

      # Google supports an API key for this use, and does not support a personal sign-in.
      - name: Install agy, set up for an API key
        if: ${{ !cancelled() && steps.build.outcome == 'success' && env.HAS_KEY == 'true' }}
        shell: bash
        run: |
          curl --proto '=https' --tlsv1.2 --compressed -fsSL https://antigravity.google/cli/install.sh | bash
          mkdir -p ~/.gemini/antigravity-cli
          echo '{"modelProvider": "gemini"}' >~/.gemini/antigravity-cli/settings.json
      - name: Check agy and the Gemini API
        if: ${{ !cancelled() && steps.build.outcome == 'success' && env.HAS_KEY == 'true' }}
        env:
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}
        run: cargo test --locked --test it live::account -- --ignored --test-threads=1
