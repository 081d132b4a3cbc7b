"""A score is fitted once wherever its inputs are the same, and never shared where they are not."""

import gc
import weakref
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csc_array
from sklearn.linear_model import LogisticRegression

import hdps_duck
from hdps_duck.covariates.in_memory import resample
from hdps_duck.covariates.selection import build_design
from hdps_duck.methods import propensity, sharing
from hdps_duck.methods.learners.learner import fit_learner, is_flexible
from hdps_duck.methods.propensity import fit_propensity, score_sample, score_settings
from hdps_duck.methods.sharing import shared_scores
from hdps_duck.pipeline.analysis import rerun, with_bootstrap
from hdps_duck.registry import LEARNERS
from hdps_duck.simulation import simulate
from hdps_duck.study.analysis import Analysis
from tests.methods.planted import COVARIATES, fit, planted

SAMPLE, FIVE = planted(1, "survival", 600), COVARIATES[:5]
QUICK = {"folds": 2, "penalty_folds": 3}
AWARE = {"propensity": "outcome_adaptive_lasso"}


def counted(monkeypatch, *names):
    """A list that grows by one whenever one of these functions of the module `propensity` runs."""
    calls = []
    for name in names:
        function = getattr(propensity, name)
        monkeypatch.setattr(propensity, name, lambda *given, f=function: calls.append(given) or f(*given))
    return calls


@pytest.fixture
def fits(monkeypatch):
    return counted(monkeypatch, "_fit_logistic", "_fit_learner")


@pytest.fixture
def spline_choices(monkeypatch):
    return counted(monkeypatch, "choose_knots")


def score(sample=SAMPLE, covariates=FIVE, **settings):
    return score_sample(sample, covariates, Analysis(**QUICK | settings))


def with_outcome(**changes):
    return replace(SAMPLE, outcome=replace(SAMPLE.outcome, **changes))


def but_one(values, other):
    """The values with only the last one changed."""
    return np.r_[values[:-1], other]


@pytest.mark.parametrize(("ranking", "expected"), [("exposure", 2), ("bross", 1 + 10 + 3)])
def test_ten_outcomes_and_three_controls_fit_only_the_scores_that_differ(
    fits, spline_choices, ranking, expected
):
    tables = simulate(patients=1500, seed=1, arms={"A": 1, "B": 1}).tables
    cohort, random = tables["cohort"].to_pandas(), np.random.default_rng(0)
    names = [f"y{number}" for number in range(13)]
    study = {
        "cohort": {
            "from": cohort.assign(**{name: 1 * (random.random(len(cohort)) < 0.2) for name in names}),
            "comparator": "B",
            "covariates": ["age", "female"],
        },
        "outcomes": {name: {"event": name} for name in names},
        "dimensions": {"dx": {"from": tables["dx"], "date": "event_date", "truncate": 3}},
        "negative_controls": names[10:],
        "analysis": {"ranking": ranking, "k": 10},
        "sensitivity": {"matched": {"adjustment": "matching"}},
    }
    result = hdps_duck.run(study, report=False)
    assert (result.estimates["status"] == "ok").all() and result.estimates["outcome"].nunique() == 10
    assert result.tables["controls"]["control"].nunique() == 3
    assert (len(fits), len(spline_choices)) == (expected, 1)


ALIKE = {
    "another outcome": ({}, {"sample": with_outcome(values=1 - SAMPLE.outcome.values)}),
    "a copy of the rows": ({}, {"sample": resample(SAMPLE, np.arange(600))}),
    "another method": ({}, {"adjustment": "matching", "trim": "symmetric", "seed": 2}),
    "straight lines either way": ({}, {"numeric_terms": "linear"}),
    "a lasso for another outcome and estimand": (
        {"propensity": "lasso"},
        {"sample": with_outcome(values=1 - SAMPLE.outcome.values), "estimand": "att"},
    ),
    "the very same estimator": ({"propensity": LogisticRegression()}, {"adjustment": "strata"}),
    "an outcome-aware learner for the same outcome": (AWARE, {"adjustment": "strata"}),
}


