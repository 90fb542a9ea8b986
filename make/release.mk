# make test-release   one corpus through every front end, and the snapshots of the public names
# make test-dist      installs each file of `make dist` outside the checkout, and runs the README's install lines
# make bench-scale    speed at 100,000 tests; it needs the sqlite3 program
# make bench-watching FOLDER=DIR PLAIN=COMMAND RECORDING=COMMAND   what watching adds to a run

TESTS += test-release
BENCHES += bench-scale
.PHONY: test-release test-dist bench-scale bench-watching

SCALE := $(abspath $(TARGET))/scale

test-release: wheel node-package
	cargo build
	"$(BIN)/python" -m pytest tests/release -m "not dist" $(PYTEST_ARGS)

test-dist: dist $(NODE_NEWER)
	NEWER_NODE="$(abspath $(NODE_NEWER))/bin" "$(BIN)/python" -m pytest tests/release -m dist -q

bench-scale: dist
	rm -rf $(SCALE)
	$(PIP) --no-deps --target $(SCALE) dist/*.whl
	npm install --prefix $(SCALE) --ignore-scripts --no-audit --no-fund --loglevel error ./dist/*.tgz
	PATH="$(BIN):$$PATH" PYTHONPATH=$(SCALE) NODE_PATH=$(SCALE)/node_modules \
		"$(BIN)/python" tests/scale/run.py $(TARGET)/dist $(SCALE_PARTS)

bench-watching:
	python3 tests/scale/watching.py "$(FOLDER)" "$(PLAIN)" "$(RECORDING)"
