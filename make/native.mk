# CMake, CTest and Meson.
#
#   make test-native    real builds, with the oldest and the newest supported tools
#   make bench-native   selection by file in json-c and graphene, and its speed in a large program

NATIVE_OLD := $(VENV)/native-old

.PHONY: test-native bench-native native-packages lint-tracer

TESTS += test-native
LINTS += lint-tracer
BENCHES += bench-native

test-native: $(NATIVE_OLD)/.requirements native-packages
	cargo build
	"$(BIN)/python" -m pytest tests/native $(LEFT_OUT) $(PYTEST_ARGS) --dist loadgroup

bench-native: release-program
	"$(BIN)/python" tests/native/faults.py json-c graphene \
		--testwake "$(TARGET)/dist/testwake" --archives "$(TARGET)/archives"
	PATH="$(BIN):$$PATH" "$(BIN)/python" tests/native/large.py --testwake "$(TARGET)/dist/testwake"

lint-tracer:
	$(if $(filter Linux-x86_64,$(shell uname -s)-$(shell uname -m)),\
		$(CC) -Wall -Wextra -Wconversion -Wshadow -Werror -O2 -c -o /dev/null core/binary/tracer/tracer.c)

# Only CI may change the machine. Elsewhere the tests say what they left out.
native-packages:
	@packages="libgtest-dev $(if $(LEFT_OUT),,catch2 doctest-dev clang lld valgrind gdb)"; \
	if [ "$(CI)" = true ] && ! dpkg -s $$packages > /dev/null 2>&1; then \
		apt-get update -qq && apt-get install -y -qq --no-install-recommends $$packages > /dev/null; \
	fi

$(NATIVE_OLD)/.requirements: $(VENV)/.requirements
	"$(BIN)/python" -m venv $(NATIVE_OLD)
	$(NATIVE_OLD)/bin/python -m pip install -q -r tools/requirements-native-old.txt
	@touch $@
