"""Step 7: every measure of effect that an outcome has, under one adjustment."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self, cast

import numpy as np

from hdps_duck.errors import InputError, NotEstimable
from hdps_duck.fit import Adjustment
from hdps_duck.numerics.arrays import Bools, Floats, Ints, crossed, sum_by
from hdps_duck.numerics.cox import CoxFit, fit_cox
from hdps_duck.numerics.intervals import (
    Effect,
    contrast,
    is_ratio,
    sandwich,
    two_way_sandwich,
    wald,
    weighted_mean,
)
from hdps_duck.numerics.survival import Incidence, Spells
from hdps_duck.registry import METHODS, on_first_use
from hdps_duck.sample import Outcome
from hdps_duck.study.analysis import AdjustmentSettings

MEASURES = {
    "survival": ("hazard_ratio",),
    "binary": ("risk_difference", "risk_ratio", "odds_ratio"),
    "continuous": ("mean_difference",),
}
AT_HORIZONS = ("risk_difference", "risk_ratio")

_stratified_effect = on_first_use("hdps_duck.methods.strata:stratified_effect")
_regression_effect = on_first_use("hdps_duck.methods.regression:regression_effect")


class Rows(NamedTuple):
    """What a model of time to event reads: a row for each patient or, under censoring weights, each spell."""

    patient: Ints | slice  # indexes an (n,) array
    period: Ints | None
    start: Floats | float
    end: Floats
    event: Bools
    competing: Bools | None
    censoring_weight: Floats | float


@dataclass(frozen=True)
class AdjustedPatients:
    """The patients whom an adjustment keeps, as every outcome model reads them."""

    outcome: Outcome
    treated: Bools
    adjustment: Adjustment  # every weight is positive
    weighted: bool  # False when crude, and when the model conditions on strata or regressors instead
    cluster: Ints | None = None  # numbered from 0

    @classmethod
    def of(
        cls, outcome: Outcome, treated: Bools, adjustment: Adjustment | None, cluster: Ints | None = None
    ) -> Self:
        """Without an adjustment, these are all the patients, unweighted."""
        if cluster is not None:
            cluster = np.unique(cluster, return_inverse=True)[1]
        if adjustment is None:
            return cls(outcome, treated, Adjustment(np.ones(len(treated))), weighted=False, cluster=cluster)
        weighted = (
            adjustment.strata is None and adjustment.regressors is None and not adjustment.is_conditional
        )
        if not (kept := adjustment.weights > 0).all():
            outcome, treated, adjustment = outcome.take(kept), treated[kept], adjustment.take(kept)
            cluster = None if cluster is None else cluster[kept]
        return cls(outcome, treated, adjustment, weighted, cluster)

    @property
    def arms(self) -> dict[str, Bools]:
        return {"target": self.treated, "comparator": ~self.treated}

    @property
    def time(self) -> Floats:
        if self.outcome.time is None:
            raise NotEstimable("the outcome has no follow-up time")
        return self.outcome.time

    @cached_property
    def rows(self) -> Rows:
        outcome, by_period = self.outcome, self.adjustment.by_period
        if by_period is None:
            return Rows(
                slice(None), None, outcome.lag, self.time, outcome.values == 1, outcome.competing, 1.0
            )
        spells = Spells.of(self.time, self.adjustment.period_ends, outcome.lag)
        patient, is_last = spells.patient, spells.is_last
        event = is_last & (outcome.values[patient] == 1)
        competing = None if outcome.competing is None else is_last & outcome.competing[patient]
        return Rows(
            patient,
            spells.period,
            spells.start,
            spells.end,
            event,
            competing,
            by_period[patient, spells.period],
        )

    @cached_property
    def row_weights(self) -> Floats:
        """The weights that define the adjusted population, for each of `rows`."""
        return self.adjustment.weights[self.rows.patient] * self.rows.censoring_weight

    def are_independent(self, arm: Bools) -> bool:
        """Whether no two rows of an arm belong to one patient, matched set or cluster."""
        groupings = [each for each in (self.adjustment.matched_sets, self.cluster) if each is not None]
        return self.adjustment.by_period is None and all(
            np.bincount(each[arm]).max() == 1 for each in groupings
        )

    @property
    def needs_robust_variance(self) -> bool:
        """Whether weights or clusters make the model-based variance of a Cox model wrong."""
        return self.weighted or self.cluster is not None or self.adjustment.by_period is not None

    def robust_variance(self, influence: Floats) -> float:
        """The sandwich variance of an estimate, from the influence of each patient, or each of `rows`."""
        if self.adjustment.by_period is not None:
            influence = sum_by(cast(Ints, self.rows.patient), influence)
        if self.adjustment.whole_influence:
            influence = self.adjustment.whole_influence(influence)
        sets, cluster = self.adjustment.matched_sets, self.cluster
        if sets is not None and cluster is not None:
            return two_way_sandwich(influence, sets, cluster)
        return sandwich(influence, cluster if sets is None else sets)

    def refuse_empty_cells(self, measure: str) -> None:
        """Raise NotEstimable if an arm has too few patients, clusters or events for this measure."""
        has_value = self.outcome.values != 0
        for name, arm in self.arms.items():
            patients, events = np.count_nonzero(arm), np.count_nonzero(arm & has_value)
            if patients < 2:
                raise NotEstimable(f"too few patients in the {name} arm")
            if self.cluster is not None and np.ptp(self.cluster[arm]) == 0:
                raise NotEstimable(f"the {name} arm lies in one cluster, which leaves its variance unknown")
            if is_ratio(measure) and not events:
                raise NotEstimable(f"no events in the {name} arm")
            if measure == "odds_ratio" and events == patients:
                raise NotEstimable(f"every patient in the {name} arm has the event")

    def cox(self) -> CoxFit:
        """The Cox model of treatment. A competing event censors, so the hazard ratio is cause-specific."""
        self.refuse_empty_cells("hazard_ratio")
        return fit_cox(*self.cox_data())

    def cox_data(self) -> tuple[Floats, Bools, Bools, Floats, Ints | None, Floats | None]:
        """The time, event, treatment, weight, stratum and regressors of each of `rows`."""
        used, rows = self.adjustment, self.rows
        weights = self.row_weights if self.weighted else np.ones(len(rows.end)) * rows.censoring_weight
        strata = crossed(used.strata, used.baselines)
        # A spell is at risk only within its period, so each period is a stratum too.
        strata = crossed(None if strata is None else strata[rows.patient], rows.period)
        regressors = None if used.regressors is None else used.regressors[rows.patient]
        return rows.end, rows.event, self.treated[rows.patient], weights, strata, regressors

    def incidences(self) -> dict[str, Incidence]:
        """The weighted risk over time in the target arm, and in the comparator."""
        self.refuse_empty_cells("risk_difference")
        rows = self.rows
        followed = rows.end, rows.event, rows.competing, self.row_weights
        return {name: Incidence(*followed, arm[rows.patient], rows.period) for name, arm in self.arms.items()}


def estimate(
    outcome: Outcome,
    treated: Bools,
    adjustment: Adjustment | None,
    settings: AdjustmentSettings,
    cluster: Ints | None = None,
) -> tuple[Effect, ...]:
    """The effects, which are crude without an adjustment. One that has no answer says why in its status."""
    if adjustment is not None and not METHODS[settings.adjustment].estimates_from_adjustment:
        raise InputError(
            f"`adjustment: {settings.adjustment}` needs the covariates as well as the weights. "
            "Run the whole analysis, or estimate with `adjustment: weighting`."
        )
    patients = AdjustedPatients.of(outcome, treated, adjustment, cluster)
    return tuple(_answer(wanted, patients) for wanted in unanswered(outcome, settings, ""))


def unanswered(outcome: Outcome, settings: AdjustmentSettings, status: str) -> tuple[Effect, ...]:
    """The effects that `estimate` returns, horizons included, each empty and with this status."""
    days = settings.horizons if outcome.kind == "survival" else []
    return (
        *(Effect(measure, status=status) for measure in MEASURES[outcome.kind]),
        *(Effect(measure, status=status, horizon_days=day) for day in days for measure in AT_HORIZONS),
    )


def _answer(wanted: Effect, patients: AdjustedPatients) -> Effect:
    try:
        if (day := wanted.horizon_days) is not None:
            return replace(_effect_at_horizon(wanted.measure, patients, day), horizon_days=day)
        if wanted.measure == "hazard_ratio":
            return _hazard_ratio(patients)
        return _untimed_effect(wanted.measure, patients)
    except NotEstimable as reason:
        return replace(wanted, status=str(reason))


def _hazard_ratio(patients: AdjustedPatients) -> Effect:
    fit, is_robust = patients.cox(), patients.needs_robust_variance
    variance = patients.robust_variance(fit.influence()) if is_robust else fit.model_variance()
    return wald("hazard_ratio", fit.log_hazard_ratio, variance)


def _effect_at_horizon(measure: str, patients: AdjustedPatients, day: float) -> Effect:
    """The difference or the ratio of the risks by the end of a day."""
    means = []
    for name, incidence in patients.incidences().items():
        if not incidence.reaches(day):
            raise NotEstimable(f"nobody in the {name} arm is followed to day {day:g}")
        if is_ratio(measure) and not incidence.risk(day):
            raise NotEstimable(f"no events in the {name} arm by day {day:g}")
        means.append(incidence.mean(day))
    return contrast(measure, means[0], means[1], patients.robust_variance)


def _untimed_effect(measure: str, patients: AdjustedPatients) -> Effect:
    """A measure of a binary or continuous outcome."""
    patients.refuse_empty_cells(measure)
    values, treated, used = patients.outcome.values, patients.treated, patients.adjustment
    if used.regressors is not None:
        return _regression_effect(measure, values, treated, used.regressors, used.weights, patients.cluster)
    if used.strata is not None:
        return _stratified_effect(measure, values, treated, used.strata, used.weights, patients.cluster)
    target, comparator = (weighted_mean(values, used.weights, arm) for arm in (treated, ~treated))
    return contrast(measure, target, comparator, patients.robust_variance)
