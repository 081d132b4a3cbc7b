"""The expected outcome under each arm, from one learner that has treatment as a covariate.

A censored outcome is first replaced by an uncensored one with the same risk at a horizon. An event is
weighted by the inverse chance of staying uncensored until then, and whoever is censored passes on the risk
that the hazard models still gave them. The result has the right mean if either the censoring model or the
other hazard models are right (Ozenne, Scheike, Staerk and Gerds 2020).
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hdps_duck.errors import NotEstimable
from hdps_duck.methods.learners.learner import Learner, is_flexible, make_learner
from hdps_duck.methods.learners.outcome_lasso import Response, with_treatment
from hdps_duck.numerics.arrays import Bools, Floats, own_arm
from hdps_duck.numerics.design import Design
from hdps_duck.numerics.penalised.families import Family
from hdps_duck.numerics.survival import BaselineHazard
from hdps_duck.sample import Outcome
from hdps_duck.study.analysis import Analysis

EDGE = 1e-6  # how near predictions may come to the ends of the outcome's range

COMMON = 0.2  # above this share of patients, a hazard is fitted again under the baseline of its first fit
EXITS_PER_COLUMN = 5  # with fewer, censoring or a competing event is modelled by arm alone

INTERVALS = 24  # the risk still to come is constant within each; times and weights are exact
LEAST_UNCENSORED = 0.02  # a patient's chance of staying uncensored counts as at least this
FEWEST_UNCENSORED = 0.05  # and below this, an arm as a whole has no estimate


@dataclass(frozen=True)
class Predictions:
    """An outcome and its model. A censored outcome has one of these for each horizon."""

    response: Floats  # (n,) the outcome or, if censored, a stand-in with the same expectation
    expected: Floats  # (2, n) its expectation in the comparator arm, and in the target arm
    is_risk: bool
    horizon: float | None = None

    def take(self, rows: Bools) -> Self:
        return replace(self, response=self.response[rows], expected=self.expected[:, rows])


@dataclass(frozen=True)
class Hazard:
    """A proportional hazards model of one way in which follow-up ends."""

    baseline: BaselineHazard
    relative: Floats  # (2, n) relative hazards in the comparator arm, and in the target arm

    def between(self, start: float, end: float) -> Floats:
        """(2, n): the hazard that accumulates between two days, in each arm."""
        arms = np.array([False, True])
        return self.relative * (self.baseline.by(end, arms) - self.baseline.by(start, arms))[:, None]


class OutcomeModel:
    """It is fitted to the `train` rows and predicts the `test` rows. Without cross-fitting, both are all."""

    def __init__(self, design: Design, treated: Bools, settings: Analysis, train: Bools, test: Bools) -> None:
        self.treated, self.train, self.test = treated, train, test
        self.settings = settings.model_copy(update={"penalty": "deviance"})
        self.tuning: dict[str, float] = {}
        self._training = with_treatment(design.take(train), treated[train])
        self._testing = design.take(test)

    def predictions(self, outcome: Outcome, horizons: Sequence[float]) -> list[Predictions]:
        if outcome.time is None:
            response = Response.of(outcome.take(self.train), self.treated[self.train])
            learner = self._fit("outcome model", self.settings, response.family, response.y, None)
            return [Predictions(outcome.values[self.test], self._by_arm(learner), outcome.kind == "binary")]
        time, kinds = exits(outcome, max(horizons))
        hazards = {
            name: self._hazard(name, time[self.train], ended[self.train]) for name, ended in kinds.items()
        }
        observed = {name: ended[self.test] for name, ended in kinds.items()}
        return [
            at_horizon(day, time[self.test], observed, self.treated[self.test], hazards) for day in horizons
        ]

    def _hazard(self, name: str, time: Floats, ended: Bools) -> Hazard:
        """The model of one way to leave. If that is common, a quick first fit improves the baseline."""
        treated = self.treated[self.train]
        baseline = BaselineHazard.of(time, ended, treated)
        if name != "outcome" and ended.sum() < max(20, EXITS_PER_COLUMN * self._training.predefined.shape[1]):
            return Hazard(baseline, np.ones((2, self.test.sum())))
        pilot, floor = self.settings.model_copy(update={"penalty_folds": 3}), ended.mean() / 1000
        twice = ended.mean() > COMMON and not is_flexible(self.settings.outcome_model)
        for settings in [pilot] * bool(twice) + [self.settings]:
            learner = self._fit(f"{name} model", settings, "poisson", *baseline.rates(time, ended, treated))
            baseline = BaselineHazard.of(
                time, ended, treated, np.maximum(learner.predict(self._training), floor)
            )
        return Hazard(baseline, np.maximum(self._by_arm(learner), floor))

    def _fit(
        self, name: str, settings: Analysis, family: Family, y: Floats, weights: Floats | None
    ) -> Learner:
        try:
            learner = make_learner(settings.outcome_model, settings, family).fit(self._training, y, weights)
        except NotEstimable as reason:
            raise NotEstimable(f"{name}: {reason}") from None
        self.tuning |= {f"{name}: {key}": value for key, value in learner.tuning_.items()}
        return learner

    def _by_arm(self, learner: Learner) -> Floats:
        arms = (np.full(self.test.sum(), arm) for arm in (False, True))
        return np.array([learner.predict(with_treatment(self._testing, arm)) for arm in arms])


def exits(outcome: Outcome, horizon: float) -> tuple[Floats, dict[str, Bools]]:
    """When follow-up ends, and whose ends by the horizon in each way. Censoring comes last on its day."""
    event = outcome.values == 1
    competing = np.zeros(len(event), bool) if outcome.competing is None else outcome.competing & ~event
    censored = ~event & ~competing
    time = np.asarray(outcome.time, dtype=np.float64)
    time = np.where(censored, np.nextafter(time, np.inf), time)
    kinds = {"outcome": event, "competing event": competing, "censoring": censored}
    return time, {name: ended & (time <= horizon) for name, ended in kinds.items()}


def out_of_reach(outcome: Outcome, treated: Bools, horizon: float) -> str | None:
    """Why a horizon has no estimate, if it has none."""
    time, kinds = exits(outcome, horizon)
    baseline = BaselineHazard.of(time, kinds["censoring"], treated)
    for name, arm in (("target", True), ("comparator", False)):
        ends = time[treated == arm]
        if ends.max() < horizon and kinds["censoring"][treated == arm][ends.argmax()]:
            return f"nobody in the {name} arm is followed to day {horizon:g}"
        if np.exp(-baseline.by(horizon, arm)) < FEWEST_UNCENSORED:
            return (
                f"under {FEWEST_UNCENSORED:.0%} of the {name} arm would stay uncensored to day {horizon:g}. "
                "Choose an earlier horizon"
            )
    return None


def at_horizon(
    horizon: float, time: Floats, ended: Mapping[str, Bools], treated: Bools, hazards: Mapping[str, Hazard]
) -> Predictions:
    """The uncensored stand-in for the outcome, and each patient's risk, found back from the horizon."""
    censoring = hazards["censoring"]
    relative, until_exit = own_arm(censoring.relative, treated), censoring.baseline.by(time, treated)

    def weight(day: float) -> Floats:
        """One over the chance of staying uncensored to the day or an earlier exit, and 0 if censored."""
        cumulative = relative * np.minimum(until_exit, censoring.baseline.by(day, treated))
        return ~(ended["censoring"] & (time <= day)) / np.maximum(np.exp(-cumulative), LEAST_UNCENSORED)

    later = weight(horizon)
    response, risk = (ended["outcome"] & (time <= horizon)) * later, np.zeros((2, len(time)))
    days = _grid(horizon, hazards["outcome"].baseline)
    for start, end in zip(days[-2::-1], days[:0:-1], strict=True):
        event, other = (hazards[name].between(start, end) for name in ("outcome", "competing event"))
        either = np.maximum(event + other, 1e-300)
        risk_after, risk = risk, -np.expm1(-either) * event / either + np.exp(-either) * risk
        earlier = weight(start)
        response += own_arm(risk + risk_after, treated) / 2 * (earlier - later)
        later = earlier
    return Predictions(response, risk, is_risk=True, horizon=horizon)


def _grid(horizon: float, baseline: BaselineHazard) -> Floats:
    """Days from before day 0 to the horizon, with about as many days of events between each two."""
    times = np.concatenate([[horizon], *baseline.times])
    return np.r_[-1, np.unique(np.quantile(times[times <= horizon], np.linspace(0, 1, INTERVALS + 1)))]