@pytest.mark.parametrize("case", ALIKE)
def test_what_the_fit_does_not_read_does_not_prevent_sharing(fits, case):
    first, changes = ALIKE[case]
    with shared_scores():
        score(**first)
        shared = score(**first | changes)
    assert len(fits) == 1
    assert np.array_equal(shared.score, score(**first | changes).score)


AGE, TREATED, OUTCOME = SAMPLE.predefined["age"], SAMPLE.treated, SAMPLE.outcome
UNLIKE = {
    "fewer rows": ({}, {"sample": resample(SAMPLE, np.arange(599))}),
    "rows in another order": ({}, {"sample": resample(SAMPLE, np.arange(600)[::-1])}),
    "one patient's arm": ({}, {"sample": replace(SAMPLE, treated=but_one(TREATED, ~TREATED[-1]))}),
    "one imputed value": (
        {},
        {"sample": replace(SAMPLE, predefined=SAMPLE.predefined.assign(age=but_one(AGE, 0)))},
    ),
    "a column's name": ({}, {"sample": replace(SAMPLE, predefined=SAMPLE.predefined.add_prefix("a"))}),
    "other covariates": ({}, {"covariates": COVARIATES[1:6]}),
    "covariates in another order": ({}, {"covariates": FIVE[::-1]}),
    "other patients' flags": ({}, {"sample": replace(SAMPLE, candidates=planted(2, count=600).candidates)}),
    "splines": ({}, {"numeric_terms": "spline"}),
    "the learner": ({}, {"propensity": "ridge"}),
    "the seed": ({"propensity": "lasso"}, {"seed": 2}),
    "the penalty": ({"propensity": "lasso"}, {"penalty": 0.01}),
    "recalibration": ({"propensity": "lasso"}, {"recalibrate": False}),
    "the estimand that is balanced": ({"propensity": "lasso", "penalty": "balance"}, {"estimand": "att"}),
    "another estimator": ({"propensity": LogisticRegression()}, {"propensity": LogisticRegression(C=0.01)}),
    "another member": (
        {"propensity": "super_learner", "learners": [LogisticRegression()]},
        {"learners": [LogisticRegression(C=0.01)]},
    ),
    "the events, if they are read": (AWARE, {"sample": with_outcome(values=1 - OUTCOME.values)}),
    "the times, if they are read": (AWARE, {"sample": with_outcome(time=OUTCOME.time[::-1])}),
    "the estimand, if the outcome is read": (AWARE, {"estimand": "overlap"}),
}


@pytest.mark.parametrize("case", UNLIKE)
def test_whatever_the_fit_reads_prevents_sharing(fits, case):
    first, changes = UNLIKE[case]
    with shared_scores():
        score(**first)
        second = score(**first | changes)
    assert len(fits) == 2
    alone = score(**first | changes)
    assert np.array_equal(second.score, alone.score) and second.coefficients == alone.coefficients


def test_flags_that_differ_only_in_their_column_are_told_apart(fits):
    """The same rows are flagged, in the same order, so only the columns' bounds differ."""
    design = build_design(SAMPLE, COVARIATES[:2])
    with shared_scores():
        for split in (100, 150):
            flags = csc_array((np.ones(300, bool), np.arange(300), [0, split, 300]), shape=(600, 2))
            fit_propensity(replace(design, flags=flags), TREATED, Analysis())
    assert len(fits) == 2


class Watched:
    """Settings that note which of them are read."""

    def __init__(self, settings):
        self.given, self.read = settings, set()

    def __getattr__(self, name):
        self.read.add(name)
        return getattr(self.given, name)


@pytest.mark.parametrize(
    "settings",
    [
        *(
            pytest.param({"propensity": name}, marks=[pytest.mark.slow] * is_flexible(name), id=name)
            for name in LEARNERS
            if name != "logistic" and "propensity" in LEARNERS[name].serves_as
        ),
        {"propensity": "ridge", "penalty": "balance"},
        {"propensity": LogisticRegression()},
    ],
)
def test_every_setting_that_a_learner_reads_is_in_its_key(settings):
    watched = Watched(Analysis(**QUICK | settings))
    fit_learner(build_design(SAMPLE, FIVE), TREATED, watched, OUTCOME)
    assert "propensity" in watched.read and watched.read <= score_settings(watched.given).keys()


