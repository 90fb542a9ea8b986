# Everyday edits to a Django and a FastAPI application, against the full suite.
#
#   make bench-applications APPLICATIONS=django APPLICATIONS_ARGS='--edits view-body'

.PHONY: bench-applications
BENCHES += bench-applications

APPLICATIONS ?= django fastapi
APPLICATIONS_ARGS ?=

bench-applications: $(WHEELS)/release/.built
	@status=0; for application in $(APPLICATIONS); do \
		"$(BIN)/python" tests/applications/measure.py $$application \
			--wheel $(WHEELS)/release/*.whl $(APPLICATIONS_ARGS) || status=1; \
	done; exit $$status
