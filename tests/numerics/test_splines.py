"""Which numbers enter the score as splines, and what that does to the estimate."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csc_array
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import hdps_duck
from hdps_duck.covariates.in_memory import MemoryCandidates
from hdps_duck.methods.learners.learner import is_flexible
from hdps_duck.methods.sharing import shared_scores
from hdps_duck.numerics.splines import choose_knots
from hdps_duck.pipeline.analysis import analyse
from hdps_duck.pipeline.bootstrap import bootstrapped
from hdps_duck.registry import LEARNERS
from hdps_duck.sample import Outcome, Sample
from hdps_duck.study.analysis import Analysis
from tests.methods.planted import COVARIATES

REFERENCE = Path(__file__).parents[1] / "reference" / "splines"
# How a number is drawn, and its effect on both the log odds of treatment and the outcome.
SHAPES = {
    "arch": (lambda random, n: random.integers(20, 96, n), lambda age: 1 - ((age - 58) / 22) ** 2),
    "step in six years": (
        lambda random, n: random.integers(2014, 2020, n),
        lambda year: 1.5 * (year < 2018) - 1,
    ),
    "three values": (lambda random, n: random.integers(1, 4, n), lambda grade: (grade == 2) - 0.3),
    "skewed count": (
        lambda random, n: random.negative_binomial(0.15, 0.05, n),
        lambda count: np.log1p(count) - 0.5,
    ),
    "skewed cost": (lambda random, n: random.lognormal(7, 2.5, n), lambda cost: 0.4 * (np.log(cost) - 7)),
    "often missing": (
        lambda random, n: np.where(random.random(n) < 0.4, np.nan, random.uniform(-2, 2, n)),
        lambda value: np.nan_to_num(1 - 0.7 * value**2),
    ),
    "straight": (lambda random, n: random.normal(size=n), lambda value: 0.7 * value),
}


def confounded(shape, count=4000, seed=0):
    """Treatment does nothing. The number `bmi` and the first of five flags act in a straight line."""
    random, (draw, effect) = np.random.default_rng(seed), SHAPES[shape]
    number, bmi, flags = draw(random, count) * 1.0, random.normal(size=count), random.random((count, 5)) < 0.3
    linear = effect(number) + 0.3 * bmi + 0.5 * flags[:, 0]
    treated = random.random(count) < expit(linear)
    outcome = Outcome("kg", "continuous", random.normal(linear, 0.3))
    candidates = MemoryCandidates.of(COVARIATES[:5], csc_array(flags), treated, outcome)
    patients, predefined = pd.DataFrame({"patient_id": range(count)}), pd.DataFrame({"x": number, "bmi": bmi})
    return Sample("A", "B", patients, predefined, treated, outcome, candidates)


def fit(sample, **settings):
    return analyse(sample, "hdps", Analysis(**{"k": 5, "folds": 2, "penalty_folds": 3} | settings))


def test_the_score_and_the_hazard_ratio_are_those_of_r_with_natural_splines():
    patients, expected = pd.read_csv(REFERENCE / "patients.csv"), pd.read_csv(REFERENCE / "estimate.csv")
    study = {
        "cohort": {"from": patients, "comparator": 0, "covariates": ["age", "cost", "year", "smoker"]},
        "outcomes": {"stroke": {"event": "event", "time": "days"}},
        "analysis": {"numeric_terms": "spline"},
    }
    result = hdps_duck.run(study, report=False)
    np.testing.assert_allclose(result.scores()["score"], patients["score"], atol=1e-7)
    found = result.estimates.iloc[-1]
    assert [np.log(found["estimate"]), found["std_error"]] == pytest.approx(
        expected.iloc[0].tolist(), abs=1e-7
    )
    knots = dict(result.tuning[["parameter", "value"]].to_numpy())
    assert knots == {"spline knots: age": 5, "spline knots: cost": 5, "spline knots: year": 4}


@pytest.mark.parametrize("shape", [shape for shape in SHAPES if shape != "straight"])
def test_a_spline_removes_the_confounding_that_a_line_leaves(shape):
    sample = confounded(shape, 10_000)
    with shared_scores():
        line, chosen = fit(sample, numeric_terms="linear"), fit(sample)
    assert list(chosen.propensity.knots) == ["x"]
    assert abs(chosen.effects[0].estimate) < 0.04
    assert abs(line.effects[0].estimate) > 0.1


def test_where_the_line_balances_nothing_changes():
    sample = confounded("straight")
    line, chosen = fit(sample, numeric_terms="linear"), fit(sample)
    assert chosen.effects == line.effects
    assert np.array_equal(chosen.propensity.score, line.propensity.score)
    assert chosen.propensity.coefficients == line.propensity.coefficients


def test_chance_seldom_brings_a_spline_into_a_small_study():
    samples = (confounded("straight", 200, seed) for seed in range(200))
    assert sum(bool(choose_knots(each.predefined, each.treated, "auto")) for each in samples) <= 4


def test_in_a_large_study_a_bend_counts_only_if_it_leaves_a_gap_that_matters():
    random = np.random.default_rng(0)
    slight, marked = random.normal(size=(2, 200_000))
    treated = random.random(200_000) < expit(0.025 * slight**2 + 0.2 * marked**2)
    assert list(choose_knots(pd.DataFrame({"slight": slight, "marked": marked}), treated, "auto")) == [
        "marked"
    ]


def test_a_spline_that_leaves_a_gap_gets_more_knots():
    random = np.random.default_rng(0)
    month = random.integers(0, 60, 20_000) * 1.0
    treated = random.random(20_000) < np.where((month > 20) & (month < 27), 0.85, 0.4)
    assert len(choose_knots(pd.DataFrame({"month": month}), treated, "auto")["month"]) > 5


def test_the_choice_is_the_same_whatever_the_outcome_selects():
    sample = confounded("arch")
    other = replace(sample, outcome=replace(sample.outcome, values=sample.outcome.values[::-1]))
    first, second = fit(sample), fit(other, k=1, propensity="outcome_adaptive_lasso")
    np.testing.assert_equal(first.propensity.knots, second.propensity.knots)


def test_numbers_with_under_three_values_get_no_spline_even_when_asked():
    columns = {"constant": [1.0] * 4, "two": [3, 7, np.nan, 7], "absent": [np.nan] * 4}
    assert choose_knots(pd.DataFrame(columns), np.arange(4) < 2, "spline") == {}


def test_arms_that_share_no_ages_get_no_estimate():
    sample = confounded("arch")
    apart = replace(sample, treated=sample.predefined["x"].between(40, 75).to_numpy())
    assert "complete separation" in analyse(apart, "predefined", Analysis()).effects[0].status


def test_the_fit_converges_although_one_patient_has_an_outlying_number():
    sample = confounded("straight", 500)
    sample.predefined.loc[np.argmax(sample.treated), "x"] = 1e5
    others = sample.predefined["x"] < 1e5
    expected = LogisticRegression(C=1e12, tol=1e-12, solver="newton-cholesky")
    expected.fit(sample.predefined[others], sample.treated[others])
    found = analyse(sample, "predefined", Analysis(numeric_terms="linear")).propensity.score
    np.testing.assert_allclose(found, expected.predict_proba(sample.predefined)[:, 1], atol=1e-6)


@pytest.mark.parametrize(
    "settings",
    [
        *({"propensity": name} for name in LEARNERS if name != "linear" and not is_flexible(name)),
        *(
            {"adjustment": name}
            for name in ("matching", "fine_strata", "regression", "aipw", "tmle", "dml", "ctmle")
        ),
        {"adjustment": "strata", "strata": 20},
        {"propensity": LogisticRegression(C=100, solver="newton-cholesky")},
        {"propensity": "super_learner", "learners": ["logistic", "lasso"]},
        {"variance": "estimated_score"},
    ],
    ids=str,
)
def test_every_learner_and_adjustment_gets_the_spline(settings):
    result = fit(confounded("arch"), **settings)
    assert list(result.propensity.knots) == ["x"]
    assert abs(result.effects[0].estimate) < 0.1


def test_the_bootstrap_refits_the_spline():
    sample = confounded("arch", 1000)
    (effect,) = bootstrapped(sample, fit(sample, bootstrap=100)).effects
    assert effect.ci_lower < effect.estimate < effect.ci_upper < 0.2


def test_a_whole_study_uses_splines_in_subgroups_and_imputations_and_says_so(tmp_path):
    sample = confounded("arch", 3000)
    patients = sample.predefined.rename(columns={"x": "age"}).assign(
        patient_id=range(3000), treatment=sample.treated * 1, kg=sample.outcome.values, sex=["F", "M"] * 1500
    )
    patients.loc[::10, "bmi"] = np.nan
    study = {
        "cohort": {"from": patients, "comparator": 0, "covariates": ["age", "bmi"], "subgroups": ["sex"]},
        "outcomes": {"kg": {"value": "kg"}},
        "imputation": {"imputations": 2},
    }
    result = hdps_duck.run(study, out=tmp_path / "out")
    for table in ("subgroups", "imputation"):
        assert (result.tables[table]["estimate"].abs() < 0.2).all()
    assert result.tables["subgroups"]["splines"].tolist() == ["age", "age"]
    assert "age: spline 3" in result.coefficients["term"].tolist()
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "A spline was used for age (5 knots)." in page
