"""A whole doubly robust analysis: both models, the weights they imply, and the effects."""

from dataclasses import dataclass, replace
from typing import get_args

import numpy as np

from hdps_duck.errors import NotEstimable
from hdps_duck.fit import Adjustment, Heterogeneity, Propensity
from hdps_duck.methods.doubly_robust import heterogeneity
from hdps_duck.methods.doubly_robust.ctmle import collaborative_scores, logistic_scores
from hdps_duck.methods.doubly_robust.nuisance import Reselect, fit_nuisance
from hdps_duck.methods.doubly_robust.outcome_model import EDGE, Predictions, exits, out_of_reach
from hdps_duck.methods.effects import AdjustedPatients, unanswered
from hdps_duck.methods.learners.collaborative_choice import fluctuate
from hdps_duck.methods.learners.learner import POOLS
from hdps_duck.methods.learners.outcome_lasso import Response
from hdps_duck.methods.method import adjust
from hdps_duck.methods.weighting import arm_weights, own_arm, score_bound
from hdps_duck.numerics.arrays import Bools, Floats, Ints
from hdps_duck.numerics.design import Design
from hdps_duck.numerics.intervals import Effect, Mean, contrast, is_ratio
from hdps_duck.numerics.logistic import logit
from hdps_duck.numerics.penalised import families
from hdps_duck.sample import Outcome
from hdps_duck.study.analysis import Analysis, OutcomeAware


@dataclass(frozen=True)
class DoublyRobustFit:
    propensity: Propensity
    adjustment: Adjustment
    effects: tuple[Effect, ...]
    heterogeneity: Heterogeneity | None


def estimate_doubly_robust(
    design: Design, treated: Bools, outcome: Outcome, settings: Analysis, reselect: Reselect
) -> DoublyRobustFit:
    heterogeneity.require_library(settings.adjustment)
    AdjustedPatients.of(outcome, treated, None).refuse_empty_cells("risk_difference")
    refusals = _refusals(outcome, treated, settings)
    horizons = [day for day in settings.horizons if day not in refusals]
    with POOLS.limit(limits=1):
        nuisance = fit_nuisance(design, treated, outcome, horizons, settings, reselect)
        propensity, models = nuisance.propensity, nuisance.models
        targets = [propensity.score] if settings.adjustment == "tmle" else []
        if settings.adjustment == "ctmle":
            chosen, targets = collaborative_scores(design, treated, outcome, models[-1], settings)
            propensity = replace(chosen, tuning={**chosen.tuning, **propensity.tuning})
        if settings.adjustment in heterogeneity.LEARNERS:
            models = [
                heterogeneity.with_conditional_effects(each, nuisance, treated, settings) for each in models
            ]
        wider = _score_for_variance(design, treated, propensity, settings)

    adjustment = adjust(propensity.score, treated, settings)
    estimator = Estimator(
        propensity.score, wider, targets, treated, outcome, settings, adjustment.weights > 0
    )
    by_horizon = {model.horizon: model for model in models}
    effects = tuple(
        replace(wanted, status=refusals[wanted.horizon_days])
        if wanted.horizon_days in refusals
        else estimator.effect(wanted, by_horizon[wanted.horizon_days], estimator.kept)
        for wanted in unanswered(outcome, settings, "")
    )
    if settings.estimand != "overlap":  # whose weights are at most 1
        propensity = replace(propensity, tuning={**propensity.tuning, "score bound": estimator.bound})
    return DoublyRobustFit(propensity, adjustment, effects, estimator.by_quartile(models[-1], nuisance.folds))


