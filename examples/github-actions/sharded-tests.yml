# Runs the affected tests in four shards, and keeps what they record for the next run.
# The repository variable TESTWAKE_URL says where to install testwake from.
name: Tests

on: [push, pull_request]

permissions:
  contents: read

jobs:
  # One plan balances the shards by duration. They all follow it, so none loses a test if its own
  # cache is missing or its machine differs.
  plan:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - name: Install
        run: pip install -e . pytest "git+${{ vars.TESTWAKE_URL }}"
      - uses: actions/cache/restore@v4
        with:
          path: .testwake
          key: testwake-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: testwake-
      # The plan lies outside the checkout, where it would count as a changed file.
      - run: testwake plan --shards 4 > "$RUNNER_TEMP/plan.json"
      - uses: actions/upload-artifact@v4
        with:
          name: plan
          path: ${{ runner.temp }}/plan.json
          overwrite: true

  test:
    needs: plan
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - name: Install
        run: pip install -e . pytest "git+${{ vars.TESTWAKE_URL }}"
      - uses: actions/cache/restore@v4
        with:
          path: .testwake
          key: testwake-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: testwake-
      - uses: actions/download-artifact@v4
        with:
          name: plan
          path: ${{ runner.temp }}
      - run: pytest --testwake-shard=${{ matrix.shard }}/4 --testwake-shard-plan="$RUNNER_TEMP/plan.json"
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: store-${{ matrix.shard }}
          path: .testwake
          include-hidden-files: true
          overwrite: true

  # A failure is worth keeping too: that test then runs until it passes.
  merge:
    needs: test
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      # With the files and packages at hand, `merge` can say which tests are still due.
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - name: Install
        run: pip install -e . pytest "git+${{ vars.TESTWAKE_URL }}"
      - uses: actions/download-artifact@v4
        with:
          pattern: store-*
          path: ${{ runner.temp }}/shards
      - run: testwake merge "$RUNNER_TEMP"/shards/*
      - uses: actions/cache/save@v4
        with:
          path: .testwake
          key: testwake-${{ github.run_id }}-${{ github.run_attempt }}
