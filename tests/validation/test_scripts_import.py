"""The benchmarks and validation studies are too slow to run here, but all that they import must exist."""

import importlib
import inspect
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
CASE_MODULES = ("studies", "formats", "outcomes", "warehouses", "methods", "lasso")
MODULES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts)
    for folder in ("benchmarks", "validation")
    for path in sorted((ROOT / folder).rglob("*.py"))
    if path.stem != "__init__"
]


@pytest.mark.parametrize("name", MODULES)
def test_each_module_imports(name):
    assert importlib.import_module(name).__doc__


def test_the_command_lists_every_benchmark_case():
    listed = importlib.import_module("benchmarks.__main__").CASES
    written = {
        name
        for module in (importlib.import_module(f"benchmarks.{each}") for each in CASE_MODULES)
        for name, function in inspect.getmembers(module, inspect.isgeneratorfunction)
        if function.__module__ == module.__name__ and not name.startswith("_")
    }
    assert set(listed) == written
