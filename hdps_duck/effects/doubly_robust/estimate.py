"""A whole doubly robust analysis: both models, the weights they imply, and the effects."""

from dataclasses import dataclass, replace

import numpy as np

from hdps_duck.arrays import Bools, Floats, Ints
from hdps_duck.effects.adjust import adjust
from hdps_duck.effects.contrasts import contrast
from hdps_duck.effects.doubly_robust import heterogeneity
from hdps_duck.effects.doubly_robust.aipw import aipw
from hdps_duck.effects.doubly_robust.censoring import exits, out_of_reach
from hdps_duck.effects.doubly_robust.ctmle import collaborative_scores
from hdps_duck.effects.doubly_robust.nuisance import fit_nuisance
from hdps_duck.effects.doubly_robust.records import Predictions, Reselect
from hdps_duck.effects.doubly_robust.tmle import target
from hdps_duck.effects.estimate import unanswered
from hdps_duck.effects.intervals import is_ratio
from hdps_duck.effects.population import Population
from hdps_duck.effects.records import Adjustment, Effect, Heterogeneity
from hdps_duck.errors import NotEstimable
from hdps_duck.sample import Outcome
from hdps_duck.scores.learners.base import POOLS
from hdps_duck.scores.records import Design, Propensity
from hdps_duck.scores.tilting import score_bound
from hdps_duck.study.analysis import Analysis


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
    Population.of(outcome, treated, None).refuse_empty_cells("risk_difference")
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

    adjustment = adjust(propensity.score, treated, settings)
    estimator = _Estimator(propensity.score, targets, treated, outcome, settings, adjustment.weights > 0)
    by_horizon = {model.horizon: model for model in models}
    effects = tuple(
        replace(wanted, status=refusals[wanted.horizon_days])
        if wanted.horizon_days in refusals
        else estimator.effect(wanted, by_horizon[wanted.horizon_days], estimator.kept)
        for wanted in unanswered(outcome, settings, "")
    )
    propensity = replace(propensity, tuning={**propensity.tuning, **estimator.bounds()})
    return DoublyRobustFit(propensity, adjustment, effects, estimator.by_quartile(models[-1], nuisance.folds))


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
class _Estimator:
    score: Floats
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
            Population.of(outcome, treated, None).refuse_empty_cells(wanted.measure)
            for score in self.targets:
                model = target(model, score[rows], treated, self.settings.estimand, self.bound)
            comparator, exposed = aipw(model, self.score[rows], treated, self.settings.estimand, self.bound)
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

    def bounds(self) -> dict[str, float]:
        if self.settings.estimand == "overlap":
            return {}  # its weights are at most 1
        score = self.score[self.kept]
        bounded = (score > 1 - self.bound) | ((score < self.bound) & (self.settings.estimand == "ate"))
        return {"score bound": self.bound, "share of scores bounded": float(bounded.mean())}
