"""The values of `ranking`: the orders in which candidates are selected. To add one, register a `Ranking`.

The SQL models rank by three formulas, each of which looks at one candidate at a time. A ranking that looks at
the candidates together starts from the Bross table, and reorders it by an importance.
"""

from collections.abc import Callable
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from hdps_duck.covariates.selection import build_design
from hdps_duck.numerics.arrays import Floats, digest
from hdps_duck.numerics.design import Design
from hdps_duck.sample import Candidates, Sample
from hdps_duck.study.analysis import Analysis, SelectionSettings

# Importances are kept as long as the candidates are, since every table and every value of k asks again.
_importances: WeakKeyDictionary[Candidates, dict[tuple, Floats]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Ranking:
    """One order of the candidates."""

    text: str  # what follows "Covariates were ranked" in a methods section
    # This gives each flag of a design its importance. A flag whose importance is 0 is never selected.
    importance: Callable[[Design, Sample, Analysis], Floats] | None = None
    formula: str = "bross"  # the order in which the SQL models hand over the candidates
    is_offered_all: bool = True  # if not, only the formula's top k get an importance

    @property
    def is_formula(self) -> bool:
        """Whether the SQL models' order stands, so that k candidates are selected if there are as many."""
        return self.importance is None

    def rank(self, sample: Sample, settings: Analysis) -> pd.DataFrame:
        """Every candidate in rank order. The column `importance` is empty for those that were not offered."""
        by_formula = sample.candidates.ranking(settings)
        if self.importance is None:
            return by_formula
        offering = settings.model_copy(update={"k": "all"}) if self.is_offered_all else settings
        ranking = sample.candidates.ranking(offering).reset_index(drop=True)
        importance = np.full(len(ranking), np.nan)
        if (offered := ranking["selected"].to_numpy(bool)).any():
            known, key = _importances.setdefault(sample.candidates, {}), _key(sample, offering)
            if key not in known:
                known[key] = self.importance(build_design(sample, ranking[offered]), sample, offering)
            importance[offered] = known[key]
        return _reordered(ranking, importance, by_formula["selected"].sum())


BROSS = Ranking("by the absolute log of the Bross bias multiplier")
EXPOSURE = Ranking(
    "by the absolute log of their prevalence ratio between the arms, without reading the outcome",
    formula="exposure",
)
OUTCOME = Ranking("by the absolute log of their risk ratio with the outcome", formula="outcome")


def _reordered(ranking: pd.DataFrame, importance: Floats, k: int) -> pd.DataFrame:
    """The ranking from the most important candidate down, with up to k of them selected."""
    order = np.argsort(-np.round(np.nan_to_num(importance), 9), kind="stable")
    places = np.arange(1, len(order) + 1)
    selected = (importance[order] > 0) & (places <= k)
    reordered = ranking.take(order).assign(rank=places, selected=selected, importance=importance[order])
    return reordered.reset_index(drop=True)


def _key(sample: Sample, settings: Analysis) -> tuple:
    """What importances depend on besides the candidates. Imputation changes the predefined columns alone."""
    names = (*SelectionSettings.model_fields, "seed", "penalty_folds")
    predefined, outcome = build_design(sample, pd.DataFrame()), sample.outcome
    data = digest(predefined.predefined, sample.treated, outcome.values, outcome.time)
    return *(getattr(settings, name) for name in names), predefined.names, data
