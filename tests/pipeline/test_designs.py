"""Sensitivity analyses that change the design, each against a study that is written that way."""

from copy import deepcopy

import pandas as pd
import pytest

import hdps_duck
from hdps_duck.errors import InputError
from hdps_duck.simulation import simulate, write_simulation
from hdps_duck.study.loading import load_study
from hdps_duck.warehouse.build import build

pytestmark = pytest.mark.slow

SIMULATION = simulate(
    patients=2500, form="claims", arms={"A": 2, "B": 1, "C": 1}, codes=60, covariates=5, risk=0.25, outcomes=2
)
CHANGES = {
    "lag": {"cohort": {"follow_up": {"start_day": 180}}},
    "as_treated": {"cohort": {"follow_up": {"design": "as_treated"}}, "censoring_weights": True},
    "grace": {"cohort": {"follow_up": {"design": "as_treated", "grace_days": 400}}},
    "fixed": {"cohort": {"follow_up": {"design": "fixed", "days": 700, "early_leavers": "no_event"}}},
    "washout": {"cohort": {"washout_days": 1500}},
    "older": {"cohort": {"min_age": 60, "exclude": {"x": {"in": "dx", "codes": ["900.0"]}}}, "k": 5},
    "lookback": {"dimensions": {"dx": {"lookback_days": 180}}},
    "excluded": {"dimensions": {"dx": {"exclude": ["1*", "3*", "4*", "9*"]}}},
    "own_follow_up": {"outcomes": {"outcome": {"follow_up": {"days": 900}}}},
    "other_codes": {"outcomes": {"outcome": {"codes": ["290*"]}}},
    "matched_lag": {"cohort": {"follow_up": {"start_day": 180}}, "adjustment": "matching"},
    "conventional_lag": {"cohort": {"follow_up": {"start_day": 30}}, "adjustment": "multivariable", "k": 0},
}


def study(**blocks):
    return SIMULATION.study() | {"analysis": {"k": 15}, "sensitivity": {}} | blocks


def merged(block, changes):
    both = {
        key: merged(block[key], each) for key, each in changes.items() if isinstance(block.get(key), dict)
    }
    return block | deepcopy(changes) | both


def rows_of(result, table, analysis):
    rows = result.tables[table].query("analysis == @analysis").drop(columns="analysis")
    return rows.reset_index(drop=True)


@pytest.fixture(scope="module")
def together():
    return hdps_duck.run(study(sensitivity=CHANGES), report=False)


@pytest.mark.parametrize("name", CHANGES)
def test_a_changed_design_gives_exactly_what_a_study_written_that_way_does(together, name):
    design = {key: block for key, block in CHANGES[name].items() if isinstance(block, dict)}
    settings = {key: value for key, value in CHANGES[name].items() if key not in design}
    alone = hdps_duck.run(merged(study(), design | {"analysis": settings}), report=False)
    for table in ("estimates", "diagnostics", "e_values"):
        found, expected = rows_of(together, table, name), rows_of(alone, table, "hdps")
        pd.testing.assert_frame_equal(found, expected, check_exact=True, check_dtype=False)
    found, primary = (rows_of(together, "estimates", each) for each in (name, "hdps"))
    assert set(found.status) == {"ok"} and found.estimate[0] != primary.estimate[0]


def test_the_studys_own_analyses_are_as_without_any(together):
    alone = hdps_duck.run(study(), report=False)
    for name, table in alone.tables.items():
        rows = together.tables[name]
        rows = rows[~rows.analysis.isin(CHANGES)] if "analysis" in rows else rows
        pd.testing.assert_frame_equal(
            rows[table.columns].reset_index(drop=True), table, check_dtype=False, obj=name
        )


def test_a_rerun_that_reuses_the_counts_gives_the_same(together, tmp_path):
    given = load_study(write_simulation(SIMULATION.scenario, tmp_path / "data")).as_given()
    given |= {"analysis": {"k": 15}, "sensitivity": {name: CHANGES[name] for name in ("lag", "lookback")}}
    for _ in range(2):
        result = hdps_duck.run(given, out=tmp_path / "out", report=False)
        for name in given["sensitivity"]:
            pd.testing.assert_frame_equal(*(rows_of(each, "estimates", name) for each in (result, together)))


def test_only_the_models_that_a_change_reaches_are_built_again():
    changes = {name: CHANGES[name] for name in ("grace", "lookback", "other_codes", "older")}
    with build(load_study(study(sensitivity=changes)), None, keep=False, with_designs=True) as warehouse:
        built = {
            name: {model.name for model in own.runner.created} for name, own in warehouse.designs.items()
        }
    assert "hdps_follow_up_ends" in built["grace"] and not built["grace"] & {
        "hdps_code_counts",
        "hdps_list_hits",
    }
    assert "hdps_code_counts" in built["lookback"] and not built["lookback"] & {
        "hdps_cohort",
        "hdps_outcomes",
    }
    assert "hdps_outcomes" in built["other_codes"] and "hdps_code_counts" not in built["other_codes"]
    assert {"hdps_cohort", "hdps_code_counts"} <= built["older"]


def test_none_removes_an_entry_and_restores_a_default():
    given = study(sensitivity={"plain": {"dimensions": {"lab": "none", "dx": {"lookback_days": "none"}}}})
    changed = load_study(given).designs()["plain"]
    assert list(changed.dimensions) == ["dx", "rx"] and changed.dimensions["dx"].lookback_days == 365


def test_an_outcome_that_a_design_removes_has_no_row():
    rows = hdps_duck.run(
        study(sensitivity={"one": {"outcomes": {"outcome": "none"}}}), report=False
    ).estimates
    assert rows.query("analysis == 'one'").outcome.nunique() == rows.outcome.nunique() - 1 == 1


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"cohort": {"washout": 30}}, r"sensitivity\.x\.cohort.*washout"),
        ({"cohort": {"follow_up": {"grace_days": 9}}}, r"sensitivity\.x\.cohort\.follow_up.*as_treated"),
        ({"cohort": {"comparator": "B"}}, "the same in every analysis"),
        ({"outcomes": {"new": {"death": True}}}, "has no outcome 'new'"),
        ({"dimensions": {"labs": "none"}}, "no such entry to remove"),
        ({"cohort": {"min_age": 200}}, r"(?s)sensitivity\.x.*nobody is left"),
    ],
)
def test_a_wrong_design_is_named(changes, message):
    with pytest.raises(InputError, match=message):
        hdps_duck.run(study(sensitivity={"x": changes}), report=False)


def test_an_as_treated_study_shows_the_weighted_estimate_unasked(together):
    given = merged(study(), {"cohort": CHANGES["as_treated"]["cohort"]})
    found = hdps_duck.run(given, report=False)
    weighted = rows_of(found, "estimates", "censoring_weighted")
    pd.testing.assert_frame_equal(weighted, rows_of(together, "estimates", "as_treated"))
    assert "censoring_weighted" not in set(together.estimates.analysis)
