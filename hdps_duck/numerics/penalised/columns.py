"""The products of a design matrix that the solver needs, without ever making its flags dense as a whole."""

from copy import copy
from typing import Self

import numpy as np
from scipy.linalg.blas import ssyrk
from scipy.sparse import csc_array, csr_array, hstack

from hdps_duck.numerics.arrays import Bools, Floats, Ints
from hdps_duck.numerics.design import Design

BLOCK_CELLS = 2**21
SPARSE_COST = 400  # how many products BLAS makes in the time of one between sparse matrices


class Columns:
    """An intercept, the dense columns and the flags, in that order.

    Dense columns are held standardised and the unpenalised ones also decorrelated, which changes no fit.
    """

    def __init__(self, design: Design, unpenalised: Bools) -> None:
        given = design.predefined
        varies = np.ptp(given, axis=0) > 0
        centred = (given - given.mean(axis=0)) * varies
        self._basis = np.diag(1 / np.where(varies, centred.std(axis=0), np.inf))
        free = np.flatnonzero(unpenalised[: given.shape[1]] & varies)
        scaled = centred @ self._basis[:, free]
        self._basis[np.ix_(free, free)] @= inverse_power(scaled.T @ scaled / len(given), 0.5)
        self._centre = given.mean(axis=0)
        self.dense = np.ascontiguousarray(np.column_stack([np.ones(len(given)), centred @ self._basis]))
        self._squared = np.square(self.dense)
        self.first_flag = self.dense.shape[1]
        self._by_column = design.flags
        self._hold(design.flags)

    def with_flags(self, chosen: Ints) -> Self:
        """The dense columns, and some of the flags."""
        if len(chosen) == self.flags.shape[1]:
            return self
        fewer = copy(self)
        fewer._hold(self._by_column[:, chosen])
        return fewer

    def _hold(self, flags: csc_array) -> None:
        self.flags = csr_array(flags).astype(np.float64)
        small_and_full = np.prod(self.flags.shape) < min(BLOCK_CELLS, 8 * self.flags.nnz)
        self._flags = self.flags.toarray() if small_and_full else self.flags
        self._transposed = self._flags.T
        self.count = self.first_flag + self.flags.shape[1]

    def times(self, coefficients: Floats) -> Floats:
        """X B: (columns, fits) to (n, fits)."""
        product = self._flags @ coefficients[self.first_flag :]
        product += self.dense @ coefficients[: self.first_flag]
        return product

    def totals(self, values: Floats) -> Floats:
        """X' V: (n, fits) to (columns, fits)."""
        return np.vstack([self.dense.T @ values, self._transposed @ values])

    def squares(self, weights: Floats) -> Floats:
        """The diagonal of X' W X for each column of weights."""
        return np.vstack([self._squared.T @ weights, self._transposed @ weights])

    def spread(self, weights: Floats) -> Floats:
        """Each column's standard deviation under each column of weights that sum to 1."""
        variance = self.squares(weights) - self.totals(weights) ** 2
        return np.sqrt(np.where(variance > 1e-10, variance, 0))

    def gram(self, weights: Floats, chosen: Ints) -> Floats:
        """X' W X for some columns, given in ascending order. Flag by flag it has single precision."""
        dense, root = chosen[chosen < self.first_flag], np.sqrt(weights)[:, None]
        rooted = self.dense * root
        corner = (rooted.T @ rooted)[np.ix_(dense, dense)]
        if len(dense) == len(chosen):
            return corner
        flags = self.flags[:, chosen[chosen >= self.first_flag] - self.first_flag]
        cross = (flags.T @ (rooted * root))[:, dense]
        return np.block([[corner, cross.T], [cross, _flag_gram(flags, weights)]])

    def rooted(self, weights: Floats, chosen: Bools) -> csr_array:
        """The root of W times some columns, in single precision. Its product with itself is their `gram`."""
        dense, flags = np.split(chosen, [self.first_flag])
        part = self.flags.astype(np.float32) if flags.all() else self.flags[:, flags].astype(np.float32)
        if dense.any():
            part = csr_array(hstack([csr_array(self.dense[:, dense]), part], format="csr", dtype=np.float32))
        part.data *= np.repeat(np.sqrt(weights), np.diff(part.indptr))
        return part

    def original(self, coefficients: Floats) -> Floats:
        """Coefficients of these columns as those of an intercept and the design's own columns."""
        slopes = self._basis @ coefficients[1 : self.first_flag]
        intercept = coefficients[:1] - self._centre @ slopes
        return np.concatenate([intercept, slopes, coefficients[self.first_flag :]])


def inverse_power(matrix: Floats, power: float) -> Floats:
    """A negative power of a symmetric matrix with a diagonal near 1, leaving out collinear directions."""
    values, vectors = np.linalg.eigh(matrix)
    kept = values > 1e-11
    return (vectors[:, kept] / values[kept] ** power) @ vectors[:, kept].T


def _flag_gram(flags: csr_array, weights: Floats) -> Floats:
    rows, width = flags.shape
    flags, lengths = flags.astype(np.float32), np.diff(flags.indptr)
    flags.data *= np.repeat(np.sqrt(weights), lengths)
    if np.square(lengths, dtype=float).mean() * SPARSE_COST < width**2:
        return (flags.T @ flags).toarray().astype(np.float64)
    upper = np.zeros((width, width), dtype=np.float32, order="F")
    size = max(BLOCK_CELLS // width, 512)
    for start in range(0, rows, size):
        upper = ssyrk(1.0, flags[start : start + size].toarray().T, 1.0, upper, overwrite_c=True)
    return (upper + np.triu(upper, 1).T).astype(np.float64)
