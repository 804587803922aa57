# Needs Python 3.11 or later, and make. Extra arguments go in ARGS:
#   make run ARGS="--port 9000"        make test ARGS="tests/api -k batch"

VENV ?= .venv
BIN := $(VENV)/bin
NEW_ENOUGH := import sys; sys.exit(sys.version_info < (3, 11))
PYTHON ?= $(shell for python in python3 python3.13 python3.12 python3.11 python; do \
	$$python -c '$(NEW_ENOUGH)' 2>/dev/null && echo $$python && break; done)
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-deps
# The tests start many servers, and each would otherwise compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run shop test test-slow test-spark lint pins

run: $(VENV)/.run
	exec $(BIN)/trackstop serve $(ARGS)

# The example needs GrowthBook's and Segment's packages, which the tests have.
shop: $(VENV)/.test
	exec $(BIN)/python examples/storefront.py $(ARGS)

# Every test is in exactly one of these two tiers.
PYTEST := $(BIN)/python -m pytest --numprocesses 2 --dist loadfile
test: $(VENV)/.test
	$(PYTEST) -m "not slow" $(ARGS)

test-slow: $(VENV)/.test
	$(PYTEST) -m slow $(ARGS)

# Needs Java 17 or later. Spark brings pandas, which would change what the other tests see of
# pyarrow, so it is kept in a folder of its own.
test-spark: $(VENV)/.test $(VENV)/.spark
	PYTHONPATH=$(abspath $(VENV))/spark $(BIN)/python -m pytest .ci/spark $(ARGS)

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m tests.alembic check
	$(BIN)/hadolint Dockerfile

# Needs uv. It keeps the versions that are pinned already, unless given ARGS=--upgrade.
COMPILE := uv pip compile pyproject.toml --quiet --universal --python-version 3.11 \
	--no-header --no-annotate
pins:
	$(COMPILE) $(ARGS) --extra test --extra lint -o requirements/lint.txt
	$(COMPILE) -c requirements/lint.txt --extra test -o requirements/test.txt
	$(COMPILE) -c requirements/lint.txt -o requirements/run.txt
	$(COMPILE) $(ARGS) -c requirements/lint.txt --extra test-spark -o requirements/spark.txt

$(BIN)/pip:
	@test -n "$(PYTHON)" || { echo "Python 3.11 or later was not found: set PYTHON." >&2; exit 1; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run: requirements/run.txt pyproject.toml | $(BIN)/pip
	$(INSTALL) --requirement $< --editable .
	@touch $@

$(VENV)/.test $(VENV)/.lint: $(VENV)/.%: requirements/%.txt $(VENV)/.run
	$(INSTALL) --requirement $<
	@touch $@

$(VENV)/.spark: requirements/spark.txt requirements/run.txt | $(BIN)/pip
	rm -rf $(VENV)/spark
	grep -vxFf requirements/run.txt $< >$(VENV)/spark.txt
	$(INSTALL) --no-compile --target $(VENV)/spark --requirement $(VENV)/spark.txt
	@touch $@
