"""Robust variances when the patients of a sample come in clusters."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from hdps_duck.covariates.in_memory import resample
from hdps_duck.methods.effects import estimate
from hdps_duck.methods.method import adjust
from hdps_duck.numerics.intervals import linear_scale
from hdps_duck.pipeline.analysis import analyse, with_bootstrap
from hdps_duck.registry import METHODS
from hdps_duck.study.analysis import Analysis
from hdps_duck.topics.curves.tables import risk_curves
from tests.methods.cases import OUTCOMES, SCORE, TREATED
from tests.methods.planted import fit, planted

SITES = np.random.default_rng(0).integers(40, size=len(SCORE)) * 7 - 20  # any numbers will do
WEIGHTINGS = [None, {}, {"estimand": "att", "trim": "symmetric"}, {"adjustment": "fine_strata"}]
FAMILIES = {
    "mean_difference": sm.families.Gaussian(),
    "risk_difference": sm.families.Gaussian(),
    "risk_ratio": sm.families.Poisson(),
    "odds_ratio": sm.families.Binomial(),
}


def clustered(outcome, weighting):
    """The effects, and the weights that they had."""
    settings = Analysis(**weighting or {})
    adjustment = None if weighting is None else adjust(SCORE, TREATED, settings)
    weights = np.ones(len(SCORE)) if adjustment is None else adjustment.weights
    return estimate(outcome, TREATED, adjustment, settings, SITES), weights


@pytest.mark.filterwarnings("ignore:cov_type not fully supported")
@pytest.mark.parametrize("weighting", WEIGHTINGS, ids=str)
@pytest.mark.parametrize("outcome", ["kg", "admitted"])
def test_means_and_risks_have_the_clustered_errors_of_statsmodels(outcome, weighting):
    effects, weights = clustered(OUTCOMES[outcome], weighting)
    kept = weights > 0
    y, x = OUTCOMES[outcome].values[kept], sm.add_constant(TREATED[kept] * 1.0)
    options = {"groups": pd.factorize(SITES[kept])[0], "use_correction": False}
    for effect in effects:
        model = sm.GLM(y, x, FAMILIES[effect.measure], var_weights=weights[kept])
        theirs = model.fit(cov_type="cluster", cov_kwds=options, tol=1e-12)
        assert [linear_scale(effect), effect.std_error] == pytest.approx([theirs.params[1], theirs.bse[1]])


@pytest.mark.parametrize("weighting", WEIGHTINGS, ids=str)
def test_the_hazard_ratio_has_the_clustered_error_of_lifelines_where_no_times_are_tied(weighting):
    from lifelines import CoxPHFitter

    outcome = replace(OUTCOMES["days"], time=OUTCOMES["days"].time + SCORE)
    (ours,), weights = clustered(outcome, weighting)
    data = pd.DataFrame({"time": outcome.time, "event": outcome.values, "arm": TREATED, "site": SITES})
    data = data.assign(weight=weights)[weights > 0]
    theirs = CoxPHFitter().fit(data, "time", "event", weights_col="weight", cluster_col="site", robust=True)
    expected = [theirs.params_["arm"], theirs.standard_errors_["arm"]]
    assert [linear_scale(ours), ours.std_error] == pytest.approx(expected, abs=1e-5)


def tripled(sample):
    """Each patient three times, which adds no information if the copies are known to be a cluster."""
    rows = np.tile(np.arange(len(sample)), 3)
    return replace(resample(sample, rows), cluster=rows)


@pytest.mark.parametrize("variance", ["robust", "estimated_score"])
@pytest.mark.parametrize("name", ["crude", "predefined"])
def test_copies_of_a_patient_narrow_no_interval_at_a_horizon(name, variance):
    sample = planted(1, "survival", 500)
    settings = Analysis(horizons=365, numeric_terms="linear", variance=variance)
    copies = tripled(sample)
    once, thrice, naive = (
        [effect.std_error for effect in analyse(each, name, settings).effects[1:]]
        for each in (sample, copies, replace(copies, cluster=None))
    )
    assert thrice == pytest.approx(once)
    assert naive == pytest.approx(np.array(once) / np.sqrt(3))


def test_copies_of_a_patient_narrow_no_band_of_a_curve():
    sample, days = planted(1, "survival", 500), np.array([100.0, 365])
    once, thrice = (
        [curve.std_error for curve in risk_curves(each.outcome, each.treated, None, days, each.cluster)]
        for each in (sample, tripled(sample))
    )
    np.testing.assert_allclose(thrice, once)


def test_the_bootstrap_draws_whole_clusters():
    sample = planted(1, "continuous", 300)
    settings = Analysis(bootstrap=100, numeric_terms="linear")
    once, thrice = (
        with_bootstrap(each, analyse(each, "predefined", settings)).effects[0].std_error
        for each in (sample, tripled(sample))
    )
    assert thrice == pytest.approx(once)


@pytest.mark.parametrize("method", list(METHODS))
def test_every_method_sees_that_copies_of_a_patient_add_nothing(method):
    if method in ("causal_forest", "x_learner"):
        pytest.importorskip("econml")
    copies = tripled(planted(1, "continuous", 400))
    known, naive = (
        fit(each, adjustment=method, k=4).effects[0].std_error
        for each in (copies, replace(copies, cluster=None))
    )
    assert known / naive == pytest.approx(np.sqrt(3), rel=0.2)


def test_a_method_without_a_clustered_variance_gives_no_estimate(monkeypatch):
    monkeypatch.setattr(type(METHODS["weighting"]), "allows_clusters", False)
    sample = replace(planted(1, count=300), cluster=np.arange(300) // 3)
    assert all("no clustered variance" in effect.status for effect in fit(sample).effects)


def test_an_arm_within_one_cluster_has_no_interval():
    """Its residuals add up to 0, so the sandwich would take its mean as known exactly."""
    (effect,) = estimate(OUTCOMES["kg"], TREATED, None, Analysis(), np.where(TREATED, 999, SITES))
    assert effect.status.startswith("the target arm lies in one cluster")
