"""Bias, coverage and the fate of planted instruments, over seeded replicates."""

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier, DummyRegressor

from hdps_duck.registry import METHODS
from hdps_duck.study.analysis import Analysis
from tests.methods.planted import COVARIATES, HORIZON, difference, fit, planted, truth

pytestmark = pytest.mark.slow


def errors(kind, replicates, count, modified, **settings):
    """Each replicate's error and standard error, on the covariates that matter."""
    fixed = {"k": 0, "numeric_terms": "linear"}  # so that every fold keeps these very columns
    analysis, rows = Analysis(horizons=HORIZON, folds=2, penalty_folds=3, **fixed, **settings), []
    for seed in range(replicates):
        sample = planted(seed, kind, count, modified)
        found = METHODS[analysis.adjustment].fit(sample, COVARIATES[:14], analysis)
        rows.append((difference(found).estimate - truth(kind, "ate", modified), difference(found).std_error))
    return np.array(rows).T


def bias_in_monte_carlo_errors(error):
    return abs(error.mean()) / (error.std(ddof=1) / np.sqrt(len(error)))


def blind_to_covariates(kind):
    return DummyClassifier() if kind == "binary" else DummyRegressor()


@pytest.mark.parametrize("kind", ["binary", "continuous"])
@pytest.mark.parametrize("adjustment", ["aipw", "tmle", "dml", "ctmle"])
def test_a_wrong_outcome_model_leaves_no_bias(adjustment, kind):
    error, _ = errors(kind, 20, 5000, True, adjustment=adjustment, outcome_model=blind_to_covariates(kind))
    assert bias_in_monte_carlo_errors(error) < 3


@pytest.mark.parametrize("kind", ["binary", "continuous", "survival"])
@pytest.mark.parametrize("adjustment", ["aipw", "tmle", "dml"])
def test_a_wrong_propensity_model_leaves_no_bias(adjustment, kind):
    models = {"propensity": DummyClassifier(), "outcome_model": "linear"}
    error, _ = errors(kind, 20, 5000, False, adjustment=adjustment, **models)
    assert bias_in_monte_carlo_errors(error) < 3


@pytest.mark.parametrize("kind", ["binary", "continuous", "survival"])
def test_two_wrong_models_do_leave_bias(kind):
    models = {"propensity": DummyClassifier(), "outcome_model": blind_to_covariates(kind)}
    error, _ = errors(kind, 20, 5000, False, adjustment="tmle", **models)
    assert bias_in_monte_carlo_errors(error) > 15


@pytest.mark.parametrize("kind", ["binary", "continuous"])
def test_intervals_cover(kind):
    error, spread = errors(kind, 500, 2000, True, adjustment="tmle", outcome_model="linear")
    assert 0.93 <= np.mean(np.abs(error) < 1.96 * spread) <= 0.975


@pytest.mark.parametrize(
    "settings",
    [
        {"propensity": "outcome_adaptive_lasso"},
        {"propensity": "outcome_highly_adaptive_lasso", "max_basis": 60, "folds": 2},
        {"propensity": "group_lasso"},
        {"propensity": "collaborative_lasso"},
        {"adjustment": "ctmle"},
    ],
    ids=lambda settings: next(iter(settings.values())),
)
def test_planted_instruments_stay_out_and_confounders_in(settings):
    samples = [planted(seed, "continuous") for seed in range(25)]
    bross, kept = (
        [set(fit(sample, penalty_folds=5, **given).covariates["code"]) for sample in samples]
        for given in ({}, settings)
    )

    def share(selections, *codes):
        return np.mean([code in selection for selection in selections for code in codes])

    assert share(bross, "x2") == 1  # Figure 3: it goes with both treatment and outcome
    assert share(bross, "instrument0", "instrument1") > 0.8
    assert share(kept, "x2") <= 0.2
    assert share(kept, "instrument0", "instrument1") <= 0.2
    assert share(kept, "x1", "confounder0", "confounder1", "confounder2", "confounder3") == 1
