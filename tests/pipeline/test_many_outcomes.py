"""The outcomes of a comparison share work. None of that may show in any outcome's tables."""

import gc
import weakref

import numpy as np
import pandas as pd
import pytest

import hdps_duck
from hdps_duck.covariates import in_warehouse
from hdps_duck.disclosure import masking
from hdps_duck.remembering import remembered, remembering
from hdps_duck.simulation import simulate
from hdps_duck.topics.balance import differences


@pytest.fixture(scope="module")
def study():
    """Nobody had the first three outcomes before, and many had the last two."""
    simulation = simulate(
        patients=1800,
        form="claims",
        codes=60,
        covariates=5,
        risk=0.2,
        outcomes=3,
        arms=dict.fromkeys("ABC", 1),
    )
    given, codes = (
        simulation.study(sensitivity={}),
        simulation.tables["dx"]["code"].to_pandas().value_counts(),
    )
    common = {f"common_{at}": {"in": "dx", "codes": [codes.index[at]]} for at in (8, 12)}
    return given | {"outcomes": given["outcomes"] | common}


@pytest.mark.slow
@pytest.mark.parametrize("ranking", ["bross", "exposure"])
def test_each_outcome_has_the_tables_that_it_has_alone(study, ranking):
    study = study | {"analysis": {"ranking": ranking, "k": 12, "truncate_percentile": 99}}
    study["sensitivity"] = {"matched": {"adjustment": "matching", "truncate_percentile": None}}
    together = hdps_duck.run(study)
    for name in ("outcome_3", "common_12"):
        alone = hdps_duck.run(study | {"outcomes": {name: study["outcomes"][name]}})
        for table, expected in alone.tables.items():
            if "outcome" in expected and expected["outcome"].notna().all() and len(expected):
                found = together.tables[table].query("outcome == @name").reset_index(drop=True)
                pd.testing.assert_frame_equal(found, expected, rtol=1e-6, atol=1e-9, obj=table)
        pd.testing.assert_frame_equal(together.matrix("C", name), alone.matrix("C", name))


def test_outcomes_with_the_same_patients_and_score_share_one_balance_table(study, monkeypatch):
    made, balance = [], differences._balance

    def counting(fitted, ranking):
        made.append(fitted.sample.outcome.name)
        return balance(fitted, ranking)

    monkeypatch.setattr(differences, "_balance", counting)
    changes = {"cohort": study["cohort"] | {"targets": ["B"]}, "analysis": {"ranking": "exposure", "k": 12}}
    result = hdps_duck.run(study | changes, report=False)
    assert made == ["outcome", "common_8", "common_12"]
    assert list(result.balance["outcome"].unique()) == list(study["outcomes"])


def test_a_server_is_never_asked_for_flags_that_only_balance_needs():
    class Server:
        is_local = False

    codes = in_warehouse.ComparisonCodes(Server(), 1, np.arange(1, 4), np.array([True, False, True]))
    codes._totals_in_the_engine = lambda *_: "in the engine"
    assert {codes.totals([(1, 1)], np.arange(3), np.ones((3, 1)), 3) for _ in range(5)} == {"in the engine"}


@pytest.mark.slow
def test_masking_each_comparison_in_turn_gives_the_same_tables(study, monkeypatch):
    result = hdps_duck.run(study | {"analysis": {"k": 12}})
    at_once = masking.shareable(result)
    monkeypatch.setattr(masking, "MOST_ROWS_AT_ONCE", 0)
    in_turn = masking.shareable(result)
    assert list(in_turn) == list(at_once) and at_once["balance"]["masked"].any()
    key = ["target", "outcome", "analysis", "covariates"]
    for tables in (at_once, in_turn):
        tables["balance_summary"] = tables["balance_summary"].sort_values(key, ignore_index=True)
    for name, expected in at_once.items():
        pd.testing.assert_frame_equal(in_turn[name], expected, obj=name)


def test_a_result_is_remembered_for_the_very_same_objects_and_no_longer_than_they_live():
    doubled, values = remembered(lambda given, factor: given * factor), np.arange(3.0)
    assert doubled(values, 2) is not doubled(values, 2)
    with remembering():
        result = weakref.ref(doubled(values, 2))
        assert doubled(values, 2) is result()
        assert doubled(values.copy(), 2) is not result() and doubled(values, 3)[1] == 3
        del values
        gc.collect()
        assert result() is None
        # A new array often has the address of one that is gone.
        assert [doubled(np.full(3, float(number)), 2)[0] for number in range(50)] == list(range(0, 100, 2))
