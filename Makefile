PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet $(if $(CONSTRAINTS),--constraint $(CONSTRAINTS))

SYSTEMS := x86_64-pc-windows-msvc aarch64-apple-darwin x86_64-apple-darwin
# Intel Macs have no numba for later Pythons.
PYTHONS := 3.11 3.12 3.13
RESOLVE = $(BIN)/uv pip compile --quiet --python-platform $$system --python-version $$python

.PHONY: demo test test-real lint test-lowest test-newest wheels lint-workflow

demo: .venv/.installed
	$(BIN)/fewfold demo

# Many tests start Python afresh, and would each compile the source where bytecode is not written.
test: .venv/.installed-test
	@$(BIN)/python -m compileall -q src
	$(BIN)/pytest -q -n 2 --dist loadfile

# Only the tests that `make test` skips unless FEWFOLD_DATA names the folder of real tables.
test-real: .venv/.installed-test
	$(BIN)/pytest -q -n 2 -m real_tables

lint: .venv/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The tests, in a fresh environment with the lowest or the newest versions that are allowed.
test-lowest: RESOLUTION := lowest-direct
test-newest: RESOLUTION := highest
test-lowest test-newest: $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(PYTHON) build/$@
	$(BIN)/uv pip install --quiet --python build/$@ --resolution $(RESOLUTION) --editable ".[test]"
	NUMBA_CACHE_DIR=$(CURDIR)/build/$@/kernels build/$@/bin/pytest -q -n 2 --dist loadfile $(TESTS)

# The versions that an install would pick must need no compiler.
wheels: $(BIN)/uv
	@mkdir -p build
	@set -e; for system in $(SYSTEMS); do for python in $(PYTHONS); do \
		$(RESOLVE) pyproject.toml --extra cluster --extra formats --extra onnx >build/picked.txt; \
		$(RESOLVE) build/picked.txt --only-binary :all: >/dev/null; \
		echo "$$system, Python $$python: wheels found"; \
	done; done

lint-workflow:
	actionlint

$(BIN)/uv: | $(BIN)/python
	$(PIP) uv

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(PIP) --editable .
	@touch $@

.venv/.installed-%: pyproject.toml | $(BIN)/python
	$(PIP) --editable ".[$*]"
	@touch $@
