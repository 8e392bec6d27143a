PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint

run: .venv/runtime-installed
	$(BIN)/earmark label samples/sample.flac

test: .venv/dev-installed
	$(BIN)/pytest

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

.venv/runtime-installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/dev-installed: .venv/runtime-installed
	$(BIN)/pip install --quiet torch==2.13.0 --editable ".[dev]"
	touch $@
