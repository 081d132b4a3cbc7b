"""A method, a learner or a ranking is one declaration and one registration."""

import subprocess
import sys

import numpy as np
import pytest
from pydantic import ValidationError

from hdps_duck.covariates.selection import Ranking
from hdps_duck.errors import InputError
from hdps_duck.fit import Adjustment, Fit, role_of
from hdps_duck.methods.learners.learner import Learner
from hdps_duck.methods.method import Method, ScoreMethod, adjust
from hdps_duck.methods.text import methods_text
from hdps_duck.numerics.intervals import wald
from hdps_duck.pipeline.analysis import analyse, with_bootstrap
from hdps_duck.registry import LEARNERS, METHODS, RANKINGS
from hdps_duck.study.analysis import METHOD_SETTINGS, MODEL_SETTINGS, PENALTY_SETTINGS, Analysis
from tests.methods.planted import COVARIATES, fit, planted

SAMPLE = planted(1, "continuous", 400)
Y, TREATED = SAMPLE.outcome.values, SAMPLE.treated


class MatchingWeights(ScoreMethod):
    title = "matching weights"
    estimands = ("overlap",)

    def adjust(self, score, treated, settings):
        return Adjustment(np.minimum(score, 1 - score) / np.where(treated, score, 1 - score))


class HundredMore(MatchingWeights):
    """It has the weights of its parent, and effects that do not follow from them."""

    def fit(self, sample, covariates, settings):
        found = sample.outcome.values[sample.treated].mean() + 100
        effects = (wald("mean_difference", found, 1),)
        return Fit("", settings, covariates, adjustment=Adjustment(np.ones(len(sample))), effects=effects)


class Medians(Method):
    title = "nothing but medians"

    def fit(self, sample, covariates, settings):
        first, second = (np.median(sample.outcome.values[arm]) for arm in (sample.treated, ~sample.treated))
        return Fit("", settings, covariates, effects=(wald("mean_difference", first - second, 1),))


class Share(Learner):
    title = "the share of patients, with seed {seed}"
    serves_as = ("propensity",)

    def _fit(self, data):
        self.share_ = data.y.mean()

    def _predict(self, design):
        return np.full(len(design.predefined), self.share_)


class Peeking(Share):
    def _fit(self, data):
        self.share_ = data.known_outcome.values.mean()


@pytest.fixture
def register():
    added = []
    yield lambda registry, item: (registry.register("toy", item), added.append(registry))
    for registry in added:
        registry.unregister("toy")


def test_a_score_method_needs_only_a_title_and_its_weights(register):
    with pytest.raises(ValidationError):
        Analysis(adjustment="toy")
    register(METHODS, MatchingWeights())
    found = fit(SAMPLE, adjustment="Toy", k=5, bootstrap=100)
    score = found.propensity.score
    weights = np.minimum(score, 1 - score) / np.where(TREATED, score, 1 - score)
    target, comparator = (np.average(Y, weights=weights * arm) for arm in (TREATED, ~TREATED))
    (effect,), (resampled,) = found.effects, with_bootstrap(SAMPLE, found).effects
    assert effect.estimate == resampled.estimate == pytest.approx(target - comparator)
    assert effect.ci_lower != resampled.ci_lower < effect.estimate < resampled.ci_upper

    text = methods_text(found.settings, {"continuous"}, adjusted=True)
    assert "by matching weights, to estimate the average effect in the overlap population" in text
    assert "toy" in Analysis.model_json_schema()["properties"]["adjustment"]["enum"]
    with pytest.raises(ValidationError, match="no meaning with `adjustment: toy`"):
        Analysis(adjustment="toy", caliper=0.1)


def test_any_other_method_writes_its_fit_and_claims_nothing_else(register):
    register(METHODS, Medians())
    found = analyse(SAMPLE, "own", Analysis(adjustment="toy", k=3))
    assert (found.name, found.role, len(found.covariates)) == ("own", "sensitivity", 3)
    assert found.effects[0].estimate == np.median(Y[TREATED]) - np.median(Y[~TREATED])
    text = methods_text(found.settings, {"survival"}, adjusted=True)
    assert "nothing but medians" in text and "Cox" not in text and "sandwich" not in text
    with pytest.raises(ValidationError, match="`bootstrap: 100` has no meaning"):
        Analysis(adjustment="toy", bootstrap=100)
    with pytest.raises(InputError, match="has no step that gives weights"):
        adjust(np.full(400, 0.5), TREATED, found.settings)


def test_the_bootstrap_repeats_the_whole_of_a_fit_that_a_method_wrote_itself(register):
    register(METHODS, HundredMore())
    (effect,) = with_bootstrap(
        SAMPLE, analyse(SAMPLE, "predefined", Analysis(adjustment="toy", bootstrap=100))
    ).effects
    assert effect.ci_lower < effect.estimate < effect.ci_upper
    assert effect.std_error == pytest.approx(Y[TREATED].std() / np.sqrt(TREATED.sum()), rel=0.2)


