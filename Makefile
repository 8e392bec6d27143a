PYTHON ?= python3
BIN := .venv/bin
WEB_INSTALLED := web/node_modules/.package-lock.json

.PHONY: run demo test lint

run: .venv/runtime-installed
	$(BIN)/earmark label samples/sample.flac

demo: .venv/runtime-installed
	$(BIN)/earmark demo

test: .venv/dev-installed $(WEB_INSTALLED)
	cd web && npm test
	chromium=$$(.ci/chromium $(BIN)/python) && EARMARK_CHROMIUM="$$chromium" $(BIN)/pytest

lint: .venv/dev-installed $(WEB_INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	cd web && npm run lint

.venv/runtime-installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/dev-installed: .venv/runtime-installed
	$(BIN)/pip install --quiet torch==2.13.0 --editable ".[dev]"
	touch $@

$(WEB_INSTALLED): web/package-lock.json
	cd web && npm ci --ignore-scripts --no-audit --no-fund
