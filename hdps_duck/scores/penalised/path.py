"""Whole paths of penalised fits, and the choice of a penalty by cross-validated deviance."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hdps_duck.arrays import Floats
from hdps_duck.scores.penalised import families
from hdps_duck.scores.penalised.problem import Problem
from hdps_duck.scores.records import Design

PATIENCE = 12  # penalties tried past the best one, unless they are clearly worse sooner


@dataclass(frozen=True)
class Path:
    """The fits on everybody at L penalties."""

    penalties: Floats  # (L,)
    coefficients: Floats  # (1 + columns, L): the intercept, then the design's columns on their own scale
    deviance: Floats  # (L,) mean deviance: held out when cross-validated, else apparent

    @property
    def best(self) -> int:
        return int(np.argmin(self.deviance))


def linear_predictor(design: Design, coefficients: Floats) -> Floats:
    """For one column of `Path.coefficients` (n,), and for all of them (n, L)."""
    first_flag = 1 + design.predefined.shape[1]
    dense = design.predefined @ coefficients[1:first_flag]
    return coefficients[0] + dense + design.flags @ coefficients[first_flag:]


def fit_path(
    problem: Problem, penalties: Sequence[float] | Floats | None = None, rough: bool = False
) -> Path:
    """Fit every penalty. `rough` is about glmnet's default precision, and enough to compare penalties."""
    steps = [
        (step.penalty, problem.columns.original(step.solution[:, 0]), problem.deviance(step.linear[:, 0]))
        for step in problem.walk(penalties, rough)
    ]
    tried, coefficients, deviance = map(np.array, zip(*steps, strict=True))
    return Path(tried, coefficients.T, deviance)


def cross_validate(problem: Problem, penalties: Sequence[float] | Floats | None = None) -> Path:
    """Walk a problem that has folds until the held-out deviance is past its minimum.

    The best fit has full precision and the others are rough. Penalties that are given are all tried.
    """
    folds, weights = problem.folds, problem.weights[:, 0]
    if folds is None:
        raise ValueError("cross-validation needs a problem with folds")
    tried, solutions, by_fold = [], [], []
    for step in problem.walk(penalties):
        held_out = step.linear[np.arange(len(folds)), folds + 1]
        deviance = families.held_out_deviance(problem.family, problem.y, held_out)
        tried.append(step.penalty)
        solutions.append(step.solution[:, 0].copy())
        by_fold.append(np.bincount(folds, deviance * weights))
        if penalties is None and past_the_minimum(np.array(by_fold)):
            break
    path = Path(np.array(tried), problem.columns.original(np.array(solutions).T), np.sum(by_fold, axis=1))
    path.coefficients[:, path.best] = problem.polish(tried[path.best], solutions[path.best])
    return path


def past_the_minimum(by_fold: Floats) -> bool:
    """From the held-out deviance (penalties so far, folds), whether smaller penalties can be skipped."""
    best = int(np.argmin(by_fold.sum(axis=1)))
    since, rise = len(by_fold) - 1 - best, by_fold[-1] - by_fold[best]
    clearly_worse = rise.mean() > 3 * rise.std(ddof=1) / np.sqrt(len(rise))
    return since >= PATIENCE or (since >= 4 and bool(clearly_worse))
