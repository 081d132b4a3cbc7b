"""Whole doubly robust analyses of simulated patients."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from threadpoolctl import threadpool_limits

from hdps_duck.covariates import selection as covariates_analysis
from hdps_duck.covariates.in_memory import resample
from hdps_duck.errors import InputError
from hdps_duck.methods.doubly_robust import heterogeneity, nuisance
from hdps_duck.pipeline import analysis
from tests.methods.planted import difference, fit, planted, truth


@pytest.mark.parametrize("kind", ["binary", "continuous", "survival"])
@pytest.mark.parametrize(("adjustment", "estimand"), [("aipw", "overlap"), ("tmle", "att"), ("ctmle", "ate")])
def test_the_true_effect_is_found_where_the_crude_one_is_far_off(kind, adjustment, estimand):
    sample = planted(1, kind, 6000)
    result = fit(sample, adjustment=adjustment, estimand=estimand, outcome_model="linear", penalty_folds=3)
    effect, crude = difference(result), difference(analysis.analyse(sample, "crude", result.settings))
    assert abs(effect.estimate - truth(kind, estimand)) < 2.5 * effect.std_error
    assert abs(crude.estimate - truth(kind, estimand)) > 4 * crude.std_error


@pytest.mark.parametrize(
    ("adjustment", "kind"),
    [
        ("aipw", "continuous"),
        ("tmle", "binary"),
        pytest.param("tmle", "survival", marks=pytest.mark.slow),
        pytest.param("dml", "binary", marks=pytest.mark.slow),
        pytest.param("ctmle", "binary", marks=pytest.mark.slow),
        pytest.param("causal_forest", "binary", marks=pytest.mark.slow),
        pytest.param("x_learner", "continuous", marks=pytest.mark.slow),
    ],
)
def test_every_estimator_gives_the_same_on_any_number_of_threads(adjustment, kind):
    sample, found = planted(1, kind, 12_000), []  # BLAS splits a dot product from 10,000 terms
    for threads in (1, 4):
        with threadpool_limits(threads):
            found.append(difference(fit(sample, adjustment=adjustment, k=12, folds=2, penalty_folds=3)))
    assert found[0].status == "ok"
    assert found[0] == found[1]


def test_the_weights_are_those_of_the_bounded_score():
    sample = planted(1)
    result = fit(sample, adjustment="aipw", score_bound=0.2, outcome_model="linear")
    own = np.where(sample.treated, result.propensity.score, 1 - result.propensity.score)
    np.testing.assert_allclose(result.adjustment.weights, np.minimum(1 / own, 5))
    np.testing.assert_allclose(result.adjustment.untruncated, 1 / own)


def test_trimmed_patients_have_no_part_in_the_estimate():
    sample, halves = planted(1), DummyClassifier(strategy="uniform")
    result = fit(sample, adjustment="aipw", outcome_model=halves, trim="symmetric", trim_at=0.3)
    kept, score = result.adjustment.weights > 0, result.propensity.score
    signed = (sample.outcome.values - 0.5) / np.where(sample.treated, score, score - 1)
    assert 0.2 < kept.mean() < 0.9
    assert difference(result).estimate == pytest.approx(signed[kept].mean())


@pytest.mark.parametrize(
    ("settings", "selections"),
    [
        ({"adjustment": "tmle"}, [2000]),
        ({"adjustment": "tmle", "cross_fit": True}, [2000, 1000, 1000]),
        ({"adjustment": "dml"}, [2000, 1000, 1000]),
        ({"adjustment": "aipw", "propensity": "gradient_boosting"}, [2000, 1000, 1000]),
        ({"adjustment": "ctmle", "outcome_model": LogisticRegression()}, [2000, 1000, 1000]),
    ],
)
def test_cross_fitting_repeats_the_selection_in_each_fold(monkeypatch, settings, selections):
    seen, select = [], covariates_analysis.select
    for module in (analysis, nuisance):
        monkeypatch.setattr(
            module, "select", lambda part, given: seen.append(len(part)) or select(part, given)
        )
    result = fit(planted(1), **{"outcome_model": "linear", "folds": 2, "penalty_folds": 3} | settings)
    assert seen == selections
    assert abs(difference(result).estimate - truth("binary")) < 2.5 * difference(result).std_error


def test_an_overfitted_score_is_recalibrated_and_a_good_one_is_left_alone():
    small, large = (
        fit(planted(1, count=count), adjustment="dml", outcome_model=DummyClassifier(), folds=2).propensity
        for count in (250, 8000)
    )
    assert small.tuning["calibration slope"] < 0.6
    assert 0.01 < small.score.min() < small.score.max() < 0.99
    assert large.tuning["calibration slope"] == pytest.approx(1, abs=0.1)


def test_an_outcome_model_that_memorises_cannot_narrow_the_interval():
    sample = planted(1, "continuous")
    honest, memorising = (
        difference(fit(sample, adjustment="aipw", outcome_model=model, folds=2))
        for model in ("linear", KNeighborsRegressor(1))
    )
    assert memorising.std_error > honest.std_error


def test_censoring_is_never_ignored():
    sample = planted(1, "survival")
    unset = fit(sample, adjustment="tmle", horizons=[]).effects
    assert [effect.status for effect in unset] == [
        "tmle gives risks at `horizons`, not a hazard ratio. Set one, such as `horizons: 365`"
    ]
    effects = fit(sample, adjustment="tmle", horizons=[100, 600], outcome_model="linear").effects
    assert [(effect.measure, effect.horizon_days, effect.status) for effect in effects] == [
        ("hazard_ratio", None, "tmle gives risks at `horizons`, not a hazard ratio"),
        ("risk_difference", 100, "ok"),
        ("risk_ratio", 100, "ok"),
        ("risk_difference", 600, "nobody in the target arm is followed to day 600"),
        ("risk_ratio", 600, "nobody in the target arm is followed to day 600"),
    ]


@pytest.mark.parametrize("adjustment", ["aipw", "tmle"])
def test_an_arm_without_events_has_a_difference_and_no_ratio(adjustment):
    sample = planted(1)
    outcome = replace(sample.outcome, values=sample.outcome.values * ~sample.treated)
    effects = fit(resample(sample, np.arange(2000), outcome=outcome), adjustment=adjustment, k=5).effects
    assert [effect.status for effect in effects] == ["ok", *["no events in the target arm"] * 2]
    assert effects[0].ci_upper < 0


def test_a_censored_outcome_needs_a_regressor():
    with pytest.raises(InputError, match="needs a regressor"):
        fit(planted(1, "survival"), adjustment="aipw", outcome_model=LogisticRegression())


@pytest.mark.slow
@pytest.mark.parametrize("adjustment", ["causal_forest", "x_learner"])
def test_a_planted_effect_modifier_is_found(adjustment):
    sample = planted(1, "continuous", 5000)
    result = fit(sample, adjustment=adjustment, outcome_model="linear", folds=2, k=15)
    found, effect = result.heterogeneity, difference(result)
    modifier = sample.candidates.flags(result.covariates.query("code == 'confounder0'")).toarray()[:, 0]
    assert found.predicted[modifier].mean() < found.predicted[~modifier].mean() - 0.15
    assert found.effects[0].estimate < min(later.estimate for later in found.effects[2:])
    assert abs(effect.estimate - truth("continuous")) < 2.5 * effect.std_error


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setattr(heterogeneity, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r'pip install "hdps-duck\[causal\]"'):
        fit(planted(1), adjustment="x_learner")
