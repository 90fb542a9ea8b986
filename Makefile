# Every target sets up what it needs. You bring Rust, Python 3.10 or later, Node 20 or later, git and
# C and C++ compilers.
#
#   make demo       record, edit, select and explain on an example project
#   make test       the Rust tests, and each target that `make suites` lists
#   make test-all   the same, with every combination of scenario, runner and Python
#   make lint       formatting, linters and type checkers; `make format` fixes what it can
#   make bench      seeded faults in real projects, speed at scale and stress runs
#   make dist       a release wheel, an sdist, the npm tarball and the C archive, in dist/
#   make test-dist  installs those files, and runs the README's install lines with the newest installers
#   make wheel      a debug wheel, in .venv

# The interpreter for .venv. By default it is the newest on PATH or under pyenv.
PYTHON ?=
PYTEST_ARGS ?= -q -n 2 --dist worksteal
# `make test` leaves these out, to stay within 35 minutes on two cores.
LEFT_OUT := -m "not further"
BENCH_PROJECTS ?= click jinja2 marshmallow
BENCH_TOOLS ?= testwake testmon blast-radius
BENCH_ARGS ?=

VENV := .venv
BIN := $(abspath $(VENV))/bin
TARGET := $(or $(CARGO_TARGET_DIR),target)
WHEELS := $(TARGET)/wheels
PIP := "$(BIN)/python" -m pip install -q
MATURIN := "$(BIN)/maturin" build --interpreter "$(BIN)/python"
REQUIREMENTS := requirements-dev.txt $(wildcard tools/requirements-*.txt)

# On Linux, cargo's profile `dist` is built for this glibc. A command needs $(PORTABLE) before it.
OLDEST_GLIBC := 2.28
ifeq ($(shell uname -s),Linux)
HOST := $(shell uname -m | tr a-z A-Z)_UNKNOWN_LINUX_GNU
PORTABLE_CC := $(abspath tools/portable-cc)
PORTABLE := PATH="$(BIN):$$PATH" OLDEST_GLIBC=$(OLDEST_GLIBC) CC="$(PORTABLE_CC)" \
	CARGO_TARGET_$(HOST)_LINKER="$(PORTABLE_CC)"
WHEEL_TAG := --compatibility manylinux_$(subst .,_,$(OLDEST_GLIBC))
endif

# Folders are listed too, so that deleting a source rebuilds the wheel.
SOURCES := Cargo.toml Cargo.lock pyproject.toml \
	$(shell find core bindings/cli bindings/python \
		\( -name __pycache__ -o -name tests -o -name '*.so' \) -prune -o -print)

export PIP_DISABLE_PIP_VERSION_CHECK := 1

# The scenarios start pytest thousands of times, and reuse the plugins that the outer run compiled.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-all test-rust test-python test-other-pythons lint format bench bench-python bench-ranking dist dist-python release-program wheel clean FORCE
.NOTPARALLEL:

# Each file in make/ adds its part's targets to these lists.
TESTS := test-rust test-python test-other-pythons
LINTS :=
FORMATS :=
BENCHES :=
DISTS :=
.DEFAULT_GOAL := demo
include $(sort $(wildcard make/*.mk))

demo: wheel
	@PATH="$(BIN):$$PATH" tools/demo.sh

test: $(TESTS)

test-all: LEFT_OUT :=
test-all: $(TESTS)

test-rust:
	cargo test

test-python: wheel
	"$(BIN)/python" -m pytest tests/python tests/test_demo.py tests/test_scenarios.py \
		$(LEFT_OUT) $(PYTEST_ARGS)

test-other-pythons: wheel
	OLDEST_GETS=$(if $(LEFT_OUT),representative,scenarios) \
		tools/test-other-pythons.sh "$(BIN)/python" $(WHEELS)/debug/*.whl $(TARGET)/venvs $(PYTEST_ARGS)

lint: $(VENV)/.requirements $(LINTS)
	cargo fmt --all --check
	PYO3_PYTHON="$(BIN)/python" cargo clippy --workspace --all-targets -- -D warnings
	"$(BIN)/ruff" check
	"$(BIN)/ruff" format --check
	"$(BIN)/mypy"

format: $(VENV)/.requirements $(FORMATS)
	cargo fmt --all
	"$(BIN)/ruff" check --fix-only
	"$(BIN)/ruff" format

bench: bench-python bench-ranking $(BENCHES)

bench-ranking: $(WHEELS)/release/.built
	@set -e; for project in $(BENCH_PROJECTS); do \
		"$(BIN)/python" tests/faults/ranking.py tests/faults/$$project.json \
			--wheel $(WHEELS)/release/*.whl; \
	done

bench-python: $(WHEELS)/release/.built
	@status=0; for project in $(BENCH_PROJECTS); do \
		"$(BIN)/python" tests/faults/run.py tests/faults/$$project.json $(BENCH_TOOLS) \
			--wheel $(WHEELS)/release/*.whl $(BENCH_ARGS) || status=1; \
	done; exit $$status

dist: dist-python $(DISTS)

dist-python: $(WHEELS)/release/.built
	rm -rf dist
	"$(BIN)/maturin" sdist --out dist
	cp $(WHEELS)/release/*.whl dist/

# The program and the C libraries, in $(TARGET)/dist.
release-program: $(VENV)/.zig
	$(PORTABLE) cargo build --profile dist

wheel: $(VENV)/.installed

clean:
	rm -rf $(VENV) $(TARGET) dist

# This file changes only when PYTHON names another interpreter, which then replaces .venv.
$(VENV)/.python: FORCE
	@if [ ! -f $@ ] || [ ! -x $(VENV)/bin/python ] || \
		{ [ -n "$(PYTHON)" ] && [ "$(PYTHON)" != "$$(cat $@)" ]; }; then \
		python="$(or $(PYTHON),$$(python3 tools/pythons.py newest))" && \
		echo "Creating $(VENV) with $$python" && \
		"$$python" -m venv --clear $(VENV) && echo "$$python" > $@; \
	fi

$(VENV)/.requirements: $(VENV)/.python $(REQUIREMENTS)
	$(PIP) -r requirements-dev.txt
	rm -rf $(VENV)/shuffler
	$(PIP) --no-deps --target $(VENV)/shuffler -r tools/requirements-shuffler.txt
	@touch $@

$(VENV)/.zig: $(VENV)/.requirements
	$(PIP) -r tools/requirements-dist.txt
	@touch $@

# A real wheel, not `maturin develop`: only an installed .pth file starts tracing in child processes.
$(VENV)/.installed: $(VENV)/.requirements $(WHEELS)/debug/.built
	$(PIP) --force-reinstall --no-deps $(WHEELS)/debug/*.whl
	@touch $@

# The stamp dates from before the build, so that an edit made during it is built next time.
$(WHEELS)/debug/.built: BUILD = $(MATURIN) --profile dev
$(WHEELS)/release/.built: BUILD = $(PORTABLE) $(MATURIN) --profile dist $(WHEEL_TAG)
$(WHEELS)/release/.built: | $(VENV)/.zig
$(WHEELS)/debug/.built $(WHEELS)/release/.built: $(SOURCES) | $(VENV)/.requirements
	@rm -rf $(@D) && mkdir -p $(@D) && touch $@.started
	$(BUILD) --out $(@D)
	@mv $@.started $@
