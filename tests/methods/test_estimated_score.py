"""The variance that allows for the fitting of a logistic score."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import hdps_duck
from hdps_duck.covariates.selection import build_design
from hdps_duck.errors import InputError
from hdps_duck.methods.text import methods_text
from hdps_duck.numerics.intervals import linear_scale
from hdps_duck.pipeline.analysis import analyse
from hdps_duck.sample import Outcome, Sample
from hdps_duck.study.analysis import Analysis
from tests.methods.planted import fit, planted
from tests.pipeline.small_studies import cohort, study

REFERENCE = Path(__file__).parents[1] / "reference" / "variance"
PATIENTS, ANSWERS = pd.read_csv(REFERENCE / "patients.csv"), pd.read_csv(REFERENCE / "answers.csv")
ESTIMATED = {"variance": "estimated_score"}
WEIGHTS = {
    "ate": {"stabilize": False},
    "stabilised": {},
    "att": {"estimand": "att"},
    "overlap": {"estimand": "overlap"},
    "truncated": {"truncate_percentile": 95},
}


def effects(predefined, outcome, **settings):
    treated = PATIENTS["treatment"].to_numpy() == 1
    sample = Sample("1", "0", PATIENTS[["patient_id"]], predefined.astype(float), treated, outcome, None)
    settings = Analysis(numeric_terms="linear", horizons=365, **ESTIMATED | settings)
    return analyse(sample, "predefined", settings).effects


@pytest.mark.parametrize("weights", WEIGHTS)
def test_every_measure_has_the_error_that_r_finds_by_differentiating_the_whole_analysis(weights):
    column = {name: values.to_numpy(float) for name, values in PATIENTS.items()}
    outcomes = (
        Outcome("days", "survival", column["event"], column["days"], column["died"] == 1),
        Outcome("admitted", "binary", column["admitted"]),
        Outcome("kg", "continuous", column["kg"]),
    )
    found = {
        f"{outcome.name} {effect.measure}": [linear_scale(effect), effect.std_error]
        for outcome in outcomes
        for effect in effects(PATIENTS[["age", "smoker", "flag"]], outcome, **WEIGHTS[weights])
    }
    expected = ANSWERS[ANSWERS["weights"] == weights]
    assert list(found) == expected["effect"].tolist()
    np.testing.assert_allclose(list(found.values()), expected[["estimate", "std_error"]], rtol=1e-5)


def test_collinear_and_badly_scaled_columns_change_nothing():
    plain, outcome = PATIENTS[["age", "smoker"]], Outcome("kg", "continuous", PATIENTS["kg"].to_numpy())
    awkward = plain.assign(age=1e6 + 1e3 * plain["age"], abstains=1 - plain["smoker"], constant=3)
    assert effects(awkward, outcome)[0].std_error == pytest.approx(effects(plain, outcome)[0].std_error)


def test_with_flags_it_is_the_sandwich_of_the_stacked_equations():
    sample = planted(3, "continuous", 1200)
    result = fit(sample, **ESTIMATED)
    design, treated, y = build_design(sample, result.covariates), sample.treated, sample.outcome.values
    x = np.column_stack([np.ones(len(y)), design.predefined, design.flags.toarray()])

    def equations(parameters):
        score, (target, comparator) = expit(x @ parameters[2:]), parameters[:2]
        means = treated / score * (y - target), ~treated / (1 - score) * (y - comparator)
        return np.column_stack([*means, (treated - score)[:, None] * x])

    means = [np.average(y, weights=result.adjustment.weights * arm) for arm in (treated, ~treated)]
    root = np.array([*means, *result.propensity.coefficients.values()])
    bread = [(equations(root + h) - equations(root - h)).sum(axis=0) / 2e-5 for h in 1e-5 * np.eye(len(root))]
    influence = equations(root) @ np.linalg.inv(bread)
    assert result.effects[0].std_error == pytest.approx(np.linalg.norm(influence[:, 0] - influence[:, 1]))
    assert result.effects[0].estimate == fit(sample).effects[0].estimate


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"propensity": "lasso"}, "needs `propensity: logistic`, not lasso"),
        ({"adjustment": "matching"}, "set `adjustment` to weighting"),
        ({"adjustment": "tmle"}, "set `adjustment` to weighting"),
        ({"trim": "symmetric"}, "cannot allow for `trim: symmetric`"),
        ({"bootstrap": 100}, "Remove one of them"),
    ],
)
def test_it_is_refused_where_it_does_not_apply_and_is_not_inherited_there(settings, message):
    given = study(cohort(50), ["kg"])
    with pytest.raises(InputError, match=message):
        hdps_duck.load_study(given | {"analysis": ESTIMATED | settings})
    others = {"changed": settings, "alike": {"estimand": "att", "trim": "none"}}
    loaded = hdps_duck.load_study(given | {"analysis": ESTIMATED, "sensitivity": others})
    assert [each.variance for each in loaded.sensitivity.values()] == ["robust", "estimated_score"]


def test_the_steps_give_the_same_interval_as_a_whole_analysis():
    with hdps_duck.steps(study(cohort(), ["kg"], analysis=ESTIMATED)) as steps:
        stepwise = steps.estimate(steps.adjust(steps.propensity()))
        pd.testing.assert_frame_equal(stepwise, steps.analyse())
        assert stepwise["std_error"][0] < 0.8 * steps.analyse(variance="robust")["std_error"][0]
        with pytest.raises(InputError, match="needs a score from `propensity: logistic`"):
            steps.adjust(steps.propensity(propensity="lasso"))


def test_the_methods_text_names_the_variance():
    assert "allows for the estimation" in methods_text(Analysis(**ESTIMATED), {"binary"}, adjusted=True)
    assert "allows for the estimation" not in methods_text(Analysis(), {"binary"}, adjusted=True)
