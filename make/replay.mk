# make test-replay   `testwake replay` on small histories under pytest, node:test, CTest and a command

TESTS += test-replay
.PHONY: test-replay

test-replay: wheel
	"$(BIN)/python" -m pytest tests/replay $(PYTEST_ARGS)
