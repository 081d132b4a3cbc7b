"""Penalised scores as a means of adjustment, when a hidden frailty shows in many weak proxies."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.sparse import csc_array
from scipy.special import expit, logit

from hdps_duck.covariates.in_memory import MemoryCandidates
from hdps_duck.covariates.selection import build_design
from hdps_duck.methods.learners.learner import make_learner
from hdps_duck.methods.text import methods_text
from hdps_duck.numerics.prediction import calibration_line
from hdps_duck.pipeline.analysis import analyse
from hdps_duck.sample import Outcome, Sample
from hdps_duck.study.analysis import Analysis

SHRUNKEN = ["lasso", "elastic_net", "ridge"]


@cache
def frail(count=5000, codes=200, proxies=120):
    """Treatment does nothing, and the outcome is the frailty itself, so an estimate is all bias."""
    random = np.random.default_rng(0)
    frailty, age = random.normal(size=(2, count))
    flags = random.random((count, codes)) < expit(-2 + 0.5 * frailty[:, None] * (np.arange(codes) < proxies))
    treated = random.random(count) < expit(0.5 * frailty + 0.6 * age - 0.7)
    outcome = Outcome("frailty", "continuous", frailty)
    names = pd.DataFrame({"dimension": "dx", "code": map(str, range(codes)), "level": "once", "min_count": 1})
    candidates = MemoryCandidates.of(names, csc_array(flags), treated, outcome)
    patients, predefined = pd.DataFrame({"patient_id": range(count)}), pd.DataFrame({"age": age})
    return Sample("A", "B", patients, predefined, treated, outcome, candidates)


def fit(sample, name="hdps", **settings):
    return analyse(sample, name, Analysis(k="all", penalty_folds=5, **settings))


@pytest.mark.parametrize("learner", SHRUNKEN)
def test_the_default_score_is_calibrated_and_removes_the_bias_that_the_shrunken_one_leaves(learner):
    sample = frail()
    bias = fit(sample, "predefined").effects[0].estimate
    default, shrunken = fit(sample, propensity=learner), fit(sample, propensity=learner, recalibrate=False)
    assert abs(default.effects[0].estimate) < 0.3 * bias < shrunken.effects[0].estimate
    assert calibration_line(default.propensity.score, sample.treated) == pytest.approx((0, 1), abs=1e-6)


@pytest.mark.parametrize("learner", SHRUNKEN)
def test_matching_balances_an_unpenalised_covariate(learner):
    sample = frail()
    weights = fit(sample, propensity=learner, adjustment="matching").adjustment.weights
    means = [
        np.average(sample.predefined["age"], weights=weights * arm)
        for arm in (sample.treated, ~sample.treated)
    ]
    assert abs(means[0] - means[1]) < 0.04


@pytest.mark.parametrize("learner", ["lasso", "collaborative_lasso"])
def test_recalibration_is_a_plain_regression_on_the_shrunken_log_odds_and_the_predefined_columns(learner):
    sample = frail()
    default, shrunken = (
        fit(sample, propensity=learner, recalibrate=each).propensity for each in ("auto", False)
    )
    columns = sm.add_constant(np.column_stack([sample.predefined, logit(shrunken.score)]))
    expected = sm.Logit(sample.treated, columns).fit(disp=0)
    np.testing.assert_allclose(default.score, expected.predict(), atol=1e-7)
    assert default.tuning["recalibration slope"] == pytest.approx(expected.params[-1])
    assert default.coefficients.keys() == shrunken.coefficients.keys()


@pytest.mark.parametrize("settings", [{"recalibrate": False}, {"penalty": 0.01}, {"penalty": "balance"}])
def test_the_penalised_fit_itself_can_be_had(settings):
    sample = frail()
    result = fit(sample, propensity="lasso", shared_score=False, **settings)  # which keeps the columns' order
    design = build_design(sample, sample.candidates.ranking(result.settings))
    plain = make_learner("lasso", result.settings).fit(design, sample.treated).predict(design)
    assert np.array_equal(result.propensity.score, plain)
    assert "recalibrated" not in methods_text(result.settings, (), adjusted=True)


def test_a_fixed_penalty_is_recalibrated_on_request():
    result = fit(frail(), propensity="lasso", penalty=0.01, recalibrate=True)
    assert result.propensity.tuning["recalibration slope"] > 1.1
    assert "recalibrated" in methods_text(result.settings, (), adjusted=True)


def test_ridge_with_about_as_many_flags_as_patients_does_not_overcorrect():
    sample = frail(600, 600)
    result = fit(sample, propensity="ridge")
    assert result.propensity.tuning["recalibration slope"] == 2
    assert "cross-validated penalty" not in result.propensity.tuning  # which a lowered penalty would add
    assert abs(result.effects[0].estimate) < fit(sample, "predefined").effects[0].estimate
    residuals = sample.treated - result.propensity.score
    assert [residuals.mean(), np.mean(residuals * sample.predefined["age"])] == pytest.approx(
        [0, 0], abs=1e-8
    )
