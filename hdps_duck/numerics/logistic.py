"""Between probabilities and log odds. Unlike scipy.special's, these never give 0, 1 or an infinity.

statsmodels and scikit-learn need the design dense and take three to ten times as long at 300,000 rows.
This fit takes Newton steps with an exact gradient and a single-precision Hessian, which BFGS updates
keep in use for many steps. The Hessian only sets the pace: the answer is where the gradient is zero.
"""

from dataclasses import dataclass, replace

import numpy as np

from hdps_duck.errors import NotEstimable
from hdps_duck.numerics.arrays import Bools, Floats
from hdps_duck.numerics.block_matrix import BlockMatrix, in_blocks
from hdps_duck.numerics.design import Design

CERTAIN = 36  # beyond these log odds, a probability would round to 1

COLLINEAR = 1e-11  # the share of a column's sum of squares that earlier columns must leave unexplained
TOLERANCE = 1e-9  # the largest change of any fitted probability in the last step
MAX_STEPS = 300
REFRESH_AT = range(20, MAX_STEPS, 12)  # the steps at which the Hessian is worked out afresh


def logit(probability: Floats, edge: float = 1e-15) -> Floats:
    """The log odds. Unlike SciPy's they are finite, since probabilities are kept `edge` from 0 and 1."""
    bounded = np.clip(probability, edge, 1 - edge)
    return np.log(bounded / (1 - bounded))


def expit(linear: Floats) -> Floats:
    """The inverse of the logit, kept strictly between 0 and 1 as R's `glm` keeps it."""
    return 1 / (1 + np.exp(-np.clip(linear, -CERTAIN, CERTAIN)))


@dataclass(frozen=True)
class LogisticFit:
    intercept: float
    coefficients: Floats  # (q + p,), 0 for a dropped column
    kept: Bools  # (q + p,), False where a column is collinear with earlier ones
    fitted: Floats  # (n,)

    def predict(self, design: Design) -> Floats:
        """The probabilities of other patients, whose design has the same columns."""
        dense, sparse = np.split(self.coefficients, [design.predefined.shape[1]])
        return expit(self.intercept + design.predefined @ dense + design.flags @ sparse)


def fit_logistic(
    design: Design, response: Bools | Floats, weights: Floats | None = None, start: Floats | None = None
) -> LogisticFit:
    """The maximum-likelihood fit. Rows of weight 0 are scored, but inform nothing.

    `start`, shape (q + p,), is a guess at the coefficients. Raises NotEstimable on complete separation.
    """
    if weights is not None and not weights.all():
        rows = weights > 0
        fit = fit_logistic(design.take(rows), response[rows], weights[rows], start)
        return LogisticFit(fit.intercept, fit.coefficients, fit.kept, fit.predict(design))
    if not len(response) or np.ptp(response.astype(float)) == 0:
        raise NotEstimable("the model's response is the same for every patient")
    return _fit(design, response, weights, start, 0.0)


def fit_with_offset(design: Design, response: Floats, offset: Floats) -> LogisticFit:
    """The fit whose log odds also hold an (n,) term with a coefficient of 1, which `predict` leaves out."""
    fit = _fit(design, response, None, None, offset - offset.mean())
    return replace(fit, intercept=fit.intercept - offset.mean())


def _fit(
    design: Design,
    response: Bools | Floats,
    weights: Floats | None,
    start: Floats | None,
    offset: Floats | float,
) -> LogisticFit:
    with in_blocks(design) as matrix:
        problem = _Problem(matrix, response.astype(float), weights)
        coefficients, fitted = _maximise(problem, problem.start(start), offset)
    intercept = coefficients[0] - matrix.means @ coefficients[1 : matrix.first_flag]
    return LogisticFit(float(intercept), coefficients[1:], problem.kept[1:], fitted)


class Information:
    """The information matrix of a fitted model, X' V X, where V holds the variances of the responses."""

    def __init__(self, design: Design, response: Bools, fitted: Floats) -> None:
        self._matrix, self._variances = BlockMatrix(design), fitted * (1 - fitted)
        self._inverse = _Problem(self._matrix, response.astype(float), None).inverse_hessian(fitted)

    def solved(self, values: Floats) -> Floats:
        """X (X' V X)^-1 X' values, shape (n,). Later rounds make up for the single-precision inverse."""
        solution = np.zeros(len(values))
        for _ in range(3):
            rest = self._matrix.transposed_times(values - self._variances * solution)
            solution += self._matrix.times(self._inverse @ rest)
        return solution

    def left_for(self, column: Floats) -> float:
        """The information on a further (n,) column that the model's own columns do not already hold."""
        shared = self._matrix.transposed_times(self._variances * column)
        return max(float(self._variances @ np.square(column) - shared @ self._inverse @ shared), 0.0)


def independent_columns(gram: Floats) -> Bools:
    """Which columns are not combinations of earlier ones: a Cholesky factorisation that skips the rest."""
    factor, kept = np.zeros_like(gram), np.zeros(len(gram), bool)
    for column in range(len(gram)):
        rest = gram[column:, column] - factor[column:, :column] @ factor[column, :column]
        if rest[0] > COLLINEAR * gram[column, column]:
            factor[column:, column], kept[column] = rest / np.sqrt(rest[0]), True
    return kept


