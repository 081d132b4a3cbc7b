"""The tables that a run makes are those that the topics declare, column by column."""

from dataclasses import replace
from functools import cache

import pandas as pd
import pyarrow.parquet as pq
import pytest

import hdps_duck
from hdps_duck.api import execute
from hdps_duck.disclosure.blinding import blinded
from hdps_duck.disclosure.masking import shareable
from hdps_duck.pipeline.study import analyse_study
from hdps_duck.simulation import simulate
from hdps_duck.simulation.demos import DEMOS
from hdps_duck.tables import SAMPLE, Table, counts, declared_tables, plain, private

ARMS = {"ACEI": 1, "CCB": 1}


def small_study(**settings):
    study = simulate(patients=1500, arms=ARMS, codes=60, risk=0.2, covariates=3, **settings).study()
    return hdps_duck.load_study(study).as_given() | {"analysis": {"k": 5}, "sensitivity": {}}


@cache
def results():
    """Between them, these make every table but those of a risk score and of ATLAS definitions."""
    study = small_study(negative_controls=5, continuous_outcomes=1)
    study["cohort"] = study["cohort"].as_given() | {"subgroups": ["female"]}
    study |= {
        "analysis": {"k": 5, "horizons": [1000], "truncate_percentile": 99},
        "sensitivity": {
            "forest": {"adjustment": "x_learner", "truncate_percentile": None},
            "short": {"dimensions": {"dx": {"lookback_days": 90}}, "censoring_weights": True},
        },
        "imputation": {"imputations": 2},
        "bias_analysis": {
            "smoking": {
                "confounder": {"target": 0.3, "comparator": 0.2, "risk_ratio": 2},
                "outcomes": "outcome",
            }
        },
    }
    return hdps_duck.run(study), hdps_duck.plasmode(small_study(form="omop"), report=False, replicates=2)


def assert_declared(tables):
    for name, rows in tables.items():
        table = declared_tables()[name]
        assert rows.columns.difference([*table.key_columns, *table.column_names]).empty, name
        keys = [key for key in (*SAMPLE, *table.keys) if key in rows]
        assert not keys or not rows.duplicated(keys).any(), name


@pytest.mark.slow
def test_every_table_is_made_with_declared_columns_and_unique_keys(tmp_path):
    with_risk_score = hdps_duck.run(DEMOS["drs"].write(tmp_path, 4000, 1))
    with_definitions = hdps_duck.run(DEMOS["network"].write(tmp_path / "network", 1500, 1))
    made = [result.tables for result in (*results(), with_risk_score, with_definitions)]
    assert set().union(*made) == set(declared_tables())
    for tables in made:
        assert_declared(tables)


def test_a_column_that_no_table_declares_is_neither_shared_nor_kept_blind():
    result = hdps_duck.run(small_study(), report=False)
    assert_declared(result.tables)
    tables = result.tables | {"estimates": result.estimates.assign(p_value=0.01), "other": result.estimates}
    for kept in (shareable(replace(result, tables=tables)), blinded(tables, declared_tables())):
        assert "other" not in kept and "p_value" not in kept["estimates"]
        assert "n_target" in kept["estimates"]


@pytest.mark.parametrize("columns", [[counts("seen"), private("seen")], [plain("clinic")], [counts("arm")]])
def test_a_column_has_one_class(columns):
    with pytest.raises(ValueError, match="twice"):
        Table("visits", "Visits by clinic.", ["clinic"], columns)


def test_patient_tables_are_written_as_they_are_made_and_appear_only_with_the_result(tmp_path):
    study, seen = hdps_duck.load_study(small_study(outcomes=3)), []

    def look(run):
        seen.extend(tmp_path.rglob("matrix_*.parquet"))

    result = execute(study, tmp_path, steps=[analyse_study, look], report=False, hold_patients=False)
    assert seen and not any(path.parent == tmp_path / "patients" for path in seen)
    assert not result.patients
    stored = sorted((tmp_path / "patients").glob("matrix_*.parquet"))
    assert [pq.read_metadata(path).num_rows for path in stored] == [1500] * 3


def test_a_result_never_gives_the_patients_of_a_later_run(tmp_path):
    first = hdps_duck.run(small_study(), tmp_path, report=False)
    opened = hdps_duck.open_result(tmp_path)
    matrix = opened.matrix()
    hdps_duck.run(small_study(seed=2), tmp_path, report=False)
    pd.testing.assert_frame_equal(first.matrix(), matrix)
    with pytest.raises(hdps_duck.InputError, match="has changed since this result was opened"):
        opened.matrix()
