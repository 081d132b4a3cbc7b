"""From fitted models to effects with their intervals."""

from dataclasses import dataclass, replace

import numpy as np

from hdps_duck.arrays import Bools, Floats, Ints
from hdps_duck.effects.contrasts import Mean, contrast
from hdps_duck.effects.doubly_robust import heterogeneity
from hdps_duck.effects.doubly_robust.aipw import aipw
from hdps_duck.effects.doubly_robust.censoring import exits
from hdps_duck.effects.doubly_robust.records import Predictions
from hdps_duck.effects.doubly_robust.tmle import target
from hdps_duck.effects.intervals import is_ratio
from hdps_duck.effects.population import Population
from hdps_duck.effects.records import Effect, Heterogeneity
from hdps_duck.errors import NotEstimable
from hdps_duck.sample import Outcome
from hdps_duck.scores.tilting import score_bound
from hdps_duck.study.analysis import Analysis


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
            Population.of(outcome, treated, None).refuse_empty_cells(wanted.measure)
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
