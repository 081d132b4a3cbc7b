"""Step 5: the orders in which candidates are ranked, which of them are selected, and their columns.

The SQL models rank by three formulas, each of which looks at one candidate at a time. A ranking that looks at
the candidates together starts from the Bross table, and reorders it by an importance.
"""

from collections.abc import Callable
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from hdps_duck.covariates.outcome_blind import shares_selection
from hdps_duck.errors import NotEstimable
from hdps_duck.numerics.arrays import Bools, Floats, digest
from hdps_duck.numerics.design import Design, encode
from hdps_duck.progress import log
from hdps_duck.registry import RANKINGS, on_first_use
from hdps_duck.remembering import remembered
from hdps_duck.sample import Candidates, Sample
from hdps_duck.study.analysis import Analysis, SelectionSettings

# Importances are kept as long as the candidates are, since every table and every value of k asks again.
_importances: WeakKeyDictionary[Candidates, dict[tuple, Floats]] = WeakKeyDictionary()

_encoded = remembered(encode)
_recounted = on_first_use("hdps_duck.covariates.in_memory:recounted")


def rank(sample: Sample, settings: Analysis) -> pd.DataFrame:
    """Every candidate in rank order, with `selected` marking those that are offered to the model.

    If the ranking's own model cannot be fitted, this is the Bross table with nothing selected.
    """
    try:
        return _ranked(sample, settings)
    except NotEstimable as reason:
        log.warning("%s selects nothing for %s: %s", settings.ranking, sample.outcome.name, reason)
        return sample.candidates.ranking(settings).assign(selected=False)


def select(sample: Sample, settings: Analysis) -> pd.DataFrame:
    """The selected rows of the ranking. Raises NotEstimable if the ranking's own model cannot be fitted."""
    ranking = _ranked(sample, settings)
    return ranking[ranking["selected"]]


@remembered
def _ranked(sample: Sample, settings: Analysis) -> pd.DataFrame:
    if sample.whole is None or not shares_selection(settings):
        return RANKINGS[settings.ranking].rank(sample, settings)
    shared = sample.whole.candidates.ranking(settings.model_copy(update={"ranking": "exposure"}))
    return _recounted(sample, shared, settings)


def refuse_empty_selection(sample: Sample, settings: Analysis) -> None:
    """Stop an analysis that asks for empirical covariates and can have none, since it would not be hdPS."""
    if not sample.has_dimensions or settings.k == 0:
        return
    ranking = sample.candidates.ranking(settings)
    if ranking.empty:
        raise NotEstimable(
            "no empirical covariate: no code is a candidate. Check each dimension's window and "
            "exclusions, or lower `min_patients`"
        )
    if not ranking["selected"].any():
        raise NotEstimable(
            "no empirical covariate: every candidate is instrument-like or has no score. Check "
            "`drop_instruments` and `zero_cell`, and that both arms have patients"
        )


def build_design(sample: Sample, covariates: pd.DataFrame) -> Design:
    """The predefined covariates, then the flags of the given rows of a ranking."""
    predefined, names = _encoded(sample.predefined)
    if covariates.empty:
        return Design.without_flags(predefined, names)
    return Design(predefined, sample.candidates.flags(covariates), names + covariate_names(covariates))


def covariate_names(covariates: pd.DataFrame) -> tuple[str, ...]:
    """Names such as `dx 250 (once)` for rows of a ranking."""
    keys = zip(covariates["dimension"], covariates["code"], covariates["level"], strict=True)
    return tuple(f"{dimension} {code} ({level})" for dimension, code, level in keys)


def refuse_leaks(design: Design, treated: Bools, limit: float) -> None:
    """Stop if an empirical covariate is so correlated with treatment that it probably is the treatment."""
    flags, share = design.flags, treated.mean()
    among_treated = [np.count_nonzero(treated[rows]) for rows in np.split(flags.indices, flags.indptr[1:-1])]
    prevalence = np.diff(flags.indptr) / len(treated)
    covariance = np.array(among_treated[: len(prevalence)]) / len(treated) - prevalence * share
    leaks = np.abs(covariance) > limit * np.sqrt(prevalence * (1 - prevalence) * share * (1 - share)) + 1e-12
    if leaks.any():
        names = ", ".join(np.array(design.names[design.predefined.shape[1] :])[leaks])
        raise NotEstimable(
            f"treatment leaks into the covariates: the correlation with treatment exceeds {limit:g} for "
            f"{names}. Add the codes to their dimension's `exclude`, or raise `max_correlation`"
        )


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
