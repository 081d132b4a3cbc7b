# Every target sets up what it needs in .venv, from Python 3.11 or newer.
PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
# uv leaves modules to be compiled on first use, so they must be allowed to stay compiled.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint bench validate docs

demo: .venv/installed-base
	$(BIN)/hdps-duck demo --out out/demo

test: .venv/installed-test
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -q -n auto $(PYTEST_ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/sqlfluff lint sql

bench: .venv/installed-engines
	$(BIN)/python -m benchmarks $(BENCH_ARGS)

validate: .venv/installed-base
	$(BIN)/python -m validation
	$(BIN)/python -m validation.defaults
	$(BIN)/python -m validation.pooling

docs: .venv/installed-base
	$(BIN)/python docs/make_reference.py

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

# pip takes many minutes to reconcile the pins of dbt and the linters, and uv a few seconds.
.venv/installed-%: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/python -m pip install -q uv
	$(BIN)/uv pip install -q --python .venv -e ".$(if $(filter base,$*),,[$*])"
	touch $@
