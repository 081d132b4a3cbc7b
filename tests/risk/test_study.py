import json
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hdps_duck
from hdps_duck import InputError
from hdps_duck.simulation import simulate
from hdps_duck.simulation.demos import simulate_new_drug
from hdps_duck.study.historical import historical_study
from hdps_duck.study.risk_score import Historical
from hdps_duck.warehouse.cache import ModelCache

pytestmark = pytest.mark.slow

QUICK = {"folds": 3, "k": 60, "model": {"components": 5}}


@pytest.fixture(scope="module")
def tables():
    simulation = simulate_new_drug((1200, 500, 400), risk=0.2)
    return {name: table.to_pandas() for name, table in simulation.tables.items()}


def study_of(tables, risk_score=None, historical=(), **blocks):
    past = {"from": tables["historical"], "follow_up_days": 180} | dict(historical)
    return {
        "cohort": {
            "from": tables["cohort"],
            "comparator": "warfarin",
            "covariates": ["age", "female", "stroke"],
        },
        "outcomes": {"bleed": {"event": "bleed"}},
        "dimensions": {"dx": {"from": tables["dx"], "date": "event_date", "truncate": 3}},
        "analysis": {"k": 20},
        "risk_score": risk_score or QUICK | {"historical": past},
    } | blocks


def run(*arguments, **keywords):
    return hdps_duck.run(study_of(*arguments, **keywords), report=False)


@pytest.fixture(scope="module")
def fitted(tables):
    return run(tables)


def test_the_steps_adjust_by_the_risk_score_as_a_whole_run_does(tables, fitted):
    by_risk = {"balance_on": "risk", "adjustment": "strata"}
    with hdps_duck.steps(study_of(tables)) as steps:
        found = steps.analyse(**by_risk)["estimate"].tolist()
        assert found == pytest.approx(fitted.estimates.query("analysis == 'drs'")["estimate"].tolist())
        with pytest.raises(InputError, match="Call `analyse`"):
            steps.adjust(steps.propensity(), **by_risk)


def test_nothing_of_the_concurrent_cohort_informs_the_score(tables, fitted):
    cohort = tables["cohort"][::2].assign(
        bleed=lambda rows: 1 - rows["bleed"], age=lambda rows: rows["age"] + 9
    )
    concurrent = tables["dx"]["patient_id"].isin(tables["cohort"]["patient_id"])
    changed = run(
        tables
        | {"cohort": cohort, "dx": tables["dx"].assign(code=tables["dx"]["code"].mask(concurrent, "999"))}
    )
    assert changed.documents == fitted.documents
    drift = changed.risk_drift.set_index("code")
    assert drift.loc["999", "drifted"] and drift.loc["999", "prevalence_historical"] == 0
    assert fitted.risk_drift["drifted"].sum() <= 2


def test_cross_validation_is_not_flattered_by_selection_among_noise(tables):
    noise = np.random.default_rng(0).permutation(tables["historical"]["bleed"])
    past = {"from": tables["historical"].assign(bleed=noise), "follow_up_days": 180}
    row = run(tables, {"historical": past, "k": 25, "folds": 5, "model": 4}).risk_models.iloc[0]
    assert row["c_apparent"] > 0.63
    assert abs(row["c_cross_validated"] - 0.5) < 0.06


def test_a_saved_score_applies_to_a_later_cut_and_refuses_other_codes(tables, fitted, tmp_path):
    path = tmp_path / "risk_score.json"
    path.write_text(fitted.documents["risk_score.json"], encoding="utf-8")
    later = run(tables | {"cohort": tables["cohort"][100:]}, {"saved": path}).matrix()
    np.testing.assert_allclose(later["risk_score"], fitted.matrix()["risk_score"][100:], rtol=1e-12)
    untruncated = {"dx": {"from": tables["dx"], "date": "event_date"}}
    with pytest.raises(InputError, match=r"needs the dimension 'dx' with .*truncate"):
        run(tables, {"saved": path}, dimensions=untruncated)
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"format_version": 2}), encoding="utf-8")
    with pytest.raises(InputError, match="format_version"):
        run(tables, {"saved": path})


def test_a_saved_score_refuses_data_that_spell_codes_or_levels_otherwise(tables, fitted, tmp_path):
    path, saved = tmp_path / "risk_score.json", json.loads(fitted.documents["risk_score.json"])
    path.write_text(json.dumps(saved), encoding="utf-8")
    respelt = tables["dx"].assign(code="X" + tables["dx"]["code"].astype(str))
    with pytest.raises(InputError, match=r"codes of 'dx', and the data lack .* the same `map`"):
        run(tables | {"dx": respelt}, {"saved": path})
    score = saved["outcomes"]["bleed"]
    score["levels"]["age"] = ["young", "old"]
    del score["medians"]["age"]
    path.write_text(json.dumps(saved), encoding="utf-8")
    bands = np.where(tables["cohort"]["age"] > 70, "O", "Y")
    with pytest.raises(InputError, match=r"knows 'age' as young, old, .* such as 'O'"):
        run(tables | {"cohort": tables["cohort"].assign(age=bands)}, {"saved": path})


