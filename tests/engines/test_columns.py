"""The .yml files beside the models against the tables that three studies build."""

import re
from collections import defaultdict

import pytest
import yaml

from hdps_duck import templates
from hdps_duck.warehouse.build import build
from tests.engines.studies import NAMES

MODELS = templates.ROOT / "models"
DESCRIBED = {
    model["name"]: model
    for path in MODELS.rglob("*.yml")
    for model in yaml.safe_load(path.read_bytes()).get("models", [])
}


@pytest.fixture(scope="module")
def built(duck, tmp_path_factory):
    """The columns that each model has in any study."""
    columns = defaultdict(set)
    for name in NAMES:
        with build(duck.study(name), tmp_path_factory.mktemp(name), keep=False) as warehouse:
            warehouse.runner.build_all()
            for model in warehouse.runner.plan.built:
                columns[model].update(warehouse.table(model).columns)
    return columns


@pytest.mark.slow
def test_every_model_has_the_columns_that_its_yml_describes(built):
    """`other_columns` matches those that the study or the CDM names."""
    assert built.keys() == DESCRIBED.keys() == templates.files("models").keys()
    for name, model in DESCRIBED.items():
        listed = {column["name"] for column in model["columns"]}
        others = model.get("config", {}).get("meta", {}).get("other_columns", "")
        assert listed == {own for own in built[name] if own in listed or not re.fullmatch(others, own)}, name


def test_every_column_is_described_and_every_doc_block_is_cited():
    texts = [column["description"] for model in DESCRIBED.values() for column in model["columns"]]
    blocks = re.findall(r"{% docs (\w+) %}\S", (MODELS / "columns.md").read_text(encoding="utf-8"))
    assert all(texts)
    assert sorted(blocks) == sorted(set(re.findall(r"doc\('(\w+)'\)", " ".join(texts))))


def test_every_model_states_its_grain_and_every_table_has_a_key():
    """A view passes on a source's rows, which may repeat."""
    for name, path in templates.files("models").items():
        assert "Grain: " in DESCRIBED[name]["description"], name
        has_key = any("hdps_key" in test for test in DESCRIBED[name].get("data_tests", []))
        assert has_key or "materialized='view'" in path.read_text(encoding="utf-8"), name
