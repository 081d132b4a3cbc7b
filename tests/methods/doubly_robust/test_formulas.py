"""The estimators, given their two models."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hdps_duck.methods.doubly_robust.estimators import aipw, target
from hdps_duck.methods.doubly_robust.outcome_model import Hazard, Predictions, at_horizon, exits
from hdps_duck.numerics.survival import BaselineHazard
from hdps_duck.pipeline.analysis import analyse
from hdps_duck.sample import Outcome, Sample
from hdps_duck.study.analysis import Analysis
from hdps_duck.topics.curves.tables import risk_curves

REFERENCE = Path(__file__).parents[2] / "reference" / "tmle"
PATIENTS = pd.read_csv(REFERENCE / "patients.csv")


@pytest.mark.parametrize("case", list(pd.read_csv(REFERENCE / "answers.csv").itertuples()))
def test_tmle_agrees_with_r(case):
    count = len(PATIENTS)
    outcome = Outcome("y", case.kind, PATIENTS[case.kind].to_numpy(float))
    settings = Analysis(
        adjustment="tmle", outcome_model="linear", score_bound=case.bound, numeric_terms="linear"
    )
    predefined, treated = PATIENTS[["z1", "z2", "z3"]].astype(float), PATIENTS["treated"].to_numpy(bool)
    sample = Sample("1", "0", pd.DataFrame({"patient_id": range(count)}), predefined, treated, outcome, None)
    found = analyse(sample, "predefined", settings)

    effect = next(effect for effect in found.effects if effect.measure == case.measure)
    assert effect.estimate == pytest.approx(case.estimate, rel=1e-6)
    assert effect.std_error**2 * count / (count - 1) == pytest.approx(case.variance, rel=1e-6)
    assert found.adjustment.weights.max() == pytest.approx(1 / found.propensity.tuning["score bound"])


@pytest.fixture
def fitted():
    random = np.random.default_rng(0)
    score = random.uniform(0.1, 0.9, 300)
    model = Predictions(1.0 * (random.random(300) < 0.3), random.uniform(0.1, 0.6, (2, 300)), is_risk=True)
    return model, score, random.random(300) < score


def difference(means):
    return means[1].value - means[0].value


def test_each_estimand_has_its_textbook_formula(fitted):
    model, g, a = fitted
    y, (q0, q1) = model.response, model.expected
    marginal = g * q1 + (1 - g) * q0
    expected = {
        "ate": np.mean(q1 - q0 + a * (y - q1) / g - ~a * (y - q0) / (1 - g)),
        "att": np.sum(a * (y - q0) - ~a * g / (1 - g) * (y - q0)) / a.sum(),
        "overlap": np.sum((a - g) * (y - marginal)) / np.sum((a - g) ** 2),  # partialling out
    }
    assert {name: difference(aipw(model, g, a, name, 0.01)) for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("estimand", ["ate", "att"])
def test_a_targeted_model_needs_no_augmentation(fitted, estimand):
    model, score, treated = fitted
    targeted = target(model, score, treated, estimand, 0.01)
    plug_in = np.diff(targeted.expected, axis=0)[0][treated | (estimand == "ate")].mean()
    assert difference(aipw(targeted, score, treated, estimand, 0.01)) == pytest.approx(plug_in)


def stand_in(outcome, treated, horizon, relative):
    """With the given relative hazards, and none for the other ways to leave."""
    time, ended = exits(outcome, horizon)
    each = {name: relative.get(name, np.ones(len(time))) for name in ended}
    hazards = {
        n: Hazard(BaselineHazard.of(time, ended[n], treated, r), np.array([r, r])) for n, r in each.items()
    }
    return at_horizon(horizon, time, ended, treated, hazards).response


@pytest.mark.parametrize("horizon", [0, 4, 9.5])
def test_without_covariates_the_stand_in_averages_to_the_aalen_johansen_risk(horizon):
    random = np.random.default_rng(1)
    how, treated = random.integers(3, size=400), random.random(400) < 0.5
    outcome = Outcome("y", "survival", 1.0 * (how == 0), 1.0 * random.integers(14, size=400), how == 1)
    response = stand_in(outcome, treated, horizon, {})
    risks = [curve.risk[0] for curve in risk_curves(outcome, treated, None, np.array([horizon]))]
    assert [response[treated].mean(), response[~treated].mean()] == pytest.approx(risks)


@pytest.mark.parametrize("right", [["outcome"], ["censoring"], []])
def test_informative_censoring_needs_one_hazard_model_to_be_right(right):
    random = np.random.default_rng(2)
    frail = np.where(random.random(100_000) < 0.5, 4.0, 1.0)
    event, leaves = random.exponential(4 / frail), random.exponential(2.5 / frail)
    outcome = Outcome("y", "survival", 1.0 * (event < leaves), np.minimum(event, leaves))
    response = stand_in(outcome, random.random(100_000) < 0.5, 1, dict.fromkeys(right, frail))
    bias = abs(response.mean() - np.mean(event <= 1))
    assert bias < 0.005 if right else bias > 0.03