def test_a_shared_score_is_still_checked_for_leaks():
    with shared_scores():
        assert fit(SAMPLE, k=5).effects[0].status == "ok"
        assert "treatment leaks" in fit(SAMPLE, k=5, max_correlation=0.01).effects[0].status


def test_a_doubly_robust_estimator_shares_its_score_unless_it_cross_fits(fits):
    with shared_scores():
        plain, augmented, crossed = (
            fit(SAMPLE, k=5, **settings).propensity.score
            for settings in ({}, {"adjustment": "aipw", **QUICK}, {"adjustment": "dml", **QUICK})
        )
    assert len(fits) == 1 and plain is augmented and not np.allclose(plain, crossed)


def test_splines_are_chosen_again_when_what_they_read_changes(spline_choices):
    sex = pd.Categorical.from_codes(SAMPLE.predefined["female"].astype(int), ["M", "F"])
    columns = [
        SAMPLE.predefined.assign(**each) for each in ({"age": AGE**2}, {"female": sex}, {"female": sex[::-1]})
    ]
    with shared_scores():
        score()
        score(with_outcome(values=1 - OUTCOME.values), COVARIATES[:2], propensity="lasso")
        assert len(spline_choices) == 1
        score(numeric_terms="spline")
        score(replace(SAMPLE, treated=~TREATED))
        for predefined in columns:
            score(replace(SAMPLE, predefined=predefined))
    assert len(spline_choices) == 6


def test_scores_are_forgotten_with_their_block_and_hold_no_sample(fits):
    with shared_scores():
        sample = planted(3, count=300)
        remembered, rows = weakref.ref(score(sample).score), weakref.ref(sample.candidates)
        fits.clear()
        del sample
        gc.collect()
        assert remembered() is not None and rows() is None
    gc.collect()
    assert remembered() is None


def test_the_score_that_was_used_longest_ago_makes_room(fits, monkeypatch):
    monkeypatch.setattr(sharing, "FEWEST_MODELS", 1)
    monkeypatch.setattr(sharing, "MOST_BYTES", 3 * (8 * 600 + 3 * propensity.BYTES_PER_COLUMN))
    designs = [build_design(SAMPLE, COVARIATES[place : place + 1]) for place in range(4)]
    with shared_scores():
        for place in (0, 1, 2, 0, 3, 0):
            fit_propensity(designs[place], TREATED, Analysis())
        assert len(fits) == 4
        fit_propensity(designs[1], TREATED, Analysis())
    assert len(fits) == 5


def test_analyses_of_one_sample_that_share_a_score_build_its_design_once(monkeypatch):
    designs = counted(monkeypatch, "build_design")
    with shared_scores():
        score()
        score(adjustment="matching")
    assert len(designs) == 1


def test_resamples_push_out_no_score(fits, monkeypatch):
    monkeypatch.setattr(sharing, "MOST_BYTES", 0)
    settings = {"k": 2, "propensity": "ridge", "penalty": 0.1, "numeric_terms": "linear"}
    with shared_scores():
        first = fit(SAMPLE, **settings)
        with_bootstrap(SAMPLE, replace(first, settings=first.settings.model_copy(update={"bootstrap": 6})))
        fit(SAMPLE, **settings)
    assert len(fits) == 1 + 6


def test_a_rerun_equals_the_analysis_of_the_changed_sample():
    women, older = SAMPLE.predefined["female"].to_numpy() == 1, SAMPLE.predefined.assign(age=AGE**3)
    flipped = replace(OUTCOME, values=OUTCOME.values[::-1], time=OUTCOME.time[::-1], competing=None)
    cases = [
        ({"rows": women}, resample(SAMPLE, women)),
        ({"outcome": flipped}, resample(SAMPLE, np.arange(600), outcome=flipped)),
        ({"predefined": older}, replace(SAMPLE, predefined=older)),
    ]
    expected = [fit(changed, k=5).effects for _, changed in cases]
    with shared_scores():
        first = fit(SAMPLE, k=5)
        found = [rerun(SAMPLE, [first], **change)[1][0].effects for change, _ in cases]
    assert found == expected and first.effects not in expected
