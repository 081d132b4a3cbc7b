"""Rubin's rules."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hdps_duck.effects.intervals import linear_scale, wald
from hdps_duck.effects.records import Effect
from hdps_duck.errors import NotEstimable


@dataclass(frozen=True)
class Pooled:
    """Variances are on the log scale for ratios."""

    effect: Effect
    within_variance: float = float("nan")
    between_variance: float = float("nan")
    degrees_of_freedom: float = float("nan")
    missing_information: float = float("nan")  # the share of the variance that missing values cause


def pool(effects: Sequence[Effect]) -> Pooled:
    """One measure, estimated in each completed data set. All must have an answer."""
    from scipy.special import stdtrit

    if failed := [effect.status for effect in effects if effect.status != "ok"]:
        raise NotEstimable(failed[0])
    values = np.array([linear_scale(effect) for effect in effects])
    within, between = float(np.mean([effect.std_error**2 for effect in effects])), float(values.var(ddof=1))
    added = (1 + 1 / len(values)) * between
    share = added / (within + added)
    freedom = (len(values) - 1) / max(share, 1e-6) ** 2
    effect = wald(effects[0].measure, values.mean(), within + added, stdtrit(freedom, 0.975))
    return Pooled(replace(effect, horizon_days=effects[0].horizon_days), within, between, freedom, share)
