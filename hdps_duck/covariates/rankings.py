"""Rankings that look at the candidates together. Each starts from the Bross table and reorders it."""

from collections.abc import Callable
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from hdps_duck.covariates.selection import build_design
from hdps_duck.methods.learners.outcome_aware import lasso_importance
from hdps_duck.methods.learners.trees import forest_importance
from hdps_duck.numerics.arrays import Floats
from hdps_duck.numerics.design import Design
from hdps_duck.sample import Candidates, Sample
from hdps_duck.study.analysis import Analysis, SelectionSettings

# Each gives the flags of a design an importance. One of 0 is never selected.
SELECTORS: dict[str, Callable[[Design, Sample, Analysis], Floats]] = {
    "outcome_lasso": lasso_importance,
    "bross_lasso": lasso_importance,
    "random_forest": forest_importance,
}
_known: WeakKeyDictionary[Candidates, dict[tuple, Floats]] = WeakKeyDictionary()


def rerank(sample: Sample, settings: Analysis) -> pd.DataFrame:
    """Every candidate by `importance`, which is empty for those that the selector was not offered."""
    offering = settings if settings.ranking == "bross_lasso" else settings.model_copy(update={"k": "all"})
    ranking = sample.candidates.ranking(offering).reset_index(drop=True)
    importance = np.full(len(ranking), np.nan)
    if (offered := ranking["selected"].to_numpy(bool)).any():
        importance[offered] = _importance(sample, ranking[offered], offering)
    order = np.argsort(-np.round(np.nan_to_num(importance), 9), kind="stable")
    places, limit = np.arange(1, len(order) + 1), sample.candidates.ranking(settings)["selected"].sum()
    selected = (importance[order] > 0) & (places <= limit)
    return (
        ranking.take(order)
        .assign(rank=places, selected=selected, importance=importance[order])
        .reset_index(drop=True)
    )


def _importance(sample: Sample, offered: pd.DataFrame, settings: Analysis) -> Floats:
    """Kept with the candidates, since every table and every value of k asks again."""
    key = (
        *(getattr(settings, name) for name in SelectionSettings.model_fields),
        settings.seed,
        settings.penalty_folds,
    )
    design = build_design(sample, offered.iloc[:0])
    key += (design.names, *(hash(each.tobytes()) for each in (design.predefined, sample.outcome.values)))
    known = _known.setdefault(sample.candidates, {})
    if key not in known:
        known[key] = SELECTORS[settings.ranking](build_design(sample, offered), sample, settings)
    return known[key]
