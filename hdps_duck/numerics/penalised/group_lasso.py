"""Two regressions on the same flags, with a group lasso on each flag's pair of coefficients."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.linalg import block_diag

from hdps_duck.errors import NotEstimable
from hdps_duck.numerics.arrays import Floats
from hdps_duck.numerics.penalised import families
from hdps_duck.numerics.penalised.newton import MAX_ITERATIONS
from hdps_duck.numerics.penalised.path import PenalisedModel
from hdps_duck.numerics.penalised.quadratic import WrittenQuadratic, floored_inverse

SHARES = np.geomspace(1.001, 1e-3, 20)  # of the penalty at which the first flag enters


def walk_pairs(
    first: PenalisedModel, second: PenalisedModel, factors: Floats
) -> Iterator[tuple[float, Floats, float]]:
    """Minimise both mean losses + penalty * sum of factor * the length of a flag's standardised pair.

    Yields each penalty, with the first model's coefficients and the second's mean deviance.
    """
    pair = _Pair(first, second)
    spread = first.columns.spread(first.weights)[first.columns.first_flag :, 0]
    solution = np.concatenate([next(problem.walk([1e50])).solution[:, 0] for problem in (first, second)])
    pull = np.hypot(*pair.gradient(solution)[~pair.free].reshape(2, -1)) / (factors * spread)
    for penalty in pull.max() * SHARES if len(pull) else [0.0]:
        solution = pair.solve(solution, penalty * factors * spread)
        coefficients = first.columns.original(solution[: first.columns.count])
        yield float(penalty), coefficients, second.deviance(pair.linears(solution)[1][1][:, 0])


class _Pair:
    """The two regressions as one problem. A vector holds the first one's coefficients, then the second's."""

    def __init__(self, first: PenalisedModel, second: PenalisedModel) -> None:
        self.problems = first, second
        self.free = np.concatenate([np.arange(p.columns.count) < p.columns.first_flag for p in self.problems])

    def linears(self, solution: Floats) -> list[tuple[PenalisedModel, Floats]]:
        parts = np.split(solution[:, None], [self.problems[0].columns.count])
        return [(p, p.columns.times(part)) for p, part in zip(self.problems, parts, strict=True)]

    def gradient(self, solution: Floats) -> Floats:
        return np.concatenate(
            [
                p.columns.totals((families.mean(p.family, linear) - p.y[:, None]) * p.weights)[:, 0]
                for p, linear in self.linears(solution)
            ]
        )

    def hessian(self, solution: Floats) -> Floats:
        blocks = []
        for p, linear in self.linears(solution):
            curvature = families.variance(p.family, families.mean(p.family, linear)) * p.weights
            blocks.append(p.columns.gram(curvature[:, 0], np.arange(p.columns.count)))
        return block_diag(*blocks)

    def objective(self, solution: Floats, penalties: Floats) -> float:
        losses = sum(p.deviance(linear[:, 0]) / 2 for p, linear in self.linears(solution))
        return losses + penalties @ np.hypot(*solution[~self.free].reshape(2, -1))

    def solve(self, solution: Floats, penalties: Floats) -> Floats:
        shrink, reached = partial(_shrink, penalties), self.objective(solution, penalties)
        for iteration in range(MAX_ITERATIONS):
            if iteration % 5 == 0:
                hessian = self.hessian(solution)
                quadratic, diagonal = WrittenQuadratic(hessian, self.free), np.diag(hessian)[:, None]
                inverse = floored_inverse(hessian[np.ix_(self.free, self.free)], 1e-6)
            gradient = self.gradient(solution)[:, None]
            alone, moving = -inverse @ gradient[self.free], np.ones(2 * len(penalties), bool)
            step, length = quadratic.step(solution[:, None], gradient, diagonal, alone, moving, shrink, 1e-11)
            if length[0] < 1e-11:
                return solution
            while (lower := self.objective(solution + step[:, 0], penalties)) > reached * (1 + 1e-12):
                step /= 2
            solution, reached = solution + step[:, 0], lower
        raise NotEstimable("the group lasso did not converge: use fewer predefined covariates")


def _shrink(penalties: Floats, coefficients: Floats, lengths: Floats) -> Floats:
    """Each coefficient b becomes b s / (s + t), where Newton's method finds s, the pair's new length."""
    pairs, thresholds = coefficients.reshape(2, -1), lengths.reshape(2, -1) * penalties
    size = np.zeros(len(penalties))
    for _ in range(8):
        squares = np.square(pairs / (size + thresholds)) + 1e-100
        total = squares.sum(axis=0)
        size = np.maximum(
            size + total * (np.sqrt(total) - 1) / (squares / (size + thresholds)).sum(axis=0), 0
        )
    return (pairs * size / (size + thresholds)).reshape(-1, 1)
