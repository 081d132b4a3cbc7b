"""The super learner (van der Laan, Polley and Hubbard 2007), over learners and over values of k."""

from collections import Counter

import numpy as np
from scipy.optimize import minimize

from hdps_duck.errors import NotEstimable
from hdps_duck.fit import Propensity
from hdps_duck.formats import listed
from hdps_duck.methods.learners.learner import Learner, Training, make_learner
from hdps_duck.numerics.arrays import Floats
from hdps_duck.numerics.design import Design
from hdps_duck.numerics.penalised import families
from hdps_duck.study.analysis import learner_name


class SuperLearner(Learner):
    """The convex combination of out-of-fold predictions that has the least deviance."""

    reads = ("learners", "learner_k")
    serves_as = ("propensity", "outcome_model")
    is_flexible = True

    def phrase(self) -> str:
        members = (make_learner(choice, self.settings).phrase() for choice in self.settings.learners)
        offered = listed([*(f"the top {k:,}" for k in self.settings.learner_k), "all"])
        return f"a super learner over {listed(members)}, each with {offered} of the selected covariates"

    def out_of_fold(self, data: Training) -> Propensity:
        """The members' own out-of-fold predictions, combined. Only their few weights see every patient."""
        self.fit_to(data)
        return Propensity(self.out_of_fold_, tuning=self.tuning_, used=self.used_)

    def _fit(self, data: Training) -> None:
        predictions, reason = {}, NotEstimable()
        library = self._library(data.design.flags.shape[1])
        for name, (learner, k) in library.items():
            try:
                predictions[name] = learner.out_of_fold(
                    data.with_design(data.design.with_flags(np.arange(k)))
                ).score
            except NotEstimable as error:
                reason = error
        if not predictions:
            raise NotEstimable(f"no learner of the super learner could be fitted: {reason}")
        columns = np.column_stack(list(predictions.values()))
        weights = dict(zip(predictions, self._best_mix(data, columns), strict=True))
        self.out_of_fold_ = columns @ np.array(list(weights.values()))
        self.tuning_ |= {f"weight: {name}": weights.get(name, np.nan) for name in library}
        self.tuning_ |= {
            f"deviance: {name}": self._deviance(data, each) for name, each in predictions.items()
        }
        self.tuning_["deviance: super_learner"] = self._deviance(data, self.out_of_fold_)
        self._members = [(weight, *library[name]) for name, weight in weights.items() if weight]
        self.used_ = np.arange(data.design.flags.shape[1]) < max(k for *_, k in self._members)
        self._pending: Training | None = data  # the fits on everybody are needed only for new patients

    def _predict(self, design: Design) -> Floats:
        if data := self._pending:
            for _, learner, k in self._members:
                learner.fit_to(data.with_design(data.design.with_flags(np.arange(k))))
            self._pending = None
        parts = [weight * each.predict(design.with_flags(np.arange(k))) for weight, each, k in self._members]
        return np.sum(parts, axis=0)

    def _library(self, flags: int) -> dict[str, tuple[Learner, int]]:
        """Each member and the number of flags that it is offered, by its label in the `tuning` table."""
        library, seen = {}, Counter[str]()
        for choice in self.settings.learners:
            seen[name := learner_name(choice)] += 1
            name += f" {seen[name]}" if seen[name] > 1 else ""
            for k in sorted({*(k for k in self.settings.learner_k if k < flags), flags}):
                label = f"{name}, k = {k}" if k < flags else f"{name}, all selected"
                library[label] = make_learner(choice, self.settings, self.family), k
        return library

    def _deviance(self, data: Training, predicted: Floats) -> float:
        deviance = families.held_out_deviance(self.family, data.y, families.link(self.family, predicted))
        return float(np.average(deviance, weights=data.weights))

    def _best_mix(self, data: Training, columns: Floats) -> Floats:
        """The weights of the (n, members) predictions, which are not negative and add up to 1."""
        count = columns.shape[1]
        start = np.full(count, 1 / count)
        scale = self._deviance(data, columns @ start) or 1.0
        weights = minimize(
            lambda weights: self._deviance(data, columns @ weights) / scale,
            start,
            method="SLSQP",
            bounds=[(0, 1)] * count,
            constraints={"type": "eq", "fun": lambda weights: weights.sum() - 1},
            options={"ftol": 1e-10, "maxiter": 300},
        ).x
        weights[weights < 1e-4] = 0
        return weights / weights.sum()
