"""The steps of one analysis, to be called one at a time."""

import weakref
from collections.abc import Collection
from contextlib import AbstractContextManager, ExitStack
from dataclasses import asdict
from functools import cached_property
from typing import Any

import pandas as pd

from hdps_duck.api import workspace
from hdps_duck.covariates.selection import rank, select
from hdps_duck.errors import InputError
from hdps_duck.fit import Adjustment, Propensity
from hdps_duck.methods.effects import estimate
from hdps_duck.methods.method import for_follow_up
from hdps_duck.methods.propensity import score_sample
from hdps_duck.pipeline.analysis import NO_COVARIATES, analyse, with_bootstrap
from hdps_duck.pipeline.study import Run
from hdps_duck.registry import METHODS
from hdps_duck.sample import Sample
from hdps_duck.study.analysis import AdjustmentSettings, Analysis, PropensitySettings, SelectionSettings
from hdps_duck.study.loading import StudyLike, load_study
from hdps_duck.study.study import PRIMARY
from hdps_duck.topics.covariates.tables import wide_matrix
from hdps_duck.warehouse.build import build
from hdps_duck.warehouse.samples import Warehouse

# The keywords that each step reads.
_SELECTION = {*SelectionSettings.model_fields, "penalty_folds", "seed", "shared_score"} - {"max_correlation"}
_PROPENSITY = {*PropensitySettings.model_fields, "max_correlation", "shared_score"}
_ADJUSTMENT = {*AdjustmentSettings.model_fields, "balance_on", "seed"} - {"horizons", "bootstrap"}
_ESTIMATE = {"horizons", "bootstrap"}


class Steps(AbstractContextManager["Steps"]):
    """One comparison and outcome. Each step follows the study's `analysis`, changed by its keywords."""

    def __init__(self, warehouse: Warehouse, sample: Sample, opened: ExitStack) -> None:
        self.study, self.sample, self._warehouse = warehouse.study, sample, warehouse
        self._close = weakref.finalize(self, opened.close)

    def close(self) -> None:
        """Remove the working data. Leaving `with`, dropping this object or ending Python does so too."""
        self._close()

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        sample = self.sample
        return f"<Steps of {sample.target} against {sample.comparator}: {sample.outcome.name}>"

    def table(self, model: str) -> pd.DataFrame:
        """Steps 1 to 4: the rows of a SQL model, such as `hdps_histogram`."""
        self._refuse_if_closed()
        return self._warehouse.table(model)

    def rank(self, **changes: Any) -> pd.DataFrame:
        """Step 4: every candidate, in rank order."""
        return rank(self.sample, self._settings(changes, _SELECTION))

    def select(self, **changes: Any) -> pd.DataFrame:
        """Step 5: the selected rows of the ranking. Any other rows of it serve the later steps as well."""
        return select(self.sample, self._settings(changes, _SELECTION))

    def matrix(self, covariates: pd.DataFrame) -> pd.DataFrame:
        """The wide matrix of some rows of the ranking."""
        self._refuse_if_closed()
        return wide_matrix(self.sample, covariates).to_pandas()

    def propensity(self, covariates: pd.DataFrame = NO_COVARIATES, **changes: Any) -> Propensity:
        """Step 6: the score, from the predefined covariates and the given ones."""
        return score_sample(self.sample, covariates, self._settings(changes, _PROPENSITY))

    def adjust(self, propensity: Propensity, **changes: Any) -> Adjustment:
        """Step 7: weights, matched sets or strata."""
        settings = self._settings(changes, _ADJUSTMENT)
        if settings.balance_on != "propensity":
            raise InputError(f"balance_on: {settings.balance_on} needs the risk score. Call `analyse`.")
        adjustment = METHODS[settings.adjustment].adjust_by_model(propensity, self.sample, settings)
        return for_follow_up(adjustment, self.sample, settings)

    def estimate(self, adjustment: Adjustment | None = None, **changes: Any) -> pd.DataFrame:
        """Step 7: a row for each measure of effect. Without an adjustment, the crude one."""
        # If the study's own method needs more than weights, a keyword may name one that does not.
        is_enough = METHODS[self.study.analysis.adjustment].estimates_from_adjustment
        settings = self._settings(changes, _ESTIMATE if is_enough else _ESTIMATE | {"adjustment"})
        if adjustment is not None and not METHODS[settings.adjustment].estimates_from_adjustment:
            raise InputError(f"adjustment: {settings.adjustment} needs more than weights. Call `analyse`.")
        if settings.bootstrap:
            raise InputError("bootstrap: it repeats earlier steps. Call `analyse`, or give bootstrap=None.")
        effects = estimate(
            self.sample.outcome, self.sample.treated, adjustment, settings, self.sample.cluster
        )
        return pd.DataFrame(map(asdict, effects))

    def analyse(self, **changes: Any) -> pd.DataFrame:
        """Steps 5 to 7 at once, as a doubly robust estimator, a risk score or a bootstrap needs them."""
        settings = self._settings(changes, Analysis.model_fields)
        sample = self.sample if settings.balance_on == "propensity" else self._with_risk_score
        return pd.DataFrame(map(asdict, with_bootstrap(sample, analyse(sample, PRIMARY, settings)).effects))

    @cached_property
    def _with_risk_score(self) -> Sample:
        return Run(self._warehouse).sample(self.sample.target, self.sample.outcome.name)

    def _settings(self, changes: dict[str, Any], read: Collection[str]) -> Analysis:
        """The study's analysis with some changes, validated as those of a sensitivity analysis are."""
        self._refuse_if_closed()
        for key in changes:
            if key in Analysis.model_fields and key not in read:
                raise InputError(f"{key}: this step does not read it. It takes {', '.join(sorted(read))}.")
        analyses = self.study.sensitivity | {"step": changes}
        return load_study(self.study.as_given() | {"sensitivity": analyses}).sensitivity["step"]

    def _refuse_if_closed(self) -> None:
        if not self._close.alive:
            raise InputError("These steps are closed. Call `steps` without `with` to keep them open.")


def steps(study: StudyLike, target: str | None = None, outcome: str | None = None) -> Steps:
    """Build a study's SQL models and open one comparison and outcome, which need naming if there are more."""
    study = load_study(study)
    with ExitStack() as stack:
        stack.enter_context(workspace(study, None))
        warehouse = stack.enter_context(build(study, None))
        chosen = (
            _one("target", target, list(warehouse.targets)),
            _one("outcome", outcome, list(study.outcomes) if outcome else study.outcomes_of_interest),
        )
        return Steps(warehouse, warehouse.sample(*chosen), stack.pop_all())


def _one(what: str, name: str | None, known: list[str]) -> str:
    """The target or outcome that was named, or else the only one that there is."""
    if name is None and len(known) == 1:
        return known[0]
    if name is None or str(name) not in known:
        raise InputError(f"{what}: {name!r} does not name one of {', '.join(known)}.")
    return str(name)
