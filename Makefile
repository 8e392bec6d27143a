PYTHONS := python3 python python3.14 python3.13 python3.12 python3.11
SUITS := -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))' 2>/dev/null
FIRST_THAT_SUITS = for each in $(PYTHONS); do $$each $(SUITS) && echo $$each && break; done
PYTHON ?= $(or $(shell $(FIRST_THAT_SUITS)),$(error earmark needs Python 3.11 to 3.14: install one, or set PYTHON))
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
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

# The tests' stand-in models are trained as they run, so they get one known release of PyTorch.
.venv/dev-installed: .venv/runtime-installed
	$(BIN)/pip install --quiet torch==2.13.0 --editable ".[dev]"
	touch $@

$(WEB_INSTALLED): web/package-lock.json
	cd web && npm ci --ignore-scripts --no-audit --no-fund
