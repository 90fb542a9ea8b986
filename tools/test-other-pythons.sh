#!/bin/sh
# Runs scenarios against the same wheel on each supported Python but the main environment's.
# Each gets a sample. With OLDEST_GETS=scenarios the oldest gets them all, since the tracer differs
# below 3.12.
#
# Usage: test-other-pythons.sh MAIN_PYTHON WHEEL ENVIRONMENTS_FOLDER [PYTEST_ARGUMENT...]
set -eu

main=$1 wheel=$2 environments=$3
shift 3
main_version=$("$main" -c 'import sys; print("%d.%d" % sys.version_info[:2])')
pythons=$("$main" tools/pythons.py all)
marker=${OLDEST_GETS:-representative} missing='' failed=''

while read -r version python <&3; do
    if [ "$version" = "$main_version" ]; then
        marker=representative
        continue
    elif [ -z "$python" ]; then
        missing="$missing $version"
        continue
    fi
    echo "Python $version: $marker"
    venv=$environments/$version
    if ! cmp -s tools/requirements-scenarios.txt "$venv/requirements.txt" ||
        [ ! -x "$venv/bin/python" ]; then
        "$python" -m venv --clear "$venv"
        "$venv/bin/python" -m pip install -q -r tools/requirements-scenarios.txt
        cp tools/requirements-scenarios.txt "$venv/requirements.txt"
    fi
    "$venv/bin/python" -m pip install -q --force-reinstall --no-deps "$wheel"
    "$venv/bin/python" -m pytest tests/test_scenarios.py -m "$marker" "$@" ||
        failed="$failed $version"
    marker=representative
done 3<<END
$pythons
END

[ -z "$missing" ] || echo "Left out, as none was found on PATH or under pyenv: Python$missing"
[ -z "$failed" ] || { echo "Failed on Python$failed" >&2; exit 1; }
