#!/bin/sh
# Records, edits, selects and explains on a copy of examples/pytest.
# It needs `pytest` and `testwake` on PATH; `make demo` sees to that.
set -eu

example=$(cd "$(dirname "$0")/../examples/pytest" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'exit 130' INT TERM
cp -R "$example" "$scratch/shop"
cd "$scratch/shop"
rm -rf .testwake
# The example may have been edited by someone who followed its README.
sed 's/^RATE = .*/RATE = 0.25/' "$example/src/shop/tax.py" > "$scratch/tax.py"
cp "$scratch/tax.py" src/shop/tax.py

# The edit keeps the file's size and may come in the same second, so Python could reuse old bytecode.
export PYTHONDONTWRITEBYTECODE=1

bold='' plain=''
if [ -t 1 ] && [ -z "${NO_COLOR:-}" ]; then
    bold=$(printf '\033[1m') plain=$(printf '\033[0m')
fi

say() {
    printf '\n%s# %s%s\n' "$bold" "$1" "$plain"
}

run() {
    printf '%s$ %s%s\n' "$bold" "$*" "$plain"
    "$@"
}

say "The first run runs every test, and records what each one uses."
run pytest --testwake -q

say "Change one constant in src/shop/tax.py."
sed 's/^RATE = .*/RATE = 0.20/' "$scratch/tax.py" > src/shop/tax.py
diff "$scratch/tax.py" src/shop/tax.py | sed -n 's/^</-/p; s/^>/+/p'

say "Ask which tests it can affect. This runs none of the project's code."
run testwake select

say "Run only those."
run pytest --testwake -q

say "Why did this test run?"
run testwake explain tests/test_cart.py::test_total --selection last

say "And why not this one, which uses the same class?"
run testwake explain tests/test_cart.py::test_count --selection last
