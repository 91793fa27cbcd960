PYTHON ?= python3
DATA ?= data
export UV_COMPILE_BYTECODE ?= 1

BIN := .venv/bin
UV := $(BIN)/uv
INSTALL := $(UV) pip install --python $(BIN)/python --constraint constraints.txt --editable
# vLLM pins a torch of its own.
PINNED_EXTRAS := --extra avro --extra dev --extra parquet --extra pyserini --extra sat

.PHONY: help install demo test test-llm lint format broker opensearch chaos bench fit generate constraints

help: ## List these targets
	@sed -n 's/^\([a-z-]*\):.*## /\1:/p' Makefile | awk -F: '{ printf "make %-12s %s\n", $$1, $$2 }'

install: .venv/.installed ## Install factstream into .venv

demo: install ## Check a bundled sample with the real worker, without Kafka
	@$(BIN)/factstream demo

test: .venv/.installed-for-tests ## Run the tests; ARGS go to pytest
	$(BIN)/pytest $(ARGS)

test-llm: .venv/.installed-for-tests ## Run every prompt, and a Kafka round trip, against URL and MODEL
	TEST_LLM=1 $(if $(URL),FACTSTREAM_LLM_URL='$(URL)') $(if $(MODEL),FACTSTREAM_LLM_MODEL='$(MODEL)') \
		$(BIN)/pytest -s tests/llm/test_server.py $(ARGS)

lint: .venv/.installed-for-tests ## Check style, types and import directions
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

format: .venv/.installed-for-tests ## Format the code
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

broker: ## Run a throwaway Kafka on PORT (9092); needs Java 17+ and Maven
	@exec $(PYTHON) ops/broker.py $(if $(PORT),--port $(PORT))

opensearch: ## Run a throwaway OpenSearch on PORT (9200); needs micromamba, Java and Maven
	@exec $(PYTHON) ops/opensearch_server.py $(if $(PORT),--port $(PORT))

chaos: install ## Audit workers under faults; ARGS go to ops/chaos. Needs Java 17+ and Maven
	PYTHONPATH=ops $(BIN)/python -m chaos $(ARGS)

bench: install ## Measure speed on the labelled sets in DATA; ARGS name benchmarks. Needs Linux, Java, Maven
	PYTHONPATH=ops $(BIN)/python -m bench --data $(DATA) $(ARGS)

fit: install ## Refit the decision to the labelled sets in DATA; ARGS go to ops/fit
	PYTHONPATH=ops $(BIN)/python -m fit --data $(DATA) $(ARGS)

generate: install ## Rewrite the schemas, and the docs' tables, from the code
	$(BIN)/python ops/generate.py

constraints: | $(UV) ## Pin the versions that .venv has, and resolve any new ones
	$(UV) pip freeze --quiet --python $(BIN)/python --exclude-editable | grep == > .venv/frozen.txt
	$(UV) pip compile --quiet pyproject.toml $(PINNED_EXTRAS) --universal --python-version 3.11 \
		--no-header --no-annotate --output-file .venv/frozen.txt
	mv .venv/frozen.txt constraints.txt

$(UV):
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("factstream needs Python 3.11+. Name one: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/.installed: pyproject.toml constraints.txt | $(UV)
	$(INSTALL) .
	@touch $@

.venv/.installed-for-tests: pyproject.toml constraints.txt | $(UV)
	$(INSTALL) '.[avro,dev,parquet,pyserini]'
	@touch $@ .venv/.installed
