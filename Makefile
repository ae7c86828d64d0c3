# `make help` lists the targets. PYTHON and VENV choose the interpreter and its environment,
# and ARGS goes to the target's command: make test PYTHON=python3.14 VENV=.venv-3.14 ARGS=-x
PYTHON ?= python3
VENV ?= .venv

BIN := $(VENV)/bin
READY := $(VENV)/.ready

.PHONY: all setup vendor test test-probes verify demo lint format image lock clean help
.PHONY: bench bench-apply bench-capture bench-gate bench-backport drift field meaning laws

all: vendor  ## Set up, put patched vLLM and SGLang in vendor/, and verify them statically
	$(BIN)/patchkit verify --target vllm --tree vendor --no-probes
	$(BIN)/patchkit verify --target sglang --tree vendor --no-probes

setup: $(READY)  ## Make the development environment

$(READY): pyproject.toml requirements-dev.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 10) or sys.exit("Set PYTHON to Python 3.10 or later.")'
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --requirement requirements-dev.txt
	$(BIN)/pip install --quiet --no-build-isolation --editable .
	touch $@

vendor: $(READY)  ## Put the newest pins, patched, in vendor/
	$(BIN)/patchkit vendor --target vllm --tree vendor
	$(BIN)/patchkit vendor --target sglang --tree vendor

test: $(READY)  ## Run the tests, those on real wheels included
	$(BIN)/python -m pytest --numprocesses auto --dist worksteal $(ARGS)

test-probes: $(READY)  ## Run the slow tests, most of which start real vLLM and SGLang releases
	$(BIN)/python -m pytest --numprocesses 2 --dist worksteal -m "probes or slow" $(ARGS)

verify: $(READY)  ## Prove the shipped patches and contracts on every pin, with their probes
	$(BIN)/patchkit verify $(ARGS)

demo: $(READY)  ## Serve a small real model through vLLM on a CPU, without and with the patches
	$(BIN)/python -m benchmarks.demo

lint: $(READY)  ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(READY)  ## Format the code, and fix what ruff can
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

image:  ## Build a patched serving image; see docs/docker.md
	docker/build $(ARGS)

bench: bench-apply bench-capture bench-gate  ## Measure speed, as ratios to other tools in the same run

bench-apply: $(READY)  ## Only the speed of apply and status
	$(BIN)/python -m benchmarks.speed $(ARGS)

bench-capture: $(READY)  ## Only the capture of all that changed between two releases
	$(BIN)/python -m benchmarks.capture_release $(ARGS)

bench-gate: $(READY)  ## Only the gate, cold and warm; downloads a vLLM wheel in each round
	$(BIN)/python -m benchmarks.gate_transfer $(ARGS)

bench-backport: $(READY)  ## Backport changed functions, and import the result; not part of `bench`
	$(BIN)/python -m benchmarks.backport $(ARGS)

drift: $(READY)  ## Score how patches are carried across real upstream changes
	$(BIN)/python -m benchmarks.drift $(ARGS)

field: $(READY)  ## Compare upgrade with git merge on public diffs; needs FOLDER=, see benchmarks/field
	$(BIN)/python -m benchmarks.field $(if $(FOLDER),"$(FOLDER)") $(ARGS)

meaning: $(READY)  ## Count the gate's false alarms, and the planted faults that it catches; may take FOLDER=
	$(BIN)/python -m benchmarks.meaning alarms $(if $(FOLDER),--field "$(FOLDER)")
	$(BIN)/python -m benchmarks.meaning faults $(if $(FOLDER),--field "$(FOLDER)") $(ARGS)

laws: $(READY)  ## Check the laws on every Python file of the pinned wheels
	$(BIN)/python -m benchmarks.laws $(ARGS)

lock: $(READY)  ## Lock the development tools again; ARGS=--upgrade takes new releases
	$(BIN)/uv pip compile --quiet --universal --python-version 3.10 --no-annotate \
	    --custom-compile-command "make lock" --group dev pyproject.toml \
	    --output-file requirements-dev.txt $(ARGS)

clean:  ## Remove environments and build products; vendor/ may hold your edits, and stays
	rm -rf .venv .venv-* build dist .hypothesis .*_cache

help:  ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-14s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)
