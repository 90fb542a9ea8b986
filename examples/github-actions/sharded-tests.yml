# Runs the affected tests in four shards, and keeps what they record for the next run.
# The repository variable TESTWAKE_URL says where to install testwake from.
name: Tests

on: [push, pull_request]

permissions:
  contents: read

jobs:
  # Shards are disjoint and complete only if all start from the same store, so one job picks it.
  cache:
    runs-on: ubuntu-latest
    outputs:
      key: ${{ steps.newest.outputs.cache-matched-key }}
    steps:
      - id: newest
        uses: actions/cache/restore@v4
        with:
          path: .testwake
          key: testwake-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: testwake-
          lookup-only: true

  test:
    needs: cache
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
      - if: needs.cache.outputs.key != ''
        uses: actions/cache/restore@v4
        with:
          path: .testwake
          key: ${{ needs.cache.outputs.key }}
          fail-on-cache-miss: true
      - run: pytest --testwake --testwake-shard ${{ matrix.shard }}/4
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
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - name: Install
        run: pip install "git+${{ vars.TESTWAKE_URL }}"
      - uses: actions/download-artifact@v4
        with:
          pattern: store-*
          path: shards
      - run: testwake merge shards/*
      - uses: actions/cache/save@v4
        with:
          path: .testwake
          key: testwake-${{ github.run_id }}-${{ github.run_attempt }}