@pytest.mark.parametrize(
    ("days", "message"), [(400, "concurrent cohort enters from 2010-10"), (None, "nothing shows")]
)
def test_follow_up_never_reaches_the_concurrent_period_unnoticed(tables, days, message):
    with pytest.raises(InputError, match=message):
        run(tables, historical={"follow_up_days": days})


def test_a_patient_in_both_cohorts_has_a_window_for_each_entry(tables, fitted):
    patient = tables["historical"]["patient_id"][0]
    again = tables["cohort"][:1].assign(patient_id=patient, index_date=date(2019, 1, 1))
    result = run(
        tables | {"cohort": pd.concat([tables["cohort"], again])},
        historical={"follow_up_days": 400, "allow_overlap": True},
    )
    ends = pd.to_datetime(tables["historical"]["index_date"]) + pd.Timedelta(days=400)
    reaching = (ends >= pd.Timestamp(tables["cohort"]["index_date"].min())).sum()
    assert result.risk_periods[["in_both", "reaching_concurrent"]].iloc[0].tolist() == [1, reaching]
    assert result.documents == fitted.documents
    score, row = json.loads(result.documents["risk_score.json"])["outcomes"]["bleed"], again.iloc[0]
    without_codes = score["intercept"] + sum(row[name] * b for name, b in score["terms"].items())
    risk = result.matrix().set_index("patient_id")["risk_score"][patient]
    assert np.log(risk / (1 - risk)) == pytest.approx(without_codes)


def test_a_model_that_does_not_converge_says_so(tables):
    past = {"from": tables["historical"][:150], "follow_up_days": 180}
    result = run(tables, {"historical": past, "folds": 3, "model": 4, "compare": {"small": 1}})
    statuses = result.risk_models.set_index("model")["status"]
    assert statuses["small"] == "ok" and "separation" in statuses["(chosen)"]
    assert "no disease risk score" in result.estimates.query("analysis == 'drs'")["status"].iloc[0]


@pytest.mark.parametrize("blind", [False, True])
def test_the_report_shows_the_models_and_a_blind_one_no_effect(tables, tmp_path, blind):
    result = hdps_duck.run(study_of(tables), tmp_path, blind=blind)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Risk models in the historical cohort" in page
    assert ("Estimates stratified by decile" in page) != blind
    assert result.risk_models.filter(regex="odds_ratio|_target|dry_run").isna().all(axis=None) == blind
    assert hdps_duck.open_result(tmp_path).documents == result.documents


def test_the_same_cohort_definition_over_earlier_dates_and_stratified_cox():
    simulation = simulate(
        patients=3000, form="claims", arms={"A": 2, "B": 1}, risk=0.4, covariates=6, codes=100
    )
    study, launch = simulation.study(sensitivity={}, analysis={"k": 10}), date(2015, 1, 1)
    study["cohort"] |= {"first_index_date": launch}
    result = hdps_duck.run(
        study | {"risk_score": QUICK | {"historical": {"last_index_date": "2012-12-31"}}}, report=False
    )
    ready = simulation.tables["cohort"].to_pandas()
    early = ready[(ready["treatment"] == "A") & (ready["index_date"] < date(2013, 1, 1))]
    start = ready["index_date"][ready["index_date"] >= launch].min()
    in_time = early["followup_days"] < [(start - day).days for day in early["index_date"]]
    periods = result.risk_periods.iloc[0]
    assert (periods["patients"], periods["events"]) == (len(early), early["outcome"][in_time].sum())

    from lifelines import CoxPHFitter

    rows = result.matrix().assign(decile=lambda rows: pd.qcut(rows["risk_score"], 10, labels=False))
    cox = CoxPHFitter().fit(
        rows[["time", "outcome", "treated", "decile"]], "time", "outcome", strata="decile"
    )
    ours = result.estimates.query("analysis == 'drs'")["estimate"].iloc[0]
    assert ours == pytest.approx(cox.hazard_ratios_["treated"], rel=1e-4)
    assert result.risk_models["hazard_ratio"][0] == pytest.approx(ours)


@pytest.mark.parametrize(("name", "total"), [("has-bled", 8), ("combined-comorbidity", 5 + 4 * 2 + 13 - 2)])
def test_the_examples_are_valid_and_have_the_published_points(name, total):
    study = hdps_duck.load_study(Path(__file__).parents[2] / f"examples/risk-scores/{name}.yml")
    (items,) = study.cohort.scores.values()
    assert sum(item.weight for item in items.values()) == total
    assert len(study.risk_score.models()) == 14 and study.risk_score.chosen == "14"
    assert (
        historical_study(study, study.cohort.first_index_date).cohort.study_end
        < study.cohort.first_index_date
    )


def test_the_historical_models_are_kept_only_beside_stored_results(tables, tmp_path, monkeypatch):
    saved = []
    monkeypatch.setattr(ModelCache, "save", lambda kept, *_: saved.append(kept.path.parent.name))
    run(tables)
    assert saved == []
    hdps_duck.run(study_of(tables), tmp_path, report=False)
    assert saved == ["patients", "historical"]


@pytest.mark.parametrize("typed", ["2012-12-31", "2012/12/31", "20121231"])
def test_historical_dates_are_typed_as_those_of_the_cohort(typed):
    assert Historical(last_index_date=typed).last_index_date == date(2012, 12, 31)