class _Problem:
    """The log-likelihood of one data set. Coefficient vectors lead with the intercept."""

    def __init__(self, matrix: BlockMatrix, response: Floats, weights: Floats | None) -> None:
        self.matrix, self.response = matrix, response
        self.weights = np.ones(len(response)) if weights is None else weights / weights.mean()
        self.share = np.average(response, weights=self.weights)
        self.gram = matrix.gram()
        self.kept = independent_columns(self.gram)
        leading = np.flatnonzero(self.kept[: matrix.first_flag])
        self.whitening = np.eye(matrix.width)
        block = np.ix_(leading, leading)
        self.whitening[block] = np.linalg.inv(np.linalg.cholesky(self.gram[block] / len(response))).T

    def start(self, guess: Floats | None) -> Floats:
        """The guessed slopes, with an intercept that puts the mean log odds at those of the response."""
        coefficients = np.zeros(self.matrix.width)
        if guess is not None:
            coefficients[1:] = np.where(self.kept[1:], guess, 0)
        average = self.gram[0] @ coefficients / len(self.response)
        coefficients[0] = np.log(self.share / (1 - self.share)) - average
        return coefficients

    def loss(self, linear: Floats) -> float:
        softplus = np.maximum(linear, 0) + np.log1p(np.exp(-np.abs(linear)))
        return float(self.weights @ (softplus - self.response * linear))

    def gradient(self, fitted: Floats) -> Floats:
        return self.matrix.transposed_times(self.weights * (fitted - self.response))

    def inverse_hessian(self, fitted: Floats | None) -> Floats:
        """The inverse at these probabilities. Without them all count as equal, which reads no rows."""
        if fitted is None:
            hessian = self.share * (1 - self.share) * self.whitening.T @ self.gram @ self.whitening
        else:
            split = self.matrix.first_flag
            variances = self.weights * fitted * (1 - fitted)
            hessian = self.matrix.hessian(variances, self.whitening[:split, :split])
        hessian = hessian[np.ix_(self.kept, self.kept)]
        scale = np.outer(*[1 / np.sqrt(np.diag(hessian))] * 2)
        inverse = scale * np.linalg.inv(scale * hessian + 1e-6 * np.eye(len(hessian)))
        return self.whitening[:, self.kept] @ inverse @ self.whitening[:, self.kept].T

    def refuse_separation(self, linear: Floats) -> None:
        if linear[self.response > 0].min() > linear[self.response < 1].max():
            raise NotEstimable("complete separation: the covariates tell the two groups apart exactly")


def _maximise(problem: _Problem, coefficients: Floats, offset: Floats | float) -> tuple[Floats, Floats]:
    """Take quasi-Newton steps from these coefficients. Returns the last ones, and their probabilities."""
    linear = problem.matrix.times(coefficients) + offset
    fitted, loss = expit(linear), problem.loss(linear)
    gradient, inverse = problem.gradient(fitted), problem.inverse_hessian(None)
    # The first Hessian waits until the steps have cost as much as it would. Many fits converge before that.
    first_refresh = np.clip(problem.matrix.width**2 // (100 * problem.matrix.cells_per_row), 3, REFRESH_AT[0])
    for count in range(MAX_STEPS):
        if count == first_refresh or count in REFRESH_AT:
            problem.refuse_separation(linear)
            inverse = problem.inverse_hessian(fitted)
        step = -inverse @ gradient
        change = problem.matrix.times(step)
        length, loss = _step_length(problem, linear, change, loss)
        coefficients, linear = coefficients + length * step, linear + length * change
        before, fitted = fitted, expit(linear)
        if length == 1 and np.abs(fitted - before).max() < TOLERANCE:
            problem.refuse_separation(linear)
            return coefficients, fitted
        earlier, gradient = gradient, problem.gradient(fitted)
        inverse = _bfgs(inverse, length * step, gradient - earlier)
    raise NotEstimable(f"no convergence of the logistic model in {MAX_STEPS} steps")


def _step_length(problem: _Problem, linear: Floats, change: Floats, loss: float) -> tuple[float, float]:
    """Halve the step until the loss does not rise. A long step would overshoot for rare covariates.

    A patient whose probability already rounds to 0 or 1, as with an outlying number, limits the step only
    by coming back. Otherwise the fit would need thousands of short steps to carry them as far as they go.
    """
    reach = np.abs(change)
    if (far := np.flatnonzero(np.abs(linear) > CERTAIN)).size:
        back = np.maximum(-change[far] * np.sign(linear[far]), 0)
        reach[far] = back * 4 / (4 + np.abs(linear[far]) - CERTAIN)
    length = 4 / max(4, reach.max())
    while (lower := problem.loss(linear + length * change)) > loss * (1 + 1e-13) and length > 1e-12:
        length /= 2
    return length, lower


def _bfgs(inverse: Floats, step: Floats, gradient_change: Floats) -> Floats:
    """The BFGS update of an inverse Hessian, after one step."""
    curvature = step @ gradient_change
    if curvature <= 0:
        return inverse
    pushed = inverse @ gradient_change
    half = (step * (1 + gradient_change @ pushed / curvature) / 2 - pushed) / curvature
    return inverse + np.outer(step, half) + np.outer(half, step)
