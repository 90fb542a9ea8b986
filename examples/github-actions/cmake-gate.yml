# Gates pull requests to a CMake project by function, with a store that the main branch keeps.
# The repository variable TESTWAKE_URL says where to install testwake from.
name: Gate

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - name: Install
        run: cargo install --locked --git "${{ vars.TESTWAKE_URL }}"
      - uses: actions/cache/restore@v4
        with:
          path: .testwake
          key: testwake-${{ github.event.pull_request.base.sha || github.event.before }}
          restore-keys: testwake-
      - run: cmake -S . -B build -DCMAKE_BUILD_TYPE=Debug
      - if: github.event_name == 'pull_request'
        run: testwake gate --base origin/main
      # This leaves the build of each commit of main in the store, for pull requests to compare with.
      - if: github.event_name == 'push'
        run: testwake run
      - if: github.event_name == 'push'
        uses: actions/cache/save@v4
        with:
          path: .testwake
          key: testwake-${{ github.sha }}
