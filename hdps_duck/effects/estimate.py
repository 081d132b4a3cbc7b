"""Every measure of effect that an outcome has, under one adjustment."""

import numpy as np

from hdps_duck.arrays import Bools
from hdps_duck.effects.contrasts import contrast, weighted_mean
from hdps_duck.effects.cox import fit_cox
from hdps_duck.effects.intervals import is_ratio, sandwich, wald
from hdps_duck.effects.records import Adjustment, Effect
from hdps_duck.errors import NotEstimable
from hdps_duck.sample import Outcome
from hdps_duck.study.adjustment import AdjustmentSettings

MEASURES = {
    "survival": ("hazard_ratio",),
    "binary": ("risk_difference", "risk_ratio", "odds_ratio"),
    "continuous": ("mean_difference",),
}


def measures(outcome: Outcome) -> tuple[str, ...]:
    return MEASURES[outcome.kind]


def estimate(
    outcome: Outcome, treated: Bools, adjustment: Adjustment | None, settings: AdjustmentSettings
) -> tuple[Effect, ...]:
    """The effects, crude without an adjustment. One that has no answer says why, and the others stand."""
    weights = np.ones(len(treated)) if adjustment is None else adjustment.weights
    kept = weights > 0
    outcome, treated, weights = outcome.take(kept), treated[kept], weights[kept]
    effects = []
    for measure in measures(outcome):
        try:
            _refuse_empty_cells(measure, outcome, treated)
            if outcome.time is not None:
                fit = fit_cox(outcome.time, outcome.values == 1, treated, weights)
                variance = fit.model_variance() if adjustment is None else sandwich(fit.influence())
                effects.append(wald(measure, fit.log_hazard_ratio, variance))
            else:
                means = [weighted_mean(outcome.values, weights, arm) for arm in (treated, ~treated)]
                effects.append(contrast(measure, means[0], means[1]))
        except NotEstimable as reason:
            effects.append(Effect(measure, status=str(reason)))
    return tuple(effects)


def _refuse_empty_cells(measure: str, outcome: Outcome, treated: Bools) -> None:
    for name, arm in (("target", treated), ("comparator", ~treated)):
        if not arm.any():
            raise NotEstimable(f"no patients in the {name} arm")
        if is_ratio(measure) and not outcome.values[arm].any():
            raise NotEstimable(f"no events in the {name} arm")
        if measure == "odds_ratio" and outcome.values[arm].all():
            raise NotEstimable(f"every patient in the {name} arm has the event")
