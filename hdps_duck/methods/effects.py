"""Step 7: every measure of effect that an outcome has, under one adjustment."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hdps_duck.errors import InputError, NotEstimable
from hdps_duck.fit import Adjustment
from hdps_duck.numerics.arrays import Bools, Floats, Ints
from hdps_duck.numerics.cox import CoxFit, fit_cox
from hdps_duck.numerics.intervals import Effect, contrast, is_ratio, sandwich, wald, weighted_mean
from hdps_duck.numerics.survival import Incidence
from hdps_duck.registry import METHODS, on_first_use
from hdps_duck.sample import Outcome
from hdps_duck.study.analysis import AdjustmentSettings

MEASURES = {
    "survival": ("hazard_ratio",),
    "binary": ("risk_difference", "risk_ratio", "odds_ratio"),
    "continuous": ("mean_difference",),
}
AT_HORIZONS = ("risk_difference", "risk_ratio")
NO_CLUSTERS = "this adjustment has no clustered variance. Use `adjustment: weighting` or `fine_strata`"

_stratified_effect = on_first_use("hdps_duck.methods.strata:stratified_effect")
_regression_effect = on_first_use("hdps_duck.methods.regression:regression_effect")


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
        weighted = adjustment.strata is None and adjustment.regressors is None
        if cluster is not None and (not weighted or adjustment.matched_sets is not None):
            raise NotEstimable(NO_CLUSTERS)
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

    @property
    def dependent_groups(self) -> Ints | None:
        """The clusters or matched sets, whose members the robust variance does not take as independent."""
        return self.adjustment.matched_sets if self.cluster is None else self.cluster

    @property
    def needs_robust_variance(self) -> bool:
        """Whether weights or clusters make the model-based variance of a Cox model wrong."""
        return self.weighted or self.cluster is not None

    def robust_variance(self, influence: Floats) -> float:
        """The sandwich variance of an estimate, from each patient's (n,) influence on it."""
        if self.adjustment.whole_influence:
            influence = self.adjustment.whole_influence(influence)
        return sandwich(influence, self.dependent_groups)

    def refuse_empty_cells(self, measure: str) -> None:
        """Raise NotEstimable if an arm has too few patients, clusters or events for this measure."""
        for name, arm in self.arms.items():
            values = self.outcome.values[arm]
            if len(values) < 2:
                raise NotEstimable(f"too few patients in the {name} arm")
            if self.cluster is not None and np.ptp(self.cluster[arm]) == 0:
                raise NotEstimable(f"the {name} arm lies in one cluster, which leaves its variance unknown")
            if is_ratio(measure) and not values.any():
                raise NotEstimable(f"no events in the {name} arm")
            if measure == "odds_ratio" and values.all():
                raise NotEstimable(f"every patient in the {name} arm has the event")

    def cox(self) -> CoxFit:
        """The Cox model of treatment. A competing event censors, so the hazard ratio is cause-specific."""
        self.refuse_empty_cells("hazard_ratio")
        used = self.adjustment
        weights = used.weights if self.weighted else np.ones(len(self.treated))
        event = self.outcome.values == 1
        return fit_cox(self.time, event, self.treated, weights, used.strata, used.regressors)

    def incidences(self) -> dict[str, Incidence]:
        """The weighted risk over time in the target arm, and in the comparator."""
        self.refuse_empty_cells("risk_difference")
        followed = self.time, self.outcome.values == 1, self.outcome.competing
        return {name: Incidence(*followed, self.adjustment.weights, arm) for name, arm in self.arms.items()}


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
        return _regression_effect(measure, values, treated, used.regressors, used.weights)
    if used.strata is not None:
        return _stratified_effect(measure, values, treated, used.strata, used.weights)
    target, comparator = (weighted_mean(values, used.weights, arm) for arm in (treated, ~treated))
    return contrast(measure, target, comparator, patients.robust_variance)
