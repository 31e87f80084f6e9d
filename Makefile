PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
PYTEST := $(BIN)/python -m pytest
# ONNX Runtime has no build for Python 3.15 yet. There, the tests that need it skip.
ENCODER = $(shell $(BIN)/python -c 'import sys; print("encoder," * (sys.version_info < (3, 15)))')

# Without cached bytecode, each process that a test or benchmark starts is several times slower.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help demo test test-bounds test-lowest lint format install-spark check-install bench clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z%-]+:.*## / {printf "make %-14s %s\n", $$1, $$2}' Makefile

demo: $(VENV)/.core ## Train, evaluate, predict and explain on the examples
	@PATH="$(BIN):$$PATH" sh examples/demo.sh build/demo

test: $(VENV)/.dev ## Run the tests; ARGS go to pytest
	$(PYTEST) $(ARGS)

test-bounds: $(VENV)/.dev ## Run the core tests with every index in a kernel checked
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=$(abspath build/bounds) \
		$(PYTEST) tests/core tests/insight $(ARGS)

test-lowest: $(VENV)/.dev ## Run the tests on Python 3.15, with the oldest libraries allowed
	$(BIN)/uv venv --quiet --clear --python 3.15 build/lowest
	$(BIN)/uv pip install --quiet --python build/lowest --resolution lowest-direct \
		--reinstall-package lidstone '.[excel,onnx,plot,serve,spark]' --group test
	build/lowest/bin/python -m pytest $(ARGS)

lint: $(VENV)/.dev ## Check style and types
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

format: $(VENV)/.dev ## Format the code
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

install-spark: $(VENV)/.spark ## Add PySpark, so that the Spark tests run (needs Java 17 or later)

check-install: $(VENV)/.dev ## Run the demo from a wheel and a git URL, on each Python found
	PATH="$(BIN):$$PATH" bash .ci/check-install

bench: bench-engine ## Time the engine beside scikit-learn

bench-%: $(VENV)/.bench ## Also accuracy, decisions, histories, targets, small, matrix, scale, large, spark, mail, serve, endurance
	$(BIN)/python -m benchmarks $* $(ARGS)

clean: ## Remove what was built, but not the environment
	rm -rf build dist

# Each stamp stands for a part of the environment, so that a target installs only what it needs.
$(VENV)/.core: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info < (3, 14) and sys.exit(\
		"Lidstone needs Python 3.14 or later. Name one: make PYTHON=python3.14 ...")'
	$(PYTHON) -m venv $(VENV)
	$(PIP) 'pip>=25.1'
	$(PIP) --editable .
	@touch $@

$(VENV)/.dev: $(VENV)/.core
	$(PIP) --editable '.[$(ENCODER)excel,onnx,plot,serve]' --group dev
	@touch $@

$(VENV)/.spark: $(VENV)/.core
	$(PIP) --editable '.[spark]'
	@touch $@

$(VENV)/.bench: $(VENV)/.spark
	$(PIP) --editable '.[encoder,plot,serve]' --group bench
	@touch $@
