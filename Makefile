VERSION := $(shell cat .python-version)
WINDOWS := $(filter Windows_NT,$(OS))
PYTHON ?= $(if $(WINDOWS),py -,python)$(VERSION)
BIN := .venv/$(if $(WINDOWS),Scripts,bin)
WEB_INSTALLED := web/node_modules/.package-lock.json

.PHONY: run demo test lint

run: .venv/runtime-installed
	$(BIN)/earmark label samples/sample.flac

demo: .venv/runtime-installed
	$(BIN)/earmark demo

test: .venv/dev-installed $(WEB_INSTALLED)
	cd web && npm test
	chromium=$$(.ci/chromium $(BIN)/python) && EARMARK_CHROMIUM="$$chromium" \
		$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: .venv/dev-installed $(WEB_INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	cd web && npm run lint

.venv/runtime-installed: pyproject.toml
	@$(PYTHON) --version 2>&1 | grep -qF "Python $(VERSION)." || \
		{ echo "earmark needs Python $(VERSION): install it, or set PYTHON to its path" >&2; exit 1; }
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

# The tests' stand-in models are trained as they run, so they get one known release of PyTorch.
.venv/dev-installed: .venv/runtime-installed
	$(BIN)/pip install --quiet torch==2.16.0 --editable ".[dev]"
	touch $@

$(WEB_INSTALLED): web/package-lock.json
	cd web && npm ci --ignore-scripts --no-audit --no-fund
