import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csc_array, hstack
from scipy.special import expit
from sklearn.linear_model import PoissonRegressor

from hdps_duck.errors import NotEstimable
from hdps_duck.numerics.design import Design
from hdps_duck.numerics.penalised import quadratic
from hdps_duck.numerics.penalised.path import PenalisedModel, cross_validate, fit_path, linear_predictor

REFERENCE = Path(__file__).parents[1] / "reference" / "glmnet"
ANSWERS = json.loads((REFERENCE / "answers.json").read_text(encoding="utf-8"))
PATIENTS = pd.read_csv(REFERENCE / "patients.csv")
DESIGN = Design(
    PATIENTS.filter(regex=r"^z\d").to_numpy(float),
    csc_array(PATIENTS.filter(regex=r"^f\d").to_numpy(bool)),
    tuple(PATIENTS.columns[4:]),
)
TREATED, FOLDS = PATIENTS["binomial"].to_numpy(float), PATIENTS["fold"].to_numpy()


@pytest.fixture(params=["written", "sparse"])
def either_hessian(request, monkeypatch):
    if request.param == "sparse":
        monkeypatch.setattr(quadratic, "LARGEST_WRITTEN", 0)


def problem_of(case, folds=None):
    return PenalisedModel(
        DESIGN,
        PATIENTS[case["family"]].to_numpy(),
        case["family"],
        alpha=case["alpha"],
        factors=np.array(case["factors"], dtype=float),
        folds=folds,
        weights=PATIENTS["weight"].to_numpy() if case["weighted"] else None,
    )


@pytest.mark.parametrize("name", ANSWERS)
def test_coefficients_are_glmnets(name, either_hessian):
    case = ANSWERS[name]
    path, expected = fit_path(problem_of(case), case["penalties"]), np.array(case["coefficients"])
    np.testing.assert_allclose(path.coefficients, expected, atol=2e-5)
    assert ((path.coefficients == 0) == (expected == 0)).all()


@pytest.mark.parametrize("name", ANSWERS)
def test_held_out_deviance_and_best_fit_are_cv_glmnets(name, either_hessian):
    case = ANSWERS[name]
    path = cross_validate(problem_of(case, FOLDS), case["penalties"])
    np.testing.assert_allclose(path.deviance, case["deviance"], rtol=1e-4)
    best = np.argmin(case["deviance"])
    np.testing.assert_allclose(path.coefficients[:, best], np.array(case["coefficients"])[:, best], atol=2e-5)


# A ridge path has no natural start, and glmnet's binomial one starts elsewhere if columns are unpenalised.
@pytest.mark.parametrize("name", sorted(ANSWERS.keys() - {"binomial 0 predefined", "binomial 0 adaptive"}))
def test_default_penalties_are_glmnets(name):
    steps = problem_of(ANSWERS[name]).walk()
    assert [next(steps), next(steps)][1].penalty == pytest.approx(ANSWERS[name]["second_penalty"], rel=1e-4)


def test_stopping_early_finds_the_minimum_of_the_whole_path():
    early = cross_validate(PenalisedModel(DESIGN, TREATED, folds=FOLDS))
    whole = cross_validate(
        PenalisedModel(DESIGN, TREATED, folds=FOLDS), early.penalties[0] * np.logspace(0, -4, 100)
    )
    assert len(early.penalties) < 50
    assert early.best == whole.best


def test_repeated_and_constant_columns_change_no_prediction(either_hessian):
    dense = np.column_stack([DESIGN.predefined, 2 * DESIGN.predefined[:, 0] + 1, np.full(len(TREATED), 0.1)])
    idle = csc_array(np.tile([True, False], (len(TREATED), 1)))
    padded = replace(DESIGN, predefined=dense, flags=hstack([DESIGN.flags, DESIGN.flags[:, :3], idle], "csc"))
    plain, repeated = (
        # The factors are rescaled to a mean of 1, which the penalty has to undo.
        linear_predictor(each, fit_path(PenalisedModel(each, TREATED), [0.01 * share]).coefficients)
        for each, share in [(DESIGN, 30 / 33), (padded, 35 / 40)]
    )
    np.testing.assert_allclose(repeated, plain, atol=1e-5)


@pytest.mark.parametrize("seed", [0, 1])
def test_a_rare_outcome_with_more_columns_than_patients_meets_the_optimality_conditions(seed, either_hessian):
    random = np.random.default_rng(seed)
    flags = random.random((300, 900)) < [0.04, 0.02][seed]
    y = (random.random(300) < expit(-3 + 3 * flags[:, :4].sum(axis=1))).astype(float)
    separating = (y == 0) & (np.arange(300) < 12)
    design = Design(np.column_stack([random.normal(size=300), separating]), csc_array(flags), ())
    path = cross_validate(PenalisedModel(design, y, folds=np.arange(300) % 5))

    coefficients = path.coefficients[:, path.best]
    gradient = flags.T @ (y - expit(linear_predictor(design, coefficients))) / 300
    bound, active = path.penalties[path.best] * 902 / 900 * flags.std(axis=0), coefficients[3:] != 0
    assert active.any()
    assert (np.abs(gradient) <= bound + 1e-7).all()
    np.testing.assert_allclose(gradient[active], (bound * np.sign(coefficients[3:]))[active], atol=1e-7)


def test_without_flags_the_fit_is_unpenalised():
    design = replace(DESIGN, flags=DESIGN.flags[:, :0])
    path = cross_validate(PenalisedModel(design, TREATED, folds=FOLDS))
    residuals = TREATED - expit(linear_predictor(design, path.coefficients[:, 0]))
    np.testing.assert_allclose(design.predefined.T @ residuals, 0, atol=1e-2)
    assert path.penalties.tolist() == [0]


def test_a_fold_without_events_is_not_estimable():
    with pytest.raises(NotEstimable, match="too few events"):
        PenalisedModel(DESIGN, (np.arange(len(FOLDS)) == 0).astype(float), folds=FOLDS)


def test_a_ridge_on_nine_thousand_columns_has_no_gradient_left():
    random = np.random.default_rng(0)
    flags = csc_array(random.random((200, 9000)) < 0.02)
    y = (random.random(200) < 0.4) * 1.0
    design = Design(np.empty((200, 0)), flags, ())
    coefficients = fit_path(PenalisedModel(design, y, alpha=0), [2.0]).coefficients[:, 0]
    gradient = flags.T @ (y - expit(linear_predictor(design, coefficients))) / 200
    assert np.count_nonzero(coefficients) > 8000
    np.testing.assert_allclose(gradient, 2.0 * flags.toarray().var(axis=0) * coefficients[1:], atol=1e-7)


def test_a_poisson_ridge_is_scikit_learns():
    exposure = PATIENTS["weight"].to_numpy()
    rate, columns = TREATED / exposure, np.hstack([DESIGN.predefined, DESIGN.flags.toarray()])
    scaled = columns / np.sqrt(np.diag(np.cov(columns.T, aweights=exposure, bias=True)))
    expected = PoissonRegressor(alpha=0.1, solver="newton-cholesky", tol=1e-12).fit(scaled, rate, exposure)
    problem = PenalisedModel(DESIGN, rate, "poisson", alpha=0, factors=np.ones(33), weights=exposure)
    found = np.exp(linear_predictor(DESIGN, fit_path(problem, [0.1]).coefficients[:, 0]))
    np.testing.assert_allclose(found, expected.predict(scaled), rtol=1e-5)
