"""What the two kinds of candidates share: the settings that the SQL reads, and the ranking's columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csc_array

from hdps_duck.registry import RANKINGS
from hdps_duck.study.analysis import SelectionSettings

# The models that read `analysis`, in order. All that come before them are the same for every analysis.
SCORE_MODELS = ("hdps_scores", "hdps_ranks")
SELECTION_MODELS = ("hdps_candidates", "hdps_recurrence", "hdps_cells", *SCORE_MODELS, "hdps_ranking")

COLUMNS = [
    *("rank", "dimension", "code", "level", "min_count", "patients"),
    *("pc1", "pc0", "rr_ce", "rr_cd", "bias", "abs_log_bias", "selected", "instrument_like"),
    *("label", "chapter", "patients_target", "patients_comparator", "events"),
]
Covariate = tuple[str, str, int]


def candidate_settings(settings: SelectionSettings) -> dict[str, Any]:
    """The settings that decide which covariates exist."""
    return {name: getattr(settings, name) for name in ("top_codes", "min_patients", "cutoffs")}


def score_settings(settings: SelectionSettings) -> dict[str, Any]:
    """The settings that order them. A ranking that SQL does not know starts from the Bross table."""
    names = ("zero_cell", "invert_rr_cd", "drop_instruments", "instrument_exposure", "instrument_outcome")
    ranking = RANKINGS[settings.ranking].formula
    return {name: getattr(settings, name) for name in names} | {"ranking": ranking, "shared_score": False}


def sql_settings(settings: SelectionSettings) -> dict[str, Any]:
    """All that a ranking's query depends on. `k` is not among them."""
    return candidate_settings(settings) | score_settings(settings)


def with_top_k(ranks: pd.DataFrame, settings: SelectionSettings) -> pd.DataFrame:
    """The ranking with `selected` set for this `k`. So a change of `k` alone needs no new query."""
    places = ranks["selection_rank"].to_numpy(float, na_value=np.nan)
    if settings.k == "auto":
        selected = places <= ranks["auto_k"].to_numpy(float)
    else:
        selected = places <= (len(ranks) if settings.k == "all" else settings.k)
    return pd.DataFrame({name: selected if name == "selected" else ranks[name].array for name in COLUMNS})


def identities(covariates: pd.DataFrame) -> list[Covariate]:
    """The (dimension, code, min_count) of each row."""
    return list(zip(*(covariates[name].tolist() for name in ("dimension", "code", "min_count")), strict=True))


def stack_flags(columns: Sequence[np.ndarray], patients: int) -> csc_array:
    """A boolean matrix from the flagged rows of each column."""
    rows = np.concatenate([np.empty(0, np.int32), *columns])
    starts = np.cumsum([0, *map(len, columns)], dtype=np.int32 if len(rows) < 2**31 else np.int64)
    return csc_array((np.ones(len(rows), bool), rows, starts), shape=(patients, len(columns)))
