"""How strong an unmeasured confounder must be to explain an estimate, beside the measured ones.

The E-values are those of VanderWeele and Ding (2017).
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hdps_duck.fit import Fit
from hdps_duck.numerics.arrays import Bools, Floats, Ints
from hdps_duck.numerics.balance import bross_bias
from hdps_duck.numerics.design import encode
from hdps_duck.registry import on_first_use
from hdps_duck.remembering import remembered
from hdps_duck.sample import Sample, cases
from hdps_duck.tables import (
    MEASURE,
    FittedSample,
    Table,
    derived,
    figures,
    private,
)

E_VALUES = ["analysis", "measure", "horizon_days", "rare", "risk_ratio", "e_value", "e_value_ci", "status"]

RARE = 0.15  # below this risk, hazard and odds ratios stand for the risk ratio
LOG_RATIO_PER_SD = 0.91


@dataclass(frozen=True)
class RecordedEvents:
    """The target's and the comparator's adjusted share of patients with the event, and their events."""

    risks: Floats  # (2,)
    events: Floats  # (2,)

    @property
    def variance_shares(self) -> Floats:
        """How much of the variance of a log ratio comes from each arm."""
        variances = (1 - self.risks) / self.events
        return variances / variances.sum()


def recorded_events(sample: Sample, fit: Fit, day: float | None = None) -> RecordedEvents | None:
    """The events of each arm, up to a day if there is one. A continuous outcome has none."""
    outcome = sample.outcome
    if outcome.kind == "continuous":
        return None
    weights = fit.adjustment.weights if fit.adjustment else np.ones(len(sample))
    event = (outcome.values == 1) & (weights > 0)
    if day is not None and outcome.time is not None:
        event &= outcome.time <= day
    rows = np.flatnonzero(event)
    struck, totals = (
        sample.treated[rows],
        [(weights * arm).sum() for arm in (~sample.treated, sample.treated)],
    )
    risks = np.bincount(struck, weights[rows], 2) / totals
    return RecordedEvents(risks[::-1], np.bincount(struck, minlength=2)[::-1].astype(np.float64))


def e_value_table(fitted: FittedSample) -> pd.DataFrame:
    rows = [row for fit in fitted.fits for row in _e_values(fitted.sample, fit)]
    return pd.DataFrame(rows, columns=E_VALUES).astype({"horizon_days": float, "rare": "boolean"})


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
        recorded = recorded_events(sample, fit, effect.horizon_days)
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


def e_value(risk_ratio: float) -> float:
    """The risk ratio that a confounder needs with both treatment and outcome."""
    away = max(risk_ratio, 1 / risk_ratio)
    return away + math.sqrt(away * (away - 1))


def e_value_of_interval(lower: float, upper: float) -> float:
    """The E-value of the limit that is nearer to no effect, or 1 if the interval includes no effect."""
    return e_value(min(max(1.0, lower), upper))


def as_risk_ratio(measure: str, value: float, *, rare: bool = True, sd: float = 1.0) -> float:
    """The risk ratio that a ratio or a mean difference approximates. `sd` is the outcome's."""
    if measure == "mean_difference":
        return math.exp(max(-300, min(300, LOG_RATIO_PER_SD * value / sd)))
    if rare or measure == "risk_ratio":
        return value
    root = math.sqrt(min(max(value, 1e-200), 1e200))  # a limit may have overflowed
    return (
        root if measure == "odds_ratio" else math.expm1(-math.log(2) * root) / math.expm1(-math.log(2) / root)
    )


def strength_table(fitted: FittedSample) -> pd.DataFrame:
    """For each predefined covariate, the crude ratios that `covariates` holds for the empirical ones.

    A covariate whose 2x2 tables have an empty cell is left out. For masking, `smallest_cell` is the least
    count above 0 in the 2x2 tables of any level of the same column.
    """
    sample = fitted.sample
    groups = np.uint8(2) * sample.treated + cases(sample.outcome, sample.treated)
    everyone, rows = np.bincount(groups, minlength=4), []
    for levels in _levels_by_column(sample.predefined):
        tables = {}
        for name, has in levels.items():
            present = np.bincount(groups[has], minlength=4)
            tables[name] = np.array([everyone - present, present]).reshape(2, 2, 2)  # covariate, arm, outcome
        cells = np.array([table.sum(axis=axis) for table in tables.values() for axis in (1, 2)])
        for name, table in tables.items():
            by_arm, by_outcome = table.sum(axis=2), table.sum(axis=1)
            if by_arm.all() and by_outcome.all():
                pc0, pc1 = by_arm[1] / by_arm.sum(axis=0)
                without, with_it = by_outcome[:, 1] / by_outcome.sum(axis=1)
                rr_cd = with_it / without
                rows.append((name, pc1 / pc0, rr_cd, bross_bias(pc1, pc0, rr_cd), cells[cells > 0].min()))
    columns = ["covariate", "rr_ce", "rr_cd", "bias", "smallest_cell"]
    return pd.DataFrame(rows, columns=columns)


@remembered
def _levels_by_column(predefined: pd.DataFrame) -> list[dict[str, Ints]]:
    """For each column, the rows that have each of its levels."""
    return [
        {name: np.flatnonzero(has) for name, has in _levels(predefined[[column]])} for column in predefined
    ]


def _levels(column: pd.DataFrame) -> Iterator[tuple[str, Bools]]:
    """Each level of a category, or a number split at its median."""
    matrix, names = encode(column, every_level=True)
    for name, values in zip(names, matrix.T, strict=True):
        if ((values == 0) | (values == 1)).all():
            yield name, values == 1
        elif (middle := np.median(values)) < values.max():
            yield f"{name} above its median", values > middle
        else:
            yield f"{name} at its highest", values == middle


TABLES = (
    Table(
        "e_values",
        "The E-value of each estimate, and that of the limit of its interval.",
        keys=("analysis", *MEASURE),
        columns=(figures("risk_ratio", "e_value", "e_value_ci"), derived("rare", "status")),
        per_sample=e_value_table,
        per_design=e_value_table,
        derive=on_first_use("hdps_duck.disclosure.outcomes:from_estimates"),
    ),
    Table(
        "confounder_strengths",
        "How strongly each predefined covariate is tied to treatment and to the outcome.",
        keys=("covariate",),
        columns=(derived("rr_ce", "rr_cd", "bias"), private("smallest_cell")),
        per_sample=strength_table,
        report_only=True,
        derive=on_first_use("hdps_duck.disclosure.covariates:strengths"),
    ),
)
