# Every target sets up what it needs in .venv, from Python 3.11 or newer.
PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: demo test lint bench validate docs

demo: .venv/installed-base
	$(BIN)/hdps-duck demo --out out/demo

test: .venv/installed-test
	$(BIN)/python -m pytest -q -n auto $(PYTEST_ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/sqlfluff lint sql

bench: .venv/installed-engines
	$(BIN)/python -m benchmarks $(BENCH_ARGS)

validate: .venv/installed-base
	$(BIN)/python -m validation

docs: .venv/installed-base
	$(BIN)/python docs/make_reference.py

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/installed-%: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/python -m pip install -q -e ".$(if $(filter base,$*),,[$*])"
	touch $@
