name: Release files

on:
  release:
    types: [published]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: make test-dist
      - uses: actions/upload-artifact@v4
        with:
          name: dist-linux
          path: dist/

  # The test suite does not run on these, so each build gets one record and one selection.
  others:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: pip install maturin pytest && maturin build --release --out dist
      - run: node bindings/node/pack.cjs dist
      - name: Pack the program and the C library
        run: |
          cargo build --release
          name="testwake-$RUNNER_OS-$RUNNER_ARCH"
          mkdir -p "$name/bin" "$name/lib"
          cp -R include LICENSE "$name"
          find target/release -maxdepth 1 \( -name testwake -o -name testwake.exe \) -exec cp {} "$name/bin" \;
          find target/release -maxdepth 1 \( -name 'libtestwake.a' -o -name 'libtestwake.dylib' \
            -o -name 'testwake.dll*' -o -name testwake.lib \) -exec cp {} "$name/lib" \;
          tar -czf "dist/$name.tar.gz" "$name"
      - run: pip install dist/*.whl
      - run: pytest --testwake && pytest --testwake | grep "nothing changed"
        working-directory: examples/pytest
      - uses: actions/upload-artifact@v4
        with:
          name: dist-${{ matrix.os }}
          path: dist/
