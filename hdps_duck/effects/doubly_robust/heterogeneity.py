"""Effects that differ among patients: predicted out of fold, then checked in groups."""

from dataclasses import replace
from importlib.util import find_spec

import numpy as np

from hdps_duck.arrays import Bools, Floats, Ints
from hdps_duck.effects.doubly_robust.causal_forest import causal_forest
from hdps_duck.effects.doubly_robust.nuisance import Nuisance
from hdps_duck.effects.doubly_robust.records import Predictions
from hdps_duck.effects.doubly_robust.x_learner import x_learner
from hdps_duck.errors import NotEstimable, missing_extra
from hdps_duck.scores.learners.estimator import dense_matrix
from hdps_duck.study.analysis import Analysis

LEARNERS = {"causal_forest": causal_forest, "x_learner": x_learner}
GROUPS = 4
FEWEST = 50  # patients in an arm


def require_library(adjustment: str) -> None:
    if adjustment in LEARNERS and find_spec("econml") is None:
        raise missing_extra(f"adjustment: {adjustment} needs EconML", "causal")


def with_conditional_effects(
    model: Predictions, nuisance: Nuisance, treated: Bools, settings: Analysis
) -> Predictions:
    """The outcome model, with the learner's effect as each patient's difference between the arms."""
    if min(treated.sum(), (~treated).sum()) < FEWEST:
        raise NotEstimable(f"{settings.adjustment} needs {FEWEST} patients in each arm")
    score, effect = nuisance.propensity.score, np.empty(len(treated))
    marginal = (1 - score) * model.expected[0] + score * model.expected[1]
    for fold, design in enumerate(nuisance.designs):
        test, learner = np.asarray(nuisance.folds == fold), LEARNERS[settings.adjustment]
        effect[test] = learner(
            dense_matrix(design), treated, model.response, score, marginal, test, settings.seed % 2**32
        )
    return replace(model, expected=np.array([marginal - score * effect, marginal + (1 - score) * effect]))


def quartiles(effect: Floats, folds: Ints) -> Ints:
    """From 0, within each fold, so that no patient's outcome has a say in their own group."""
    groups = np.empty(len(effect), dtype=np.int64)
    for rows in (np.flatnonzero(folds == fold) for fold in np.unique(folds)):
        groups[rows[np.argsort(effect[rows], kind="stable")]] = np.arange(len(rows)) * GROUPS // len(rows)
    return groups