def test_a_learner_is_taken_by_the_settings_that_it_serves(register):
    register(LEARNERS, Share)
    found = fit(SAMPLE, propensity="toy", seed=7)
    assert found.propensity.score == pytest.approx(TREATED.mean())
    assert "by the share of patients, with seed 7." in methods_text(found.settings, (), adjusted=True)
    with pytest.raises(ValidationError, match="'toy' is not a learner's name"):
        Analysis(adjustment="aipw", outcome_model="toy")


def test_a_learner_cannot_read_the_outcome_without_saying_so(register):
    register(LEARNERS, Peeking)
    with pytest.raises(ValueError, match="this learner reads the outcome"):
        fit(SAMPLE, propensity="toy")


def test_a_ranking_orders_the_candidates_by_its_importance(register):
    register(RANKINGS, Ranking("by prevalence", lambda design, sample, settings: design.flags.sum(axis=0)))
    counts = SAMPLE.candidates.flags(COVARIATES).sum(axis=0)
    assert fit(SAMPLE, ranking="toy", k=4).covariates["importance"].tolist() == sorted(counts)[:-5:-1]


def test_the_settings_that_can_be_refused_are_those_that_some_entry_reads():
    read = {name for entry in (*METHODS.values(), *LEARNERS.values()) for name in entry.reads}
    assert read == {*METHOD_SETTINGS, *MODEL_SETTINGS, *PENALTY_SETTINGS} <= Analysis.model_fields.keys()


def test_each_built_in_analysis_has_its_role():
    roles = [role_of(name) for name in ("crude", "predefined", "hdps", "drs", "primary")]
    assert roles == ["crude", "predefined", "primary", "sensitivity", "sensitivity"]


def test_a_sensitivity_analysis_inherits_the_same_however_its_choices_are_spelt():
    primary = Analysis(
        adjustment="aipw", outcome_model="ridge", propensity="elastic_net", l1_ratio=0.2, penalty=0.1
    )
    for typed, meant in [
        ({"adjustment": "TMLE"}, {"adjustment": "tmle"}),
        ({"propensity": "Post-Lasso"}, {"propensity": "post_lasso"}),
        (
            {"propensity": "super_learner", "learners": "lasso, elastic_net"},
            {"propensity": "super_learner", "learners": ["lasso", "elastic_net"]},
        ),
    ]:
        assert Analysis(**primary.with_changes(typed)) == Analysis(**primary.with_changes(meant))


def test_a_stored_analysis_says_that_its_estimator_from_python_was_cross_fitted():
    text = methods_text(Analysis(adjustment="tmle", propensity="<BernoulliNB>"), {"binary"}, adjusted=True)
    assert "by a BernoulliNB, predicting out of fold" in text and "cross-fitted in 5 folds" in text


RUN = """
import sys, hdps_duck
from pathlib import Path
assert (hdps_duck.run(Path(sys.argv[1]), report=False).estimates["status"] == "ok").all()
print(*sys.modules)
"""
OPTIONAL = (
    *("statsmodels", "lifelines", "sklearn", "hdps_duck.pipeline.bootstrap", "hdps_duck.numerics.penalised"),
    *(
        f"hdps_duck.methods.{name}"
        for name in ("matching", "strata", "regression", "learners", "doubly_robust")
    ),
)


def test_a_default_run_loads_no_other_method_and_neither_statsmodels_nor_lifelines(tmp_path):
    cohort = SAMPLE.predefined.assign(patient_id=range(400), treatment=TREATED * 1, index_date="2020-01-01")
    cohort.assign(event=1 * (Y > 0), days=np.arange(400)).to_csv(tmp_path / "cohort.csv", index=False)
    rows, columns = SAMPLE.candidates.flags(COVARIATES[:8]).nonzero()
    records = (f"{row},c{column},2019-12-01\n" for row, column in zip(rows, columns, strict=True))
    (tmp_path / "dx.csv").write_text("".join(["patient_id,code,date\n", *records]), encoding="utf-8")
    (tmp_path / "study.yml").write_text(
        "cohort: {from: cohort.csv, comparator: 0, covariates: [age, female]}\n"
        "outcomes: {y: {event: event, time: days}}\n"
        "dimensions: {dx: {from: dx.csv, date: date}}\n"
        "analysis: {propensity: logistic, horizons: 100}\n"
        "sensitivity: {overlap: {estimand: overlap}}\n",
        encoding="utf-8",
    )
    command = [sys.executable, "-c", RUN, tmp_path / "study.yml"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "hdps_duck.methods.weighting" in loaded
    assert [name for name in loaded if name.startswith(OPTIONAL)] == []
