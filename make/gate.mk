# make test-gate     the gate on a real Meson project, and the HTML report in Chromium
# make test-stress   kills, concurrent writers, unusable disks, huge input and an old store
# make suites        the test targets but Rust's, which are one suite of this repository's own gate

TESTS += test-gate test-stress
LINTS += lint-workflows
BENCHES += bench-stress
.PHONY: test-gate test-stress lint-workflows bench-stress suites browser

ACTIONLINT := $(TARGET)/actionlint/bin/actionlint

test-gate: wheel node-package browser
	"$(BIN)/python" -m pytest tests/gate $(PYTEST_ARGS)

test-stress: wheel
	"$(BIN)/python" -m pytest tests/stress $(PYTEST_ARGS)

bench-stress: wheel
	FUZZ_CASES=100000 cargo test -p testwake --lib fuzz
	FUZZ_CASES=100000 cargo test -p testwake-ecosystem-python --test analysis fuzz
	cd tests && "$(BIN)/python" -m stress.model
	cd tests && "$(BIN)/python" -m stress.growth

# Only CI may change the machine. Elsewhere the tests say that they left the browser out.
browser:
	@if [ "$(CI)" = true ] && ! command -v chromium chromium-browser google-chrome > /dev/null; then \
		apt-get update -qq && apt-get install -y -qq --no-install-recommends chromium > /dev/null; \
	fi

ifneq ($(or $(wildcard $(ACTIONLINT)),$(shell command -v micromamba)),)
lint-workflows: $(ACTIONLINT)
	$(ACTIONLINT) .github/workflows/*.yml examples/github-actions/*.yml
else
lint-workflows:
	@echo "Left out: actionlint, which needs micromamba to install." >&2
	@[ "$(CI)" != true ] || { echo "With CI=true nothing may be left out." >&2; exit 1; }
endif

$(ACTIONLINT):
	micromamba create -q -y -p "$(abspath $(TARGET))/actionlint" -c conda-forge actionlint

suites:
	@printf '%s\n' $(filter-out test-rust,$(TESTS))
