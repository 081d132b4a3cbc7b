"""The propensity and outcome models of an estimator, cross-fitted when either is flexible."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csc_array

from hdps_duck.fit import Propensity
from hdps_duck.methods.doubly_robust.outcome_model import OutcomeModel, Predictions
from hdps_duck.methods.learners import make_learner
from hdps_duck.methods.learners.learner import Training, pooled
from hdps_duck.methods.propensity import fit_propensity
from hdps_duck.numerics.arrays import Bools, Ints
from hdps_duck.numerics.design import Design
from hdps_duck.numerics.logistic import fit_logistic, logit
from hdps_duck.numerics.penalised.path import make_folds
from hdps_duck.sample import Outcome
from hdps_duck.study.analysis import Analysis

# Everybody's design, with the covariates that would be selected from the given patients alone.
Reselect = Callable[[Bools], Design]


@dataclass(frozen=True)
class Nuisance:
    propensity: Propensity  # its tuning has the outcome model's too. Under ctmle its score is still empty
    models: list[Predictions]
    folds: Ints | None = None
    designs: tuple[Design, ...] = ()  # everybody's, on the covariates selected without each fold


def fit_nuisance(
    design: Design,
    treated: Bools,
    outcome: Outcome,
    horizons: Sequence[float],
    settings: Analysis,
    reselect: Reselect,
) -> Nuisance:
    if settings.is_cross_fitted:
        return _cross_fit(treated, outcome, horizons, settings, reselect)
    propensity = Propensity(np.zeros(len(treated)))
    if settings.adjustment != "ctmle":
        propensity = fit_propensity(design, treated, settings, outcome)
    everybody = np.ones(len(treated), bool)
    model = OutcomeModel(design, treated, settings, everybody, everybody)
    models = model.predictions(outcome, horizons)
    return Nuisance(replace(propensity, tuning={**propensity.tuning, **model.tuning}), models)


def _cross_fit(
    treated: Bools, outcome: Outcome, horizons: Sequence[float], settings: Analysis, reselect: Reselect
) -> Nuisance:
    """Each fold is predicted by models that never saw it, nor did their selection of covariates."""
    folds = make_folds(treated + 2 * (outcome.values == 1), settings.folds, settings.seed)
    designs = tuple(reselect(folds != fold) for fold in range(folds.max() + 1))
    scores, predictions = [], []
    for fold, design in enumerate(designs):
        test = folds == fold
        part = Propensity(np.zeros(test.sum()))
        if settings.adjustment != "ctmle":
            learner = make_learner(settings.propensity, settings)
            learner.fit_to(Training(design, treated.astype(float), None, outcome).take(~test))
            part = learner.propensity(design.take(test))
        model = OutcomeModel(design, treated, settings, ~test, test)
        predictions.append(model.predictions(outcome, horizons))
        tuning = {**part.tuning, **model.tuning, "cross-fitting folds": len(designs)}
        scores.append(Propensity(np.clip(part.score, 1e-15, 1 - 1e-15), tuning=tuning))
    models = [_joined(parts, folds) for parts in zip(*predictions, strict=True)]
    propensity = pooled(scores, folds)
    if settings.adjustment != "ctmle":
        propensity = _recalibrated(propensity, treated)
    return Nuisance(propensity, models, folds, designs)


def _recalibrated(propensity: Propensity, treated: Bools) -> Propensity:
    """A logistic regression of treatment on the score's log odds, which leaves a calibrated score as it is.

    An overfitted model is too sure of new patients. Their weights then multiply the errors of the outcome
    model, which adds variance that the influence function does not see.
    """
    centre, reach = logit(treated.mean()), np.log(len(treated))
    odds = np.clip(logit(propensity.score), centre - reach, centre + reach)
    fit = fit_logistic(Design(odds[:, None], csc_array((len(odds), 0), dtype=bool), ("score",)), treated)
    tuning = {**propensity.tuning, "calibration slope": float(fit.coefficients[0])}
    return replace(propensity, score=fit.fitted, tuning=tuning)


def _joined(parts: Sequence[Predictions], folds: Ints) -> Predictions:
    places = np.argsort(np.argsort(folds, kind="stable"))
    response = np.concatenate([part.response for part in parts])[places]
    return replace(
        parts[0], response=response, expected=np.hstack([part.expected for part in parts])[:, places]
    )
