PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
PIP = $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: demo test lint reference

demo: $(VENV)/.installed
	@$(BIN)/clustertrader demo

test: $(VENV)/.installed-dev
	OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal $(PYTEST_OPTIONS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: $(VENV)/.installed
	$(BIN)/python docs/write_reference.py

$(BIN)/python:
	@$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: setup.cfg | $(BIN)/python
	@echo "Installing clustertrader into $(VENV)"
	@$(PIP) --editable .
	@touch $@

$(VENV)/.installed-dev: setup.cfg | $(BIN)/python
	@echo "Installing clustertrader and its test tools into $(VENV)"
	@$(PIP) --editable ".[dev]"
	@touch $@ $(VENV)/.installed
