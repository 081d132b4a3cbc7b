"""The tables `e_values` and `bias_analysis`."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict

import numpy as np
import pandas as pd

from hdps_duck.diagnostics.validity.e_values import RARE, as_risk_ratio, e_value, e_value_of_interval
from hdps_duck.diagnostics.validity.hidden_bias import Recorded, probabilistic, simple
from hdps_duck.errors import NotEstimable
from hdps_duck.fit import Fit
from hdps_duck.sample import Sample
from hdps_duck.study.bias import BiasScenario
from hdps_duck.study.study import Study

CORRECTED = ("hazard_ratio", "risk_ratio", "mean_difference")
E_VALUES = ["analysis", "measure", "horizon_days", "rare", "risk_ratio", "e_value", "e_value_ci", "status"]


def bias_tables(sample: Sample, fits: Sequence[Fit], study: Study) -> dict[str, pd.DataFrame]:
    e_values = pd.DataFrame([row for fit in fits for row in _e_values(sample, fit)], columns=E_VALUES)
    tables = {"e_values": e_values.astype({"horizon_days": float, "rare": "boolean"})}
    corrected = [
        {"analysis": fit.name, "scenario": name} | row
        for name, scenario in study.bias_analysis.items()
        if scenario.concerns(sample.target, sample.outcome.name)
        for fit in fits
        for row in _corrected(sample, fit, scenario)
    ]
    if corrected:
        tables["bias_analysis"] = pd.DataFrame(corrected).astype({"horizon_days": float})
    return tables


def _recorded(sample: Sample, fit: Fit, day: float | None = None) -> Recorded | None:
    """The events of each arm, up to a day if there is one. A continuous outcome has none."""
    outcome = sample.outcome
    if outcome.kind == "continuous":
        return None
    weights = fit.adjustment.weights if fit.adjustment else np.ones(len(sample))
    event = (outcome.values == 1) & (weights > 0)
    if day is not None and outcome.time is not None:
        event &= outcome.time <= day
    struck, totals = sample.treated[event], np.bincount(sample.treated, weights, 2)
    risks = np.bincount(struck, weights[event], 2) / totals
    return Recorded(risks[::-1], np.bincount(struck, minlength=2)[::-1].astype(np.float64))


def _e_values(sample: Sample, fit: Fit) -> Iterator[dict[str, object]]:
    ratios = {effect.horizon_days: effect for effect in fit.effects if effect.measure == "risk_ratio"}
    for effect in fit.effects:
        # Whatever explains a risk difference away does the same to the ratio of those risks.
        source = ratios.get(effect.horizon_days) if effect.measure == "risk_difference" else effect
        row: dict[str, object] = {
            "analysis": fit.name,
            "measure": effect.measure,
            "horizon_days": effect.horizon_days,
        }
        if effect.status != "ok" or source is None or source.status != "ok":
            yield row | {"status": effect.status if effect.status != "ok" else "there is no risk ratio"}
            continue
        recorded = _recorded(sample, fit, effect.horizon_days)
        rare = None if recorded is None else bool(recorded.risks.max() < RARE)
        sd = math.nan if recorded else float(sample.outcome.values.std(ddof=1))
        ratio, lower, upper = (
            as_risk_ratio(source.measure, value, rare=bool(rare), sd=sd)
            for value in (source.estimate, source.ci_lower, source.ci_upper)
        )
        unclear = source is not effect and effect.ci_lower <= 0 <= effect.ci_upper
        yield row | {
            "rare": rare,
            "risk_ratio": ratio,
            "e_value": e_value(ratio),
            "e_value_ci": 1.0 if unclear else e_value_of_interval(lower, upper),
            "status": "ok",
        }


def _corrected(sample: Sample, fit: Fit, scenario: BiasScenario) -> Iterator[dict[str, object]]:
    for effect in (effect for effect in fit.effects if effect.measure in CORRECTED):
        for method in ("simple", "probabilistic"):
            impossible = math.nan
            try:
                if effect.status != "ok":
                    raise NotEstimable(effect.status)
                recorded = _recorded(sample, fit, effect.horizon_days)
                if method == "simple":
                    found = simple(effect, recorded, scenario)
                else:
                    random = np.random.default_rng(fit.settings.seed)
                    found, impossible = probabilistic(effect, recorded, scenario, random)
            except NotEstimable as reason:
                found = effect.emptied(str(reason))
            yield {"method": method} | asdict(found) | {"impossible_draws": impossible}
