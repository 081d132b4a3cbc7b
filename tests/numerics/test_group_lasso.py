import numpy as np
from scipy.special import expit

from hdps_duck.covariates.selection import build_design
from hdps_duck.numerics.penalised.group_lasso import walk_pairs
from hdps_duck.numerics.penalised.path import PenalisedModel, linear_predictor
from tests.methods.planted import COVARIATES, planted


def test_the_group_lasso_reaches_the_minimum_that_plain_proximal_descent_reaches():
    sample = planted(1, "continuous", 400)
    design, factors = build_design(sample, COVARIATES[:8]), np.linspace(0.5, 2, 8)
    y = np.column_stack([sample.treated, sample.outcome.values])
    steps = list(
        walk_pairs(PenalisedModel(design, y[:, 0]), PenalisedModel(design, y[:, 1], "gaussian"), factors)
    )
    penalty, coefficients, deviance = steps[3]

    columns = np.hstack([design.predefined, design.flags.toarray()])
    x, naive = np.c_[np.ones(400), (columns - columns.mean(axis=0)) / columns.std(axis=0)], np.zeros((11, 2))
    for _ in range(2000):
        naive -= 0.5 * x.T @ (np.c_[expit(x @ naive[:, 0]), x @ naive[:, 1]] - y) / 400
        naive[3:] *= np.maximum(1 - 0.5 * penalty * factors / np.hypot(*naive[3:].T), 0)[:, None]

    assert not steps[0][1][3:].any()
    assert 0 < np.count_nonzero(coefficients[3:]) == np.count_nonzero(naive[3:, 0]) < 8
    np.testing.assert_allclose(linear_predictor(design, coefficients), x @ naive[:, 0], atol=1e-4)
    np.testing.assert_allclose(deviance, np.mean((y[:, 1] - x @ naive[:, 1]) ** 2), rtol=1e-5)
