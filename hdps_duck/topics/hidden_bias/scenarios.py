"""Simple and probabilistic bias analysis of an assumed confounder or misclassification."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace

import numpy as np
import pandas as pd

from hdps_duck.errors import NotEstimable
from hdps_duck.fit import Fit
from hdps_duck.numerics.arrays import Floats
from hdps_duck.numerics.balance import bross_bias
from hdps_duck.numerics.intervals import Effect, is_ratio, linear_scale, percentile_interval, wald
from hdps_duck.registry import on_first_use
from hdps_duck.sample import Sample
from hdps_duck.study.validity import BiasScenario, Confounder, Misclassification
from hdps_duck.tables import (
    INTERVAL,
    MEASURE,
    FittedSample,
    Table,
    derived,
    figures,
)
from hdps_duck.topics.hidden_bias.tables import RecordedEvents, recorded_events

CORRECTED = ("hazard_ratio", "risk_ratio", "mean_difference")

Pick = Callable[[Sequence[float]], Floats]  # from a parameter's distribution to (draws,) values of it
IMPOSSIBLE = "the assumed sensitivity and specificity do not fit the recorded risks"


def scenario_table(fitted: FittedSample) -> pd.DataFrame | None:
    sample = fitted.sample
    rows = [
        {"analysis": fit.name, "scenario": name} | row
        for name, scenario in fitted.study.bias_analysis.items()
        if scenario.concerns(sample.target, sample.outcome.name)
        for fit in fitted.fits
        for row in _corrected(sample, fit, scenario)
    ]
    return pd.DataFrame(rows).astype({"horizon_days": float}) if rows else None


def _corrected(sample: Sample, fit: Fit, scenario: BiasScenario) -> Iterator[dict[str, object]]:
    for effect in (effect for effect in fit.effects if effect.measure in CORRECTED):
        for method in ("simple", "probabilistic"):
            impossible = math.nan
            try:
                if effect.status != "ok":
                    raise NotEstimable(effect.status)
                recorded = recorded_events(sample, fit, effect.horizon_days)
                if method == "simple":
                    found = simple(effect, recorded, scenario)
                else:
                    random = np.random.default_rng(fit.settings.seed)
                    found, impossible = probabilistic(effect, recorded, scenario, random)
            except NotEstimable as reason:
                found = effect.emptied(str(reason))
            yield {"method": method} | asdict(found) | {"impossible_draws": impossible}


def median(points: Sequence[float]) -> Floats:
    return trapezoid_quantiles(points, np.array([0.5]))


def trapezoid_quantiles(points: Sequence[float], shares: Floats) -> Floats:
    """Quantiles of a fixed, uniform, triangular or trapezoidal distribution, given by 1 to 4 points."""
    low, high = points[0], points[-1]
    left, right = (low, high) if len(points) <= 2 else (points[1], points[-2])
    area = (high + right - left - low) / 2  # at a height of 1
    below, above = shares * area, (1 - shares) * area
    return np.select(
        [below < (left - low) / 2, above < (high - right) / 2],
        [low + np.sqrt(2 * below * (left - low)), high - np.sqrt(2 * above * (high - right))],
        (low + left) / 2 + below,
    )


def simple(effect: Effect, recorded: RecordedEvents | None, scenario: BiasScenario) -> Effect:
    """The effect corrected at each parameter's median. Its interval holds sampling error only."""
    value, variance = linear_scale(effect), effect.std_error**2
    if (errors := scenario.misclassification) and recorded:
        true, slope = _true_risks(recorded.risks[:, None], errors, median)
        if np.isnan(true).any():
            raise NotEstimable(IMPOSSIBLE)
        growth = true[:, 0] / recorded.risks
        value += np.log(growth[0] / growth[1])
        variance *= float(recorded.variance_shares @ np.square(slope[:, 0] / growth))
    if scenario.confounder:
        value -= _confounding(scenario.confounder, median)[0]
    return replace(wald(effect.measure, value, variance), horizon_days=effect.horizon_days)


def probabilistic(
    effect: Effect, recorded: RecordedEvents | None, scenario: BiasScenario, random: np.random.Generator
) -> tuple[Effect, float]:
    """The median and 95% simulation interval under both kinds of error, and the share of impossible draws."""

    def draw(points: Sequence[float]) -> Floats:
        return trapezoid_quantiles(points, random.random(scenario.draws))

    noise = random.normal(0, effect.std_error, (2, scenario.draws))
    if (errors := scenario.misclassification) and recorded:
        risks = recorded.risks[:, None]
        true, _ = _true_risks(
            risks * np.exp(noise * np.sqrt(recorded.variance_shares)[:, None]), errors, draw
        )
        values = linear_scale(effect) + np.subtract(*np.log(true / risks))
    else:
        values = linear_scale(effect) + noise[0]
    if scenario.confounder:
        values -= _confounding(scenario.confounder, draw)
    possible = values[~np.isnan(values)]
    if len(possible) < scenario.draws / 2:
        raise NotEstimable(IMPOSSIBLE)
    centre = float(np.exp(np.median(possible)) if is_ratio(effect.measure) else np.median(possible))
    return percentile_interval(replace(effect, estimate=centre), possible), 1 - len(possible) / scenario.draws


def _confounding(confounder: Confounder, pick: Pick) -> Floats:
    """The bias, on the log scale for a ratio."""
    target, comparator = pick(confounder.target), pick(confounder.comparator)
    if confounder.difference:
        return (target - comparator) * pick(confounder.difference)
    return np.log(bross_bias(target, comparator, pick(confounder.risk_ratio or [1.0])))


def _true_risks(recorded: Floats, errors: Misclassification, pick: Pick) -> tuple[Floats, Floats]:
    """(2, draws) risks, NaN where impossible, and their slopes in the recorded risks."""

    def by_arm(both: Sequence[float], comparator: Sequence[float] | None) -> Floats:
        shared = pick(both)
        return np.array([shared, shared if comparator is None else pick(comparator)])

    sensitivity = by_arm(errors.sensitivity, errors.comparator_sensitivity)
    false_positives = 1 - by_arm(errors.specificity, errors.comparator_specificity)
    slope = 1 / (sensitivity - false_positives)
    true = (recorded - false_positives) * slope
    return np.where((true > 0) & (true <= 1), true, np.nan), slope


TABLES = (
    Table(
        "bias_analysis",
        "Each estimate, corrected under each scenario of the study's bias analysis.",
        keys=("analysis", "scenario", "method", *MEASURE),
        columns=(figures("std_error", "impossible_draws"), derived(*INTERVAL, "status")),
        per_sample=scenario_table,
        derive=on_first_use("hdps_duck.disclosure.outcomes:from_estimates"),
    ),
)
