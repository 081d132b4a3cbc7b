"""The steps of one analysis, to be called one at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

import pandas as pd

from hdps_duck.api import workspace
from hdps_duck.effects.adjust import adjust
from hdps_duck.effects.estimate import estimate
from hdps_duck.effects.records import Adjustment
from hdps_duck.errors import InputError
from hdps_duck.pipeline.analysis import NO_COVARIATES, analyse, score
from hdps_duck.pipeline.patients import wide_matrix
from hdps_duck.sample import Sample
from hdps_duck.scores.records import Propensity
from hdps_duck.scores.selection import rank, select
from hdps_duck.study.adjustment import DOUBLY_ROBUST
from hdps_duck.study.analysis import Analysis
from hdps_duck.study.loading import StudyLike, load_study
from hdps_duck.study.study import PRIMARY, Study
from hdps_duck.warehouse.build import Warehouse, build


class Steps:
    """One comparison and outcome. Each step follows the study's `analysis`, changed by its keywords."""

    def __init__(self, study: Study, warehouse: Warehouse, sample: Sample) -> None:
        self.study, self.sample, self._warehouse = study, sample, warehouse

    def table(self, model: str) -> pd.DataFrame:
        """Steps 1 to 4: the rows of a SQL model, such as `hdps_histogram`."""
        return self._warehouse.table(model)

    def rank(self, **changes: Any) -> pd.DataFrame:
        """Step 4: every candidate, in rank order."""
        return rank(self.sample, self._settings(changes))

    def select(self, **changes: Any) -> pd.DataFrame:
        """Step 5: the selected rows of the ranking. Any other rows of it serve the later steps as well."""
        return select(self.sample, self._settings(changes))

    def matrix(self, covariates: pd.DataFrame) -> pd.DataFrame:
        """The wide matrix of some rows of the ranking."""
        return wide_matrix(self.sample, covariates).to_pandas()

    def propensity(self, covariates: pd.DataFrame = NO_COVARIATES, **changes: Any) -> Propensity:
        """Step 6: the score, from the predefined covariates and the given ones."""
        return score(self.sample, covariates, self._settings(changes))

    def adjust(self, propensity: Propensity, **changes: Any) -> Adjustment:
        """Step 7: weights, matched sets or strata."""
        return adjust(propensity.score, self.sample.treated, self._settings(changes))

    def estimate(self, adjustment: Adjustment | None = None, **changes: Any) -> pd.DataFrame:
        """Step 7: a row for each measure of effect. Without an adjustment, the crude one."""
        settings = self._settings(changes)
        if adjustment is not None and settings.adjustment in DOUBLY_ROBUST:
            raise InputError(f"adjustment: {settings.adjustment} needs more than weights. Call `analyse`.")
        effects = estimate(self.sample.outcome, self.sample.treated, adjustment, settings)
        return pd.DataFrame(map(asdict, effects))

    def analyse(self, **changes: Any) -> pd.DataFrame:
        """Steps 5 to 7 at once, as a doubly robust estimator needs them."""
        return pd.DataFrame(map(asdict, analyse(self.sample, PRIMARY, self._settings(changes)).effects))

    def _settings(self, changes: dict[str, Any]) -> Analysis:
        given = self.study.as_given()
        return load_study(given | {"sensitivity": {"step": changes}}).sensitivity["step"]


@contextmanager
def steps(study: StudyLike, target: str | None = None, outcome: str | None = None) -> Iterator[Steps]:
    """Build a study's SQL models and open one comparison and outcome, which need naming if there are more."""
    study = load_study(study)
    with workspace(study, None) as (_, work), build(study, work, keep=False) as warehouse:
        chosen = (
            _one("target", target, list(warehouse.targets)),
            _one("outcome", outcome, list(study.outcomes) if outcome else study.outcomes_of_interest),
        )
        yield Steps(study, warehouse, warehouse.sample(*chosen))


def _one(what: str, name: str | None, known: list[str]) -> str:
    if name is None and len(known) == 1:
        return known[0]
    if name is None or str(name) not in known:
        raise InputError(f"{what}: {name!r} does not name one of {', '.join(known)}.")
    return str(name)
