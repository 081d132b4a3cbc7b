"""The candidate covariates of one sample, read from the built models."""

import numpy as np
import pandas as pd
from scipy.sparse import csc_array

from hdps_duck.covariates.ranking_table import SELECTION_MODELS, identities, sql_settings, with_top_k
from hdps_duck.errors import InputError
from hdps_duck.numerics.arrays import Floats, Ints
from hdps_duck.progress import stage
from hdps_duck.study.analysis import SelectionSettings
from hdps_duck.warehouse.comparison import Comparison, Flag
from hdps_duck.warehouse.runner import Runner

_TAIL = ("hdps_sample_histogram", *SELECTION_MODELS)


class WarehouseCandidates:
    """The `Candidates` protocol. `rows` are those of the comparison that are at risk of the outcome."""

    def __init__(self, runner: Runner, comparison: Comparison, sample_key: int, rows: Ints) -> None:
        self._runner = runner
        self._comparison = comparison
        self._sample_key = sample_key
        self._rows = rows
        self._rankings: dict[tuple, pd.DataFrame] = {}
        self._code_keys: dict[tuple[str, str], int] = {}

    def ranking(self, settings: SelectionSettings) -> pd.DataFrame:
        analysis = sql_settings(settings)
        key = tuple(analysis.values())
        if key not in self._rankings:
            with stage("Ranking covariates"):
                ranks = self._runner.query("ranking", _TAIL, analysis=analysis, sample_key=self._sample_key)
            codes = zip(ranks["dimension"].to_pylist(), ranks["code"].to_pylist(), strict=True)
            self._code_keys.update(zip(codes, ranks["code_key"].to_pylist(), strict=True))
            self._rankings[key] = ranks.to_pandas()
        return with_top_k(self._rankings[key], settings)

    def flags(self, covariates: pd.DataFrame) -> csc_array:
        flags = self._comparison.flags(self._flags_of(covariates))
        return flags if len(self._rows) == flags.shape[0] else flags[self._rows].sorted_indices()

    def totals(self, covariates: pd.DataFrame, weights: Floats) -> Floats:
        weights = np.asarray(weights, float)
        if not (len(covariates) and weights.size and np.isfinite(weights).all()):
            return self.flags(covariates).T @ weights
        totals = self._comparison.totals(
            self._flags_of(covariates), self._rows, weights.reshape(len(weights), -1)
        )
        return totals.reshape(len(covariates), *weights.shape[1:])

    def counts(self) -> tuple[pd.DataFrame, csc_array]:
        """Every code, and the (n, codes) matrix of its counts."""
        codes = self._runner.query("table", model="hdps_codes").sort_by("code_key").to_pandas()
        return codes, self._comparison.counts(len(codes))[self._rows].tocsc()

    def refuse_own(self, models: tuple[str, ...]) -> None:
        """Stop work in memory that would redo one of these models, and so pass over the user's version."""
        for model in self._runner.own.keys() & set(models):
            raise InputError(
                f"models.{model}: resamples, subgroups, folds and plasmode redo that step in memory, "
                "where your file cannot run. Remove those settings, or the replacement."
            )

    def _flags_of(self, covariates: pd.DataFrame) -> list[Flag]:
        wanted = identities(covariates)
        if any((dimension, code) not in self._code_keys for dimension, code, _ in wanted):
            codes = self._runner.query("table", model="hdps_codes").to_pylist()
            self._code_keys.update({(row["dimension"], row["code"]): row["code_key"] for row in codes})
        return [
            (self._code_keys.get((dimension, code), 0), min_count) for dimension, code, min_count in wanted
        ]
