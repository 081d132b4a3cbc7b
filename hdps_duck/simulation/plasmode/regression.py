"""The regressions that tie a plasmode to the real data.

Each has a ridge penalty that equals a standard normal prior on its coefficients. That hardly moves those
of common covariates, and keeps a rare one from deciding treatment or outcome outright.
"""

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge

from hdps_duck.numerics.arrays import Bools, Floats, Ints
from hdps_duck.numerics.design import Design
from hdps_duck.numerics.survival import breslow

COX_ROUNDS = 4


def scaled_columns(design: Design) -> sparse.csr_array:
    """The design as one matrix, with measurements in standard deviations and flags left as they are."""
    columns = design.predefined[:, np.ptp(design.predefined, axis=0) > 0]
    measured = ~np.isin(columns, (0, 1)).all(axis=0)
    columns[:, measured] -= columns[:, measured].mean(axis=0)
    columns[:, measured] /= columns[:, measured].std(axis=0)
    return sparse.hstack([sparse.csr_array(columns), design.flags], format="csr", dtype=float)


def logistic(x: sparse.csr_array, y: Bools) -> tuple[float, Floats]:
    model = LogisticRegression(solver="newton-cholesky", tol=1e-8).fit(x, y)
    return model.intercept_[0], model.coef_[0]


def linear(x: sparse.csr_array, y: Floats) -> tuple[float, Floats]:
    model = Ridge(tol=1e-8).fit(x, y)
    return model.intercept_, model.coef_


def cox(x: sparse.csr_array, slot: Ints, event: Bools) -> Floats:
    """Cox coefficients with Breslow's ties, by Poisson regressions with the last baseline as exposure."""
    coefficients = np.zeros(x.shape[1])
    for _ in range(COX_ROUNDS):
        exposure = breslow(slot, event, np.exp(x @ coefficients))[slot]
        used = exposure > 0
        model = PoissonRegressor(alpha=1 / exposure.sum(), solver="newton-cholesky", tol=1e-8)
        coefficients = model.fit(x[used], event[used] / exposure[used], exposure[used]).coef_
    return coefficients
