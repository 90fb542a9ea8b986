# make test-frameworks   the scenarios that need Django, FastAPI or Python 3.14, which is from conda-forge

TESTS += test-frameworks
.PHONY: test-frameworks

NEWEST_PYTHON := $(abspath $(TARGET))/python-3.14
FRAMEWORKS := $(TARGET)/venvs/frameworks

ifneq ($(or $(wildcard $(NEWEST_PYTHON)/.installed),$(shell command -v micromamba)),)
test-frameworks: $(FRAMEWORKS)/.requirements $(WHEELS)/debug/.built
	$(FRAMEWORKS)/bin/python -m pip install -q --force-reinstall --no-deps $(WHEELS)/debug/*.whl
	$(FRAMEWORKS)/bin/python -m pytest -p no:django tests/test_scenarios.py tests/test_frameworks.py \
		-m "representative or frameworks" $(PYTEST_ARGS)
else
test-frameworks:
	@echo "Left out: the framework scenarios, which need micromamba to install Python 3.14." >&2
	@[ "$(CI)" != true ] || { echo "With CI=true nothing may be left out." >&2; exit 1; }
endif

$(FRAMEWORKS)/.requirements: $(NEWEST_PYTHON)/.installed $(REQUIREMENTS)
	$(NEWEST_PYTHON)/bin/python -m venv --clear $(FRAMEWORKS)
	$(FRAMEWORKS)/bin/python -m pip install -q -r tools/requirements-frameworks.txt
	@touch $@

$(NEWEST_PYTHON)/.installed:
	rm -rf $(@D)
	micromamba create -q -y -p "$(@D)" -c conda-forge python=3.14 > /dev/null
	@touch $@
