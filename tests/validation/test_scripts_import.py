"""The benchmarks and validation studies are too slow to run here, but all that they import must exist."""

import importlib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
MODULES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts)
    for folder in ("benchmarks", "validation")
    for path in sorted((ROOT / folder).rglob("*.py"))
    if path.stem != "__init__"
]


@pytest.mark.parametrize("name", MODULES)
def test_each_module_imports_and_each_benchmark_case_can_be_called(name):
    module = importlib.import_module(name)
    if name.startswith("benchmarks.cases."):
        assert callable(module.run)
