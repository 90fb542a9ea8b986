# The C library.
#
#   make install   the program, libraries, headers and package files, in $(DESTDIR)$(PREFIX)
#   make header    writes include/testwake.h from ffi/src
#   make test-c    C and C++ programs against an installed copy, under valgrind

PREFIX ?= /usr/local
LIBDIR ?= lib
CARGO_PROFILE ?= release

C_BUILD = $(TARGET)/$(patsubst dev,debug,$(CARGO_PROFILE))
C_ARCHIVE = testwake-$(word 2,$(shell "$(TARGET)/dist/testwake" --version))-$(shell uname -m)-linux

.PHONY: install build-c header lint-header test-c dist-c

TESTS += test-c
LINTS += lint-header
FORMATS += header
DISTS += dist-c

# Root seldom has cargo, so `sudo make install` takes what was built before it.
build-c:
	$(if $(shell command -v cargo),cargo build --profile $(CARGO_PROFILE),@echo "No cargo; using $(C_BUILD) as it is")

install: build-c
	ffi/install.sh "$(C_BUILD)" "$(DESTDIR)$(patsubst ~/%,$(HOME)/%,$(PREFIX))" "$(LIBDIR)"

header:
	WRITE_HEADER=1 cargo test --test header

lint-header:
	cargo test --test header

test-c: $(VENV)/.requirements
	"$(BIN)/python" -m pytest tests/c $(PYTEST_ARGS)

dist-c: release-program
	rm -rf "$(TARGET)/archive"
	ffi/install.sh "$(TARGET)/dist" "$(TARGET)/archive/$(C_ARCHIVE)" lib
	mkdir -p dist
	tar -czf "dist/$(C_ARCHIVE).tar.gz" --owner=0 --group=0 -C "$(TARGET)/archive" "$(C_ARCHIVE)"
