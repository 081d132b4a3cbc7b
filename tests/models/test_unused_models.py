"""A study builds, checks and compiles only what it uses."""

import duckdb
import pyarrow.parquet as pq
import pytest

from hdps_duck import templates
from hdps_duck.errors import InputError
from hdps_duck.study.loading import load_study
from hdps_duck.warehouse.compile import compile_study
from hdps_duck.warehouse.exported_vars import exported_variables
from tests.engines import small
from tests.engines.studies import NAMES, case
from tests.models.inline import built, records_of, study_of

# These list what is amiss in the data, so that sound data leave them empty.
FINDINGS = {
    "hdps_letter_case_clashes",
    "hdps_suspect_dimensions",
    "hdps_record_counts",
    "hdps_dimension_joins",
}
# These are empty unless a drug was launched or withdrawn during the study, which only dates can show.
OF_THE_SHARED_PERIOD = {"hdps_shared_periods", "hdps_outsiders", "hdps_outside_histogram"}


@pytest.mark.parametrize(
    ("dimension", "may_be_empty"),
    [({}, FINDINGS | OF_THE_SHARED_PERIOD), ({"date": None}, FINDINGS)],
    ids=["dated", "undated"],
)
def test_no_compiled_model_is_empty_by_construction(dimension, may_be_empty, tmp_path):
    for name, table in small.tables().items():
        pq.write_table(table, tmp_path / f"{name}.parquet")
    study = load_study(small.study("cohort.parquet", "dx.parquet", dimension, folder=tmp_path))
    with duckdb.connect() as connection:
        for script in compile_study(study, "duckdb", tmp_path / "scripts"):
            connection.execute(script.read_text(encoding="utf-8"))
        made = {
            name for (name,) in connection.sql("select table_name from information_schema.tables").fetchall()
        }
        models = made & templates.files("models").keys()
        empty = {name for name in models if not connection.sql(f"from {name} limit 1").fetchall()}
    assert {"hdps_stg_records", "hdps_windowed_records", "hdps_ranking"} <= models
    assert empty <= may_be_empty


def studies():
    """The engine suite's studies, each also with one of its dimensions alone, and with none."""
    for name in NAMES:
        study = case(name).study
        yield pytest.param(study, id=name)
        for kept in [*study["dimensions"], None]:
            dimensions = {
                own: block if own == kept else block | {"candidates": False}
                for own, block in study["dimensions"].items()
                if own == kept or name != "supplied"
            }
            blocks = {"omop": study["omop"] | {"dimensions": []}} if "omop" in study else {}
            yield pytest.param(
                study | blocks | {"dimensions": dimensions, "risk_score": None}, id=f"{name}-{kept}"
            )


@pytest.mark.parametrize("study", list(studies()))
def test_nothing_that_a_study_uses_depends_on_a_model_that_it_does_not(study):
    """dbt drops a check that reads a disabled model, and the runner never reaches one that follows it."""
    variables = exported_variables(load_study(study | {"database": "warehouse.duckdb"}))
    variables |= {"is_compiled": True, "worked_out_settings": {}}
    paths = templates.files("models") | templates.files("tests")
    rendered = {name: templates.render(path, variables) for name, path in paths.items() if name != "hdps_key"}
    used = {name for name, file in rendered.items() if file.is_enabled}
    for name in used:
        needed = {*rendered[name].refs, *map(rendered[name].meta.get, ("after", "only_if"))} - {None}
        assert needed <= used, name


def test_asking_for_a_model_that_the_study_does_not_use_says_so():
    with built(study_of(records_of((1, "a")))) as warehouse, pytest.raises(InputError, match="does not use"):
        warehouse.table("hdps_note_terms")


def test_labels_from_a_model_of_the_users_need_no_label_file(tmp_path):
    sql = "select 'dx' as dimension, 'A' as comparable_code, 'Asthma' as label, 'Lungs' as chapter"
    (tmp_path / "own.sql").write_text(sql, encoding="utf-8")
    study = study_of(records_of((1, "a")), folder=tmp_path, models={"hdps_code_labels": "own.sql"})
    with built(study) as warehouse:
        assert warehouse.table("hdps_codes").label.tolist() == ["Asthma"]
