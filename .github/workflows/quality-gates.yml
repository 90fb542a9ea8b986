name: Quality gates

on:
  pull_request:
  schedule:
    - cron: "23 3 * * *"
  release:
    types: [published]
  workflow_dispatch:
    inputs:
      tier:
        description: The tier to run
        type: choice
        options: [nightly, release]

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    env:
      TIER: >-
        ${{ github.event_name == 'pull_request' && 'pr'
        || github.event_name == 'schedule' && 'nightly'
        || github.event_name == 'release' && 'release'
        || inputs.tier }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: |
            3.10
            3.13
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - uses: mamba-org/setup-micromamba@v2
      - run: sudo apt-get update && sudo apt-get install -y valgrind
      - if: env.TIER == 'release'
        run: rustup component add llvm-tools && cargo install --locked cargo-llvm-cov
      # A copy, because the tests rebuild the program while it runs.
      - run: make wheel && cargo build && cp target/debug/testwake "$RUNNER_TEMP"
      - run: '"$RUNNER_TEMP/testwake" gate --tier "$TIER"'
      - if: always() && hashFiles('quality-report/summary.md') != ''
        run: cat quality-report/summary.md >> "$GITHUB_STEP_SUMMARY"
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: quality-report-${{ env.TIER }}
          path: quality-report/
