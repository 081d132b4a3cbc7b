"""The propensity and outcome models of a doubly robust estimator, fitted on everybody or cross-fitted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hdps_duck.covariates.in_memory import resample
from hdps_duck.covariates.selection import select
from hdps_duck.fit import Propensity
from hdps_duck.methods.doubly_robust.outcome_model import OutcomeModel, Predictions
from hdps_duck.methods.learners.learner import Training, make_learner, pooled
from hdps_duck.methods.propensity import design_with_splines, fit_propensity
from hdps_duck.numerics.arrays import Bools, Floats, Ints
from hdps_duck.numerics.design import Design
from hdps_duck.numerics.logistic import fit_logistic, logit
from hdps_duck.numerics.penalised import families
from hdps_duck.numerics.penalised.path import PenalisedModel, make_folds
from hdps_duck.numerics.splines import Knots
from hdps_duck.sample import Sample
from hdps_duck.study.analysis import Analysis

RIDGE = 1e-4  # keeps a flag that occurs in one arm only finite, and shrinks the others by about 0.05%


@dataclass(frozen=True)
class Nuisance:
    """The two models' predictions for every patient."""

    propensity: Propensity  # its tuning also holds the outcome model's
    models: list[Predictions]  # one, or for a censored outcome one for each horizon
    folds: Ints | None = None
    designs: tuple[Design, ...] = ()  # everybody's columns, for the covariates selected without each fold
    targets: Sequence[Floats] = ()  # the scores on which the outcome model is to be targeted, in turn


def fit_on_everybody(
    sample: Sample, design: Design, horizons: Sequence[float], settings: Analysis, *, with_score: bool
) -> Nuisance:
    """Both models, fitted to the patients whom they predict. Without `with_score`, the score is empty."""
    propensity = Propensity(np.zeros(len(sample)))
    if with_score:
        propensity = fit_propensity(design, sample.treated, settings, sample.outcome)
    everybody = np.ones(len(sample), bool)
    model = OutcomeModel(design, sample.treated, settings, everybody, everybody)
    models = model.predictions(sample.outcome, horizons)
    return Nuisance(replace(propensity, tuning={**propensity.tuning, **model.tuning}), models)


def cross_fit(
    sample: Sample,
    design: Design,
    knots: Knots,
    horizons: Sequence[float],
    settings: Analysis,
    *,
    with_score: bool,
) -> Nuisance:
    """Each fold is predicted by models that never saw it, on covariates that were selected without it."""
    folds = balanced_folds(sample, settings)
    tests = [folds == fold for fold in range(folds.max() + 1)]
    designs = (design,) * len(tests)
    if settings.k != 0 and len(sample.candidates.ranking(settings)):
        selections = (select(resample(sample, ~test), settings) for test in tests)
        designs = tuple(design_with_splines(sample, covariates, knots) for covariates in selections)

    scores, predictions = [], []
    for test, own in zip(tests, designs, strict=True):
        part = (
            _held_out_score(sample, own, test, settings) if with_score else Propensity(np.zeros(test.sum()))
        )
        model = OutcomeModel(own, sample.treated, settings, ~test, test)
        predictions.append(model.predictions(sample.outcome, horizons))
        tuning = {**part.tuning, **model.tuning, "cross-fitting folds": len(tests)}
        scores.append(Propensity(np.clip(part.score, 1e-15, 1 - 1e-15), tuning=tuning))

    models = [_joined(parts, folds) for parts in zip(*predictions, strict=True)]
    propensity = pooled(scores, folds)
    return Nuisance(
        _recalibrated(propensity, sample.treated) if with_score else propensity, models, folds, designs
    )


def balanced_folds(sample: Sample, settings: Analysis) -> Ints:
    """Folds that each have their share of both arms, and of each arm's events."""
    return make_folds(sample.treated + 2 * (sample.outcome.values == 1), settings.folds, settings.seed)


def logistic_scores(design: Design, treated: Bools, folds: Ints | None = None) -> Floats:
    """(n, 1 + folds) scores of a barely penalised logistic model: fitted on all, then without each fold."""
    model = PenalisedModel(design, treated.astype(float), alpha=0, folds=folds)
    return families.mean("binomial", next(model.walk([RIDGE * model.mean_factor])).linear)


def _held_out_score(sample: Sample, design: Design, test: Bools, settings: Analysis) -> Propensity:
    data = Training(design, sample.treated.astype(float), None, sample.outcome)
    return make_learner(settings.propensity, settings).fit_to(data.take(~test)).propensity(design.take(test))


def _recalibrated(propensity: Propensity, treated: Bools) -> Propensity:
    """A logistic regression of treatment on the score's log odds, which leaves a calibrated score as it is.

    An overfitted model is too sure of new patients. Their weights then multiply the errors of the outcome
    model, which adds variance that the influence function does not see.
    """
    centre, reach = logit(treated.mean()), np.log(len(treated))
    odds = np.clip(logit(propensity.score), centre - reach, centre + reach)
    fit = fit_logistic(Design.without_flags(odds[:, None], ("score",)), treated)
    tuning = {**propensity.tuning, "calibration slope": float(fit.coefficients[0])}
    return replace(propensity, score=fit.fitted, tuning=tuning)


def _joined(parts: Sequence[Predictions], folds: Ints) -> Predictions:
    """The predictions for each fold, put back in the order of the patients."""
    places = np.argsort(np.argsort(folds, kind="stable"))
    response = np.concatenate([part.response for part in parts])[places]
    expected = np.hstack([part.expected for part in parts])[:, places]
    return replace(parts[0], response=response, expected=expected)
