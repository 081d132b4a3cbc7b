"""One suite: three studies, on three engines, by three routes, each held to the direct route in DuckDB."""

from itertools import product

import pytest

from hdps_duck import templates
from hdps_duck.warehouse.build import build
from tests.engines.agreement import assert_same, handed_over, models_of
from tests.engines.routes import by_dbt, by_scripts
from tests.engines.studies import HOSTILE, NAMES, case

pytestmark = pytest.mark.engines
ROUTES = [*product(("duck", "postgres", "spark"), ("direct", "scripts", "dbt"))][1:]


def results(study, folder):
    with build(study, folder, keep=False) as warehouse:
        return models_of(warehouse) | handed_over(warehouse)


@pytest.fixture(scope="module")
def expected(duck, tmp_path_factory):
    return {name: results(duck.study(name), tmp_path_factory.mktemp(name)) for name in NAMES}


def test_the_studies_fill_the_models_and_keep_hostile_text(expected):
    filled = {model for tables in expected.values() for model, table in tables.items() if len(table)}
    tables = {model for tables in expected.values() for model in tables}
    views = {name for name, path in templates.files("models").items() if "'view'" in path.read_text("utf-8")}
    assert templates.files("models").keys() - views <= tables
    assert tables - filled <= {"hdps_letter_case_clashes", "hdps_suspect_dimensions"}
    codes = expected["supplied"]["hdps_codes"].query("dimension == @HOSTILE[0]")
    assert set(codes.code) == set(HOSTILE) - set(HOSTILE[4:7])
    assert set(codes.label) <= set(HOSTILE)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("engine", "route"), ROUTES)
def test_every_route_gives_the_same_models(engine, route, name, expected, request, tmp_path):
    database = request.getfixturevalue(engine)
    study = database.study(name)
    if route == "scripts":
        study = by_scripts(database, study, f"scripts_{name}", tmp_path)
    elif route == "dbt":
        # Unit tests read no study's data, and each key test costs Spark a job.
        skipped = ["test_type:unit", *(["test_type:generic"] if engine == "spark" else [])]
        options = ["--exclude", *skipped] if name != "claims" else []
        study = by_dbt(database, study, name, case(name).tables, tmp_path, *options)
    wanted = dict(expected[name])
    if route != "direct":
        wanted["hdps_record_counts"] = wanted["hdps_record_counts"].merge(
            wanted["hdps_suspect_dimensions"].dimension
        )
    assert_same(results(study, tmp_path / "work"), wanted)
