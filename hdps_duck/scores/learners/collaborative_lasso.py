"""The collaborative-controlled lasso (Ju and others 2017)."""

from collections.abc import Iterator

import numpy as np

from hdps_duck.arrays import Floats
from hdps_duck.scores.collaboration import collaborate
from hdps_duck.scores.learners.base import LinearLearner, Training
from hdps_duck.scores.penalised import families
from hdps_duck.scores.penalised.path import cross_validate
from hdps_duck.scores.penalised.problem import Problem

SHARES = np.geomspace(1, 0.01, 10)  # of the cross-validated penalty


class CollaborativeLasso(LinearLearner):
    """Among penalties from the cross-validated one down, takes the one that best helps an outcome model."""

    def _fit(self, data: Training) -> None:
        lasso = self._outcome_lasso(data)
        offered = lasso.clear | (not self.settings.outcome_screen)
        folds = self.folds(data.y, self.settings.penalty_folds)
        problem = Problem(data.design.with_flags(offered), data.y, folds=folds)
        path, solutions = cross_validate(problem), []
        penalties = path.penalties[path.best] * SHARES

        def candidates() -> Iterator[Floats]:
            for step in problem.walk(penalties):
                solutions.append(step.solution[:, 0])
                yield families.mean("binomial", step.linear)

        best = collaborate(lasso.response, lasso.linear, data.y == 1, candidates(), folds, self.settings)[-1]
        self.tuning_ |= {"penalty": penalties[best], "cross-validated penalty": penalties[0]}
        self._keep(data.design, problem.polish(penalties[best], solutions[best]), offered)
