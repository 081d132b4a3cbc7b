from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from hdps_duck.covariates.in_memory import resample
from hdps_duck.covariates.selection import build_design, rank
from hdps_duck.errors import InputError
from hdps_duck.methods.learners.highly_adaptive import Basis
from hdps_duck.methods.learners.learner import imbalance, is_flexible, make_learner
from hdps_duck.methods.learners.outcome_lasso import Response
from hdps_duck.methods.propensity import fit_propensity
from hdps_duck.pipeline.analysis import analyse
from hdps_duck.registry import LEARNERS
from hdps_duck.study.analysis import Analysis
from tests.methods.planted import COVARIATES, difference, fit, planted, truth

SAMPLE = planted(1)
DESIGN, TREATED = build_design(SAMPLE, COVARIATES), SAMPLE.treated
QUICK = {"folds": 2, "penalty_folds": 3}
CAUSES = {"x1", "confounder0", "confounder1", "confounder2", "confounder3"}
INSTRUMENTS = {"x2", "instrument0", "instrument1"}
EVERY_LEARNER = [
    pytest.param(name, marks=[pytest.mark.slow] if is_flexible(name) else [])
    for name in LEARNERS
    if name != "linear"
]


def propensity(design=DESIGN, treated=TREATED, outcome=None, **settings):
    return fit_propensity(design, treated, Analysis(**QUICK | settings), outcome)


@pytest.mark.parametrize("name", EVERY_LEARNER)
def test_every_learner_predicts_treatment_the_same_on_any_number_of_threads(name):
    settings = {"learner_k": []} if name == "super_learner" else {}
    # One that screens on the outcome out of fold needs twice the patients to see as many events.
    sample, scores = planted(1, count=1400 if name == "outcome_highly_adaptive_lasso" else 700), []
    for threads in (1, 4):
        with threadpool_limits(threads):
            scores.append(fit(sample, propensity=name, k=12, **QUICK, **settings).propensity.score)
    assert np.array_equal(*scores)
    assert log_loss(sample.treated, scores[0]) < 0.68


@pytest.mark.parametrize("name", EVERY_LEARNER)
def test_every_learner_takes_the_predefined_covariates_alone(name):
    sample = planted(1, count=400)
    result = analyse(sample, "predefined", Analysis(propensity=name, **QUICK))
    assert result.effects[0].status == "ok"
    assert np.corrcoef(result.propensity.score, sample.predefined["age"])[0, 1] > 0.1


@pytest.mark.parametrize("name", ["lasso", "ridge", "elastic_net"])
def test_predefined_covariates_are_never_penalised(name):
    heavy, plain = propensity(propensity=name, penalty=1e9), propensity(DESIGN.with_flags(np.arange(0)))
    np.testing.assert_allclose(heavy.score, plain.score, atol=1e-6)


def test_the_post_lasso_is_a_plain_regression_on_what_the_lasso_keeps():
    lasso, refitted = propensity(propensity="lasso"), propensity(propensity="post_lasso")
    columns = np.hstack([DESIGN.predefined, DESIGN.flags[:, lasso.used].toarray()])
    expected = LogisticRegression(C=1e12, tol=1e-12, solver="newton-cholesky").fit(columns, TREATED)
    assert 0 < lasso.used.sum() < len(lasso.used)
    assert np.array_equal(refitted.used, lasso.used)
    np.testing.assert_allclose(refitted.score, expected.predict_proba(columns)[:, 1], atol=1e-6)


@pytest.mark.parametrize("kind", ["binary", "continuous", "survival"])
def test_the_post_lasso_is_an_outcome_model_too(kind):
    result = fit(planted(1, kind), adjustment="aipw", outcome_model="post_lasso", penalty_folds=3)
    assert abs(difference(result).estimate - truth(kind)) < 2.5 * difference(result).std_error


def test_tuning_for_balance_balances_better_than_tuning_for_deviance():
    tuned = {penalty: propensity(propensity="lasso", penalty=penalty) for penalty in ("balance", "deviance")}
    left = {name: imbalance(DESIGN, TREATED, each.score, "ate").mean() for name, each in tuned.items()}
    assert left["balance"] < left["deviance"]
    assert tuned["balance"].tuning["mean standardised difference"] == pytest.approx(left["balance"], rel=0.01)


def test_the_seed_picks_the_folds():
    first, second = (propensity(propensity="gradient_boosting", seed=seed).score for seed in (1, 2))
    assert not np.array_equal(first, second)


@pytest.mark.parametrize("kind", ["binary", "continuous", "survival"])
@pytest.mark.parametrize("name", ["outcome_adaptive_lasso", "group_lasso", "collaborative_lasso"])
def test_outcome_aware_learners_keep_the_confounders_that_bross_mixes_with_instruments(name, kind):
    sample = planted(2, kind, 3000)
    assert set(fit(sample).covariates["code"]) >= CAUSES | {"x2"}
    kept = set(fit(sample, propensity=name, **QUICK).covariates["code"])
    assert kept >= CAUSES
    assert not kept & INSTRUMENTS


@pytest.mark.slow
def test_products_do_not_crowd_confounders_out_of_the_outcome_highly_adaptive_lasso():
    kept = []
    for sample in (planted(seed, count=1000) for seed in range(5)):
        learner = make_learner("outcome_highly_adaptive_lasso", Analysis(**QUICK))
        learner.fit(build_design(sample, COVARIATES), sample.treated, outcome=sample.outcome)
        kept.append(len(CAUSES & set(COVARIATES["code"][learner.used_])))
    assert np.mean(kept) > 3.5


