"""A score that reads no outcome is fitted once, before the patients with a prior outcome leave."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import hdps_duck
from hdps_duck.methods import propensity
from hdps_duck.simulation import simulate
from hdps_duck.warehouse.build import build

BLIND = {"ranking": "exposure", "k": 15, "numeric_terms": "linear"}
LASSO = {"top_codes": "all", "k": "all", "propensity": "lasso", "penalty": 0.01}


@pytest.fixture(scope="module")
def study():
    """Three outcomes: one that nobody had before, and two common diagnoses that many had."""
    simulation = simulate(
        patients=1500, form="claims", codes=60, covariates=3, risk=0.2, arms={"A": 1, "B": 1}
    )
    given, codes = (
        simulation.study(sensitivity={}),
        simulation.tables["dx"]["code"].to_pandas().value_counts(),
    )
    common = {f"common_{at}": {"in": "dx", "codes": [codes.index[at]]} for at in (8, 12)}
    return given | {"outcomes": given["outcomes"] | common}


@pytest.fixture
def fits(monkeypatch):
    """The number of patients of each model that is fitted."""
    sizes = []

    def counting(fit, design, *others):
        sizes.append(len(design.predefined))
        return fit(design, *others)

    for name in ("_fit_logistic", "_fit_learner"):
        monkeypatch.setattr(propensity, name, partial(counting, getattr(propensity, name)))
    return sizes


@pytest.mark.parametrize("analysis", [BLIND, LASSO])
def test_every_outcome_takes_its_patients_scores_from_one_fit(study, analysis, fits):
    result = hdps_duck.run(study | {"analysis": analysis}, report=False)
    everyone = result.scores("B", "outcome").set_index(["analysis", "patient_id"]).score
    assert fits == [len(everyone["hdps"])] * 2  # the predefined and the primary model
    for outcome in ("common_8", "common_12"):
        own = result.scores("B", outcome).set_index(["analysis", "patient_id"]).score
        assert 100 < len(own["hdps"]) < len(everyone["hdps"]) - 100
        pd.testing.assert_series_equal(own, everyone[own.index])
    selected = result.covariates.query("in_model").groupby("outcome")
    assert (
        selected[["code", "min_count"]].apply(lambda rows: str(sorted(rows.to_numpy().tolist()))).nunique()
        == 1
    )


def test_the_score_is_that_of_the_whole_comparison_and_the_counts_are_the_samples(study):
    result = hdps_duck.run(
        study | {"analysis": BLIND, "outcomes": dict(reversed(study["outcomes"].items()))}, report=False
    )
    whole, own = result.matrix("B", "outcome"), result.matrix("B", "common_8")
    columns = pd.get_dummies(
        whole.drop(columns=["patient_id", "treated", "outcome", "time", "competing"], errors="ignore"),
        drop_first=True,
    )
    expected = sm.Logit(whole.treated, sm.add_constant(columns.astype(float))).fit(disp=0).predict()
    scores = result.scores("B", "common_8").query("analysis == 'hdps'").score
    np.testing.assert_allclose(scores, expected[whole.patient_id.isin(own.patient_id)], atol=1e-7)
    rows = result.covariates.query("outcome == 'common_8' and selected")
    flags = own[list(rows["column"])]
    assert rows.patients_target.tolist() == flags[own.treated].sum().tolist()
    assert rows.events.tolist() == flags[own.outcome > 0].sum().tolist()
    with build(result.study, None) as warehouse:  # as dbt and the scripts select
        in_sql = (
            warehouse.table("hdps_ranking").query("outcome == 'common_8' and selected").sort_values("rank")
        )
    assert (
        in_sql[["code", "min_count"]].to_numpy().tolist() == rows[["code", "min_count"]].to_numpy().tolist()
    )


@pytest.mark.parametrize(
    "change",
    [
        {"shared_score": False},
        {"ranking": "bross"},
        {"drop_instruments": True},
        {"variance": "estimated_score"},
    ],
)
def test_any_other_score_is_fitted_to_the_patients_at_risk(study, change, fits):
    outcomes = {"common_8": study["outcomes"]["common_8"]}
    result = hdps_duck.run(study | {"analysis": BLIND | change, "outcomes": outcomes}, report=False)
    assert fits[-1] == len(result.matrix())


def test_the_steps_and_the_methods_follow(study, tmp_path):
    given = study | {"analysis": BLIND, "outcomes": {"common_8": study["outcomes"]["common_8"]}}
    result = hdps_duck.run(given, tmp_path)
    with hdps_duck.steps(given) as steps:
        found = steps.estimate(steps.adjust(steps.propensity(steps.select())))
    assert found.estimate.item() == result.estimates.query("analysis == 'hdps'").estimate.item()
    assert "(Predefined and hdPS) was fitted once" in (tmp_path / "report.html").read_text(encoding="utf-8")
