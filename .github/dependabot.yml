version: 2
updates:
  - package-ecosystem: cargo
    directory: /
    schedule:
      interval: weekly
    cooldown:
      default-days: 7
    groups:
      compatible:
        update-types: [minor, patch]
  - package-ecosystem: github-actions
    directory: /
    # Generated: its pins are in dist-workspace.toml.
    exclude-paths: [.github/workflows/release.yml]
    schedule:
      interval: monthly
    cooldown:
      default-days: 7
