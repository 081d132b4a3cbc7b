"""Weights packed for summing in an engine, and their sums unpacked."""

import numpy as np
import pyarrow as pa

from hdps_duck.numerics.arrays import Bools, Floats, Ints

_BITS = 62


class PackedWeights:
    """(n, m) weights as integers, whose sums are exact in any order.

    Balance asks for each arm's sums, so most columns are zero in one arm. The arms' other columns share
    places in the table, which halves the work.
    """

    def __init__(self, weights: Floats, treated: Bools) -> None:
        self._weights = weights
        self._arms = (~treated, treated)
        self._exponents = np.frexp(np.abs(weights).sum(axis=0))[1]
        is_used = weights != 0
        self._columns = [np.flatnonzero(is_used[arm].any(axis=0)) for arm in self._arms]
        self.names = [f"weight_{place}" for place in range(max(map(len, self._columns)))]

    def table(self, entry_keys: Ints) -> pa.Table:
        """entry_key, treated, and weight_0 onwards."""
        packed = np.zeros((len(self.names), len(entry_keys)), np.int64)
        for arm, columns in zip(self._arms, self._columns, strict=True):
            for place, column in enumerate(columns):
                scaled = np.ldexp(self._weights[:, column], _BITS - self._exponents[column])
                np.copyto(packed[place], np.rint(scaled), casting="unsafe", where=arm)
        named = dict(zip(self.names, packed, strict=True))
        return pa.table({"entry_key": entry_keys, "treated": self._arms[1].astype(np.int32)} | named)

    def unpack(self, sums: pa.Table, covariates: int) -> Floats:
        """The (covariates, m) totals, from sums by `place` and `treated`."""
        totals = np.zeros((covariates, self._weights.shape[1]), np.int64)
        for treated, columns in enumerate(self._columns):
            of_arm = sums.filter(sums["treated"].to_numpy() == treated)
            for place, column in enumerate(columns):
                totals[of_arm["place"].to_numpy(), column] += of_arm[self.names[place]].to_numpy()
        return np.ldexp(totals, self._exponents - _BITS)
