# The `command` runner.
#
#   make test-command   `each` and `run`, watched and not

.PHONY: test-command

TESTS += test-command

test-command: $(VENV)/.requirements
	cargo build
	"$(BIN)/python" -m pytest tests/command $(LEFT_OUT) $(PYTEST_ARGS)