def test_without_the_screen_the_collaborative_lasso_only_lowers_the_penalty():
    plain = propensity(propensity="lasso")
    chosen = propensity(outcome=SAMPLE.outcome, propensity="collaborative_lasso", outcome_screen=False)
    assert chosen.tuning["penalty"] <= chosen.tuning["cross-validated penalty"] == plain.tuning["penalty"]


@pytest.mark.parametrize("wide", [10, 1000])
def test_principal_components_are_scikit_learns(monkeypatch, wide):
    monkeypatch.setattr("hdps_duck.numerics.principal_components.WIDE", wide)
    analysis = PCA(3, svd_solver="full")
    columns = np.hstack([DESIGN.predefined, analysis.fit_transform(DESIGN.flags.toarray().astype(float))])
    expected = LogisticRegression(C=1e12, tol=1e-12, solver="newton-cholesky").fit(columns, TREATED)
    found = propensity(propensity="principal_components", components=3)
    np.testing.assert_allclose(found.score, expected.predict_proba(columns)[:, 1], atol=1e-6)
    assert found.tuning["share of variance"] == pytest.approx(analysis.explained_variance_ratio_.sum())


@pytest.mark.parametrize("name", ["highly_adaptive_lasso", "gradient_boosting"])
def test_flexible_learners_find_a_bend_and_an_interaction(name):
    age, (first, second) = DESIGN.predefined[:, 0], DESIGN.flags[:, 5:7].toarray().T
    score = expit(1 - 2 * (np.abs(age) > 1) + 1.5 * first + 1.5 * second - 5 * first * second)
    treated, design = np.random.default_rng(0).random(2000) < score, DESIGN.with_flags(np.arange(8))
    flexible, linear = (
        propensity(design, treated, propensity=each, folds=4).score for each in (name, "logistic")
    )
    assert np.abs(flexible - score).mean() < np.abs(linear - score).mean() / 2


@pytest.mark.parametrize("limit", [10, 100])
def test_the_basis_keeps_to_its_limit(limit):
    basis = Basis.of(DESIGN, Response("binomial", TREATED * 1.0, np.ones(2000)), limit)
    assert limit * 0.7 <= basis.expand(DESIGN).flags.shape[1] <= limit


def test_a_classifier_that_memorises_still_predicts_out_of_fold():
    forest = RandomForestClassifier(40, min_samples_leaf=2, n_jobs=2)
    coin = np.random.default_rng(0).random(2000) < 0.5
    first, second = (propensity(treated=coin, propensity=forest).score for _ in range(2))
    assert abs(np.corrcoef(first, coin)[0, 1]) < 0.07
    assert np.array_equal(first, second)
    assert not hasattr(forest, "estimators_")


def test_a_pipeline_is_a_classifier_too():
    score = propensity(propensity=make_pipeline(StandardScaler(), LogisticRegression())).score
    assert np.corrcoef(logit(score), logit(propensity().score))[0, 1] > 0.9


def test_classifiers_without_usable_probabilities_are_refused():
    with pytest.raises(InputError, match="has no `predict_proba`"):
        propensity(propensity=LinearSVC())
    assert "no chance of the arm" in fit(SAMPLE, propensity=DecisionTreeClassifier()).effects[0].status
    with pytest.raises(InputError, match="Pass it again"):
        propensity(propensity="<LinearSVC>")


def test_the_super_learner_weights_the_k_that_fits_and_beats_each_member():
    settings = {"propensity": "super_learner", "learners": ["logistic"], "learner_k": [2, 12]}
    found = propensity(**settings)
    weights = {name[8:]: value for name, value in found.tuning.items() if name.startswith("weight")}
    assert list(weights) == ["logistic, k = 2", "logistic, k = 12", "logistic, all selected"]
    assert sum(weights.values()) == pytest.approx(1)
    assert weights["logistic, k = 12"] > 0.6
    assert 2 * log_loss(TREATED, found.score) <= min(found.tuning[f"deviance: {name}"] for name in weights)

    refitted = make_learner("super_learner", Analysis(**QUICK | settings)).fit(DESIGN, TREATED)
    members = [propensity(DESIGN.with_flags(np.arange(k))).score for k in (2, 12, 40)]
    np.testing.assert_allclose(
        refitted.predict(DESIGN), np.array(list(weights.values())) @ members, atol=1e-6
    )


def test_the_super_learner_goes_on_without_a_member_that_cannot_be_fitted():
    rows = np.arange(120)
    found = propensity(
        DESIGN.take(rows), TREATED[rows], propensity="super_learner", learners="logistic", learner_k=2
    )
    assert found.tuning["weight: logistic, k = 2"] == 1
    assert np.isnan(found.tuning["weight: logistic, all selected"])


@pytest.mark.parametrize(
    "ranking", ["outcome_lasso", "bross_lasso", pytest.param("random_forest", marks=pytest.mark.slow)]
)
def test_a_selector_reorders_the_whole_table(ranking):
    table = rank(SAMPLE, Analysis(ranking=ranking, k=12, **QUICK))
    selected = table[table["selected"]]
    assert table["rank"].tolist() == list(range(1, 41))
    assert selected["rank"].tolist() == list(range(1, len(selected) + 1))
    assert selected["importance"].is_monotonic_decreasing
    assert set(selected["code"]) >= CAUSES
    assert len(selected) <= 12
    assert table["importance"].notna().sum() == (12 if ranking == "bross_lasso" else 40)


def test_a_selector_without_enough_events_selects_nothing_and_says_why(caplog):
    outcome = replace(SAMPLE.outcome, values=1.0 * (np.arange(2000) == 0))
    sample = resample(SAMPLE, np.arange(2000), outcome=outcome)
    assert not rank(sample, Analysis(ranking="outcome_lasso"))["selected"].any()
    assert "too few events" in caplog.text
    assert "too few events" in fit(sample, ranking="outcome_lasso").effects[0].status
