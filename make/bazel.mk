# make test-bazel   the Bazel adapter and rules, on real Bazel from conda-forge

TESTS += test-bazel
.PHONY: test-bazel

BAZEL_VERSIONS := 7.7.1 9.0.0
BAZELS := $(BAZEL_VERSIONS:%=$(TARGET)/bazel/%/.installed)
BAZEL_PYTEST_ARGS ?= -q

ifneq ($(or $(shell command -v micromamba),$(filter $(lastword $(BAZELS)),$(wildcard $(BAZELS)))),)
# One process runs them all, so that they share a Bazel server.
test-bazel: $(BAZELS) $(VENV)/.requirements
	cargo build
	TESTWAKE_TARGET="$(abspath $(TARGET))" "$(BIN)/python" -m pytest tests/bazel \
		$(LEFT_OUT) $(BAZEL_PYTEST_ARGS)
else
test-bazel:
	@echo "Left out: the Bazel tests, which need micromamba to install Bazel $(BAZEL_VERSIONS)." >&2
	@[ "$(CI)" != true ] || { echo "With CI=true nothing may be left out." >&2; exit 1; }
endif

$(TARGET)/bazel/%/.installed:
	rm -rf $(@D)
	micromamba create -q -y -p "$(abspath $(@D))" -c conda-forge bazel=$*
	@touch $@
