"""The expected outcome under each arm, from one learner with treatment as a covariate."""

from collections.abc import Sequence

import numpy as np

from hdps_duck.arrays import Bools, Floats
from hdps_duck.effects.doubly_robust.censoring import Hazard, at_horizon, exits
from hdps_duck.effects.doubly_robust.records import Predictions
from hdps_duck.errors import NotEstimable
from hdps_duck.sample import Outcome
from hdps_duck.scores.hazards import Baseline
from hdps_duck.scores.learners import make_learner
from hdps_duck.scores.learners.base import Learner
from hdps_duck.scores.outcome_lasso import Response, with_treatment
from hdps_duck.scores.penalised.families import Family
from hdps_duck.scores.records import Design
from hdps_duck.study.analysis import Analysis
from hdps_duck.study.propensity import is_flexible

COMMON = 0.2  # above this share of patients, a hazard is fitted again under the baseline of its first fit
EXITS_PER_COLUMN = 5  # with fewer, censoring or a competing event is modelled by arm alone


class OutcomeModel:
    """Fits on the `train` rows and predicts the `test` rows, which are the same without cross-fitting."""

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
        treated = self.treated[self.train]
        baseline = Baseline.of(time, ended, treated)
        if name != "outcome" and ended.sum() < max(20, EXITS_PER_COLUMN * self._training.predefined.shape[1]):
            return Hazard(baseline, np.ones((2, self.test.sum())))
        pilot, floor = self.settings.model_copy(update={"penalty_folds": 3}), ended.mean() / 1000
        twice = ended.mean() > COMMON and not is_flexible(self.settings.outcome_model)
        for settings in [pilot] * bool(twice) + [self.settings]:
            learner = self._fit(f"{name} model", settings, "poisson", *baseline.rates(time, ended, treated))
            baseline = Baseline.of(time, ended, treated, np.maximum(learner.predict(self._training), floor))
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