def _score_for_variance(design: Design, treated: Bools, propensity: Propensity, settings: Analysis) -> Floats:
    """An outcome-aware score's own influence function misses the error of what it leaves out.

    So the variance is taken under a score on all the covariates, or as many as the smaller arm can bear.
    """
    if settings.adjustment != "ctmle" and settings.propensity not in get_args(OutcomeAware):
        return propensity.score
    flags = np.arange(design.flags.shape[1]) < min(min(treated.sum(), (~treated).sum()) // 5, 1000)
    flags |= False if propensity.used is None else propensity.used
    return logistic_scores(design.with_flags(flags), treated)[:, 0]


def _refusals(outcome: Outcome, treated: Bools, settings: Analysis) -> dict[float | None, str]:
    """Why a censored outcome has no estimate at some horizons, nor a hazard ratio, whose horizon is None."""
    if outcome.kind != "survival":
        return {}
    no_ratio = f"{settings.adjustment} gives risks at `horizons`, not a hazard ratio"
    if not settings.horizons:
        raise NotEstimable(f"{no_ratio}. Set one, such as `horizons: 365`")
    refusals = {day: reason for day in settings.horizons if (reason := out_of_reach(outcome, treated, day))}
    if len(refusals) == len(settings.horizons):
        raise NotEstimable(refusals[settings.horizons[0]])
    return {None: no_ratio} | refusals


@dataclass(frozen=True)
class Estimator:
    """Everything but the outcome model, which differs by horizon."""

    score: Floats
    wider: Floats  # the score whose influence function gives the variance
    targets: list[Floats]  # the scores on which the outcome model is targeted first, in turn
    treated: Bools
    outcome: Outcome
    settings: Analysis
    kept: Bools  # not trimmed

    @property
    def bound(self) -> float:
        return score_bound(self.settings, int(self.kept.sum()))

    def effect(self, wanted: Effect, model: Predictions, rows: Bools) -> Effect:
        """One measure among some patients. A targeted model needs no augmentation, so AIPW gives its mean."""
        treated, outcome, model = self.treated[rows], self.outcome.take(rows), model.take(rows)
        if model.horizon is not None:
            outcome = replace(outcome, values=exits(outcome, model.horizon)[1]["outcome"].astype(float))
        try:
            AdjustedPatients.of(outcome, treated, None).refuse_empty_cells(wanted.measure)
            for score in self.targets:
                model = target(model, score[rows], treated, self.settings.estimand, self.bound)
            means, spreads = (
                aipw(model, score[rows], treated, self.settings.estimand, self.bound)
                for score in (self.score, self.wider)
            )
            comparator, exposed = (Mean(m.value, s.influence) for m, s in zip(means, spreads, strict=True))
            if is_ratio(wanted.measure) and not (0 < comparator.value < 1 and 0 < exposed.value < 1):
                raise NotEstimable("an arm's estimated risk is outside 0 to 1. Use `adjustment: tmle`")
            return replace(contrast(wanted.measure, exposed, comparator), horizon_days=model.horizon)
        except NotEstimable as reason:
            return replace(wanted, status=str(reason))

    def by_quartile(self, model: Predictions, folds: Ints | None) -> Heterogeneity | None:
        if self.settings.adjustment not in heterogeneity.LEARNERS or folds is None:
            return None
        predicted = model.expected[1] - model.expected[0]
        groups = np.where(self.kept, heterogeneity.quartiles(predicted, folds), -1)
        wanted = Effect("risk_difference" if model.is_risk else "mean_difference", horizon_days=model.horizon)
        effects = (self.effect(wanted, model, groups == group) for group in range(heterogeneity.GROUPS))
        return Heterogeneity(predicted, groups, tuple(effects))


def aipw(model: Predictions, score: Floats, treated: Bools, estimand: str, bound: float) -> list[Mean]:
    """The comparator's mean, then the target's.

    For the overlap population their difference is the partialling-out estimate of double machine learning.
    """
    population = {"ate": np.ones(len(score)), "att": treated * 1.0, "overlap": (treated - score) ** 2}[
        estimand
    ]
    weights = arm_weights(score, estimand, bound) * [~treated, treated]
    terms = (population * model.expected + weights * (model.response - model.expected)) / population.sum()
    return [Mean(float(arm.sum()), arm - arm.sum() * population / population.sum()) for arm in terms]


def target(model: Predictions, score: Floats, treated: Bools, estimand: str, bound: float) -> Predictions:
    """A logistic fluctuation in each arm, on the weights. A continuous outcome is first scaled to 0 to 1."""
    low, width = (0.0, 1.0) if model.is_risk else (model.response.min(), np.ptp(model.response) or 1.0)
    response = Response("binomial", (model.response - low) / width, np.ones(len(score)))
    linear, clever = logit((model.expected - low) / width, EDGE), arm_weights(score, estimand, bound)
    everybody = np.ones(len(score), bool)
    slopes = fluctuate(response, own_arm(linear, treated), own_arm(clever, treated), treated, everybody)
    return replace(model, expected=low + width * families.mean("binomial", linear + slopes[:, None] * clever))
