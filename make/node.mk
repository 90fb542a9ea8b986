# The npm package. You bring Node 20 or later, and npm.
#
#   make test-node       the scenarios of each kind under each runner, and the plugins' behaviour
#   make lint-node       oxlint, prettier and tsc
#   make dist-node       a tarball with a release addon for this platform, in dist/

.PHONY: test-node node-package lint-node format-node dist-node
TESTS += test-node
LINTS += lint-node
FORMATS += format-node
DISTS += dist-node

NODE_TOOLS := tests/node/tools/node_modules
NODE_VITEST5 := tests/node/vitest5/node_modules
NODE_OLDER := tests/node/older/node_modules
NODE_NEWER := $(TARGET)/node/newer
NODE_SOURCES := bindings/node core/ecosystems/javascript/recorder
NODE_PRETTIER := $(NODE_TOOLS)/.bin/prettier --print-width 100 --log-level warn
NODE_STYLED := $(foreach it,$(NODE_SOURCES) examples/jest examples/vitest examples/node-test,\
	'$(it)/**/*.{js,cjs,mjs,ts,cts}')
NODE_PYTEST = NEWER_NODE="$(abspath $(NODE_NEWER))/bin" \
	"$(BIN)/python" -m pytest $(wildcard tests/node/test_*.py) $(PYTEST_ARGS)

test-node: node-package $(NODE_NEWER) $(VENV)/.requirements
	$(NODE_PYTEST) $(LEFT_OUT)

# The tests use what a user would get: the packed tarball, unpacked among the runners.
node-package: $(NODE_TOOLS)/.installed $(NODE_VITEST5)/.installed $(NODE_OLDER)/.installed
	cargo build --bin testwake
	rm -rf $(TARGET)/node/packed
	TESTWAKE_PROFILE=dev node bindings/node/pack.cjs $(TARGET)/node/packed
	@set -e; for modules in $(NODE_TOOLS) $(NODE_VITEST5) $(NODE_OLDER); do \
		rm -rf $$modules/testwake && mkdir $$modules/testwake; \
		tar -xzf $(TARGET)/node/packed/*.tgz -C $$modules/testwake --strip-components 1; \
		ln -sf ../testwake/bindings/node/lib/program.cjs $$modules/.bin/testwake; \
	done

tests/node/%/node_modules/.installed: tests/node/%/package-lock.json
	npm ci --prefix tests/node/$* --ignore-scripts --no-audit --no-fund --loglevel error
	@touch $@

# Vitest 5 needs Node 22.12. Without it, its tests say that they were left out, or in CI fail.
$(NODE_NEWER):
	@if node -e 'const [a, b] = process.versions.node.split("."); process.exit(+(a * 100 + +b < 2212))'; \
	then mkdir -p $@; \
	elif command -v micromamba > /dev/null; then \
		micromamba create -y -q -p "$(abspath $@)" -c conda-forge 'nodejs>=22.12' > /dev/null; \
	fi

lint-node: $(NODE_TOOLS)/.installed
	$(NODE_TOOLS)/.bin/oxlint --deny-warnings .
	$(NODE_PRETTIER) --check $(NODE_STYLED)
	$(NODE_TOOLS)/.bin/tsc --project bindings/node

format-node: $(NODE_TOOLS)/.installed
	$(NODE_PRETTIER) --write $(NODE_STYLED)

dist-node: $(VENV)/.zig
	$(PORTABLE) TESTWAKE_PROFILE=dist node bindings/node/pack.cjs dist
