"""One suite: three studies, on three engines, by three routes, each held to the direct route in DuckDB."""

import pytest

from hdps_duck.warehouse import project
from hdps_duck.warehouse.build import build
from tests.engines.agreement import assert_same, handed_over, models_of
from tests.engines.studies import HOSTILE, NAMES

pytestmark = pytest.mark.engines


def results(study, folder):
    with build(study, folder, keep=False) as warehouse:
        return models_of(warehouse) | handed_over(warehouse)


@pytest.fixture(scope="module")
def expected(duck, tmp_path_factory):
    return {name: results(duck.study(name), tmp_path_factory.mktemp(name)) for name in NAMES}


def test_the_studies_fill_the_models_and_keep_hostile_text(expected):
    filled = {model for tables in expected.values() for model, table in tables.items() if len(table)}
    tables = {model for tables in expected.values() for model in tables}
    views = {name for name, path in project.files("models").items() if "'view'" in path.read_text("utf-8")}
    assert project.files("models").keys() - views <= tables
    assert tables - filled <= {"hdps_case_clashes", "hdps_doubts"}
    codes = expected["supplied"]["hdps_codes"].query("dimension == @HOSTILE[0]")
    assert set(codes.code) == set(HOSTILE) - set(HOSTILE[4:7])
    assert set(codes.label) <= set(HOSTILE)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("engine", ["postgres", "spark"])
def test_direct(engine, name, expected, request, tmp_path):
    assert_same(results(request.getfixturevalue(engine).study(name), tmp_path), expected[name])
