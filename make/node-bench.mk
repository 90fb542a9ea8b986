# Seeded faults in real projects under Jest and Vitest, and the speed of selection in a large one.
#
#   make bench-node NODE_BENCH_PROJECTS=commander NODE_BENCH_ARGS='--random 50 --seed 2'

.PHONY: bench-node
BENCHES += bench-node

NODE_BENCH_PROJECTS ?= commander zod generated
NODE_BENCH_ARGS ?=
NODE_BENCH_PACKED := $(TARGET)/node/bench

bench-node: release-program
	rm -rf $(NODE_BENCH_PACKED)
	$(PORTABLE) TESTWAKE_PROFILE=dist node bindings/node/pack.cjs $(NODE_BENCH_PACKED)
	"$(BIN)/python" tests/faults/node/run.py $(NODE_BENCH_PROJECTS) $(NODE_BENCH_ARGS) \
		--package $(NODE_BENCH_PACKED)/*.tgz --program $(TARGET)/dist/testwake
