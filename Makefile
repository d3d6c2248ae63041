PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
LOWEST := .tools/lowest
MODULES := frontend/node_modules/.package-lock.json
CLIENTS := tests/clients/node_modules/.package-lock.json
CANVAS := nodes/deepnode/server/canvas/index.html
NPM := npm --prefix frontend --silent
# More workers than a small machine has cores, because many tests wait for a server.
PYTEST := -q -n 4 --dist worksteal
LOCK := $(BIN)/uv pip compile -q pyproject.toml --universal --python-version 3.11 --no-header --no-annotate

.PHONY: run shop setup test test-full test-lowest bench bench-agent check test-servers generate format lock

run: setup ## Serve the canvas and open it; it needs no key
	@$(BIN)/deepnode serve $(ARGS)

shop: setup ## Start the example shop, with its support agent
	@$(BIN)/python -m examples.shop $(ARGS)

setup: $(INSTALLED) $(CANVAS) ## Fill .venv, and build the canvas

test: check test-servers ## Run the checks, and all tests but the slow ones
	$(NPM) test
	$(BIN)/pytest $(PYTEST) -m "not slow"

test-full: test ## Also test on PostgreSQL, in the browser, under load, as installed, and on the lowest versions
	$(BIN)/pytest $(PYTEST) -m slow
	$(MAKE) test-lowest

test-lowest: $(LOWEST)/installed test-servers ## Test the node on its lowest deepagents, and under Langflow's lfx
	$(LOWEST)/bin/pytest $(PYTEST) -k "not postgres" tests/agent tests/providers tests/hosts/langflow/lfx tests/release/lfx

bench: setup test-servers ## Measure the figures of docs/performance.md
	$(BIN)/python -m benchmarks $(ARGS)

bench-agent: $(INSTALLED) ## Compare deepnode with a stock deep agent, as in ARGS="--model ollama:NAME"
	$(BIN)/python -m benchmarks.agent $(ARGS)

check: setup ## Lint, types, import direction, and drift of generated files
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	$(BIN)/python scripts/generate.py --check
	$(NPM) run check

test-servers: setup $(CLIENTS)
	@sh scripts/install-test-servers.sh

generate: $(INSTALLED) ## Rewrite schemas/ and the docs' tables
	$(BIN)/python scripts/generate.py

format: setup
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .
	$(NPM) run format

lock: $(BIN)/uv ## Pin versions in constraints*.txt, and check the suggested models; add UPGRADE=--upgrade for the newest
	$(LOCK) --all-extras --group dev $(UPGRADE) -o constraints.txt
	$(LOCK) --group lowest $(UPGRADE) -o constraints-lowest.txt
	$(MAKE) $(INSTALLED)
	$(BIN)/python scripts/check_models.py

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "deepnode needs Python 3.11 or newer. Name one, as in: make PYTHON=python3.12 run")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q -c constraints.txt uv

$(INSTALLED): pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv pip install -q --compile-bytecode --python .venv -c constraints.txt -e . -r pyproject.toml --all-extras --group dev
	@touch $@

$(LOWEST)/installed: pyproject.toml constraints-lowest.txt | $(BIN)/uv
	$(BIN)/uv venv -q --allow-existing --python .venv $(LOWEST)
	$(BIN)/uv pip install -q --compile-bytecode --python $(LOWEST) -c constraints-lowest.txt -e . --group lowest
	@touch $@

$(MODULES): frontend/package-lock.json
	@command -v npm >/dev/null || { echo "The canvas needs Node 20.19 or newer, with npm."; exit 1; }
	npm --prefix frontend ci --no-audit --no-fund
	@touch $@

$(CLIENTS): tests/clients/package-lock.json
	npm --prefix tests/clients ci --ignore-scripts --no-audit --no-fund
	@touch $@

$(CANVAS): $(MODULES) schemas/openapi.json $(wildcard frontend/*.html frontend/*.ts) $(shell find frontend/src frontend/page -type f ! -name generated.ts)
	$(NPM) run build
