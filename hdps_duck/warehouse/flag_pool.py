"""The flags of every candidate of one sample, held in memory for its resamples."""

from collections.abc import Iterable
from copy import copy
from typing import Self

import numpy as np
import pandas as pd
from scipy.sparse import csc_array

from hdps_duck.sample import Candidates
from hdps_duck.study.selection import SelectionSettings
from hdps_duck.warehouse import ranking

_ANY_SETTINGS = ()
_DESCRIPTION = ["dimension", "code", "level", "min_count", "label", "chapter"]


class FlagPool:
    """One matrix for each set of the settings that decide which covariates exist, fetched on first use."""

    def __init__(self, patients: int) -> None:
        self.patients = patients
        self._source: Candidates | None = None
        self._matrices: dict[tuple, tuple[pd.DataFrame, csc_array]] = {}
        self._columns: dict[ranking.Covariate, np.ndarray] = {}

    @classmethod
    def of(cls, covariates: pd.DataFrame, flags: csc_array) -> Self:
        """A pool that holds these covariates whatever the settings."""
        pool = cls(flags.shape[0])
        pool._add(_ANY_SETTINGS, covariates, flags)
        return pool

    def reading(self, source: Candidates | None) -> Self:
        """A view of this pool that fetches what it lacks from `source`."""
        view = copy(self)
        view._source = source
        return view

    def detached(self, analyses: Iterable[SelectionSettings]) -> Self:
        """A view that holds the candidates of these analyses, and no connection."""
        for settings in analyses:
            self.candidates(settings)
        return self.reading(None)

    def candidates(self, settings: SelectionSettings) -> tuple[pd.DataFrame, csc_array]:
        """The covariates in byte order, and their flags as float64, ready for products."""
        key = (
            _ANY_SETTINGS
            if _ANY_SETTINGS in self._matrices
            else (*ranking.candidate_settings(settings).items(),)
        )
        if key not in self._matrices:
            if self._source is None:
                raise LookupError(f"The sample was detached without an analysis that has {dict(key)}.")
            covariates = self._source.ranking(settings)
            self._add(key, covariates, self._source.flags(covariates))
        return self._matrices[key]

    def flags(self, covariates: pd.DataFrame) -> csc_array:
        """The boolean matrix of some covariates, over every row of the pool."""
        wanted = ranking.identities(covariates)
        if self._source is not None and not all(covariate in self._columns for covariate in wanted):
            return self._source.flags(covariates)
        return ranking.stack_flags([self._columns[covariate] for covariate in wanted], self.patients)

    def _add(self, key: tuple, covariates: pd.DataFrame, flags: csc_array) -> None:
        identities = ranking.identities(covariates)
        order = sorted(range(len(identities)), key=identities.__getitem__)
        matrix = csc_array(flags)[:, order].astype(float)
        matrix.eliminate_zeros()
        described = covariates.reindex(columns=_DESCRIPTION).take(order).reset_index(drop=True)
        self._matrices[key] = described, matrix
        columns = np.split(matrix.indices, matrix.indptr[1:-1])
        self._columns.update(zip(sorted(identities), columns, strict=False))
