#!/bin/sh
# Writes the line coverage of the Rust tests to target/coverage.info. It needs cargo-llvm-cov.
set -eu
exec cargo llvm-cov --lcov --output-path target/coverage.info
