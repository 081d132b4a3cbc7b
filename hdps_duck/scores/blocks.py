"""The products that Newton's method needs of a design, without ever holding it dense."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from hdps_duck.arrays import Floats
from hdps_duck.scores.records import Design

BLOCK_ROWS = 4096  # a dense block of this many rows stays in the processor's cache


class BlockMatrix:
    """The matrix [1, centred predefined columns, flags], in blocks of rows.

    The blocks share one array of ones, so a flag costs four bytes.
    """

    def __init__(self, design: Design) -> None:
        self.dense = design.predefined
        self.means = self.dense.mean(axis=0)
        self.first_flag = 1 + self.dense.shape[1]
        self.width = self.first_flag + design.flags.shape[1]
        self.blocks = list(_row_blocks(design.flags.tocsr()))
        self._transposed = [(rows, flags.T) for rows, flags in self.blocks]  # views, but slow to make

    def times(self, coefficients: Floats) -> Floats:
        """X b, shape (n,)."""
        slopes = coefficients[1 : self.first_flag]
        product = self.dense @ slopes + (coefficients[0] - self.means @ slopes)
        for rows, flags in self.blocks:
            product[rows] += flags @ coefficients[self.first_flag :]
        return product

    def transposed_times(self, vector: Floats) -> Floats:
        """X' v, shape (width,)."""
        total = vector.sum()
        of_flags = sum(flags @ vector[rows] for rows, flags in self._transposed)
        return np.concatenate([[total], vector @ self.dense - total * self.means, of_flags])

    def gram(self) -> Floats:
        """X' X to double precision. Single precision holds the counts of one block exactly."""
        gram, split = np.zeros((self.width, self.width)), self.first_flag
        for rows, flags in self.blocks:
            left, right = self._leading(rows), _filled(flags, np.ones(flags.shape[0], np.float32))
            gram[:split, :split] += left.T @ left
            gram[split:, :split] += flags.T @ left
            gram[split:, split:] += right.T @ right
        gram[:split, split:] = gram[split:, :split].T
        return gram

    def hessian(self, weights: Floats, whitening: Floats) -> Floats:
        """X' W X to single precision, after the leading columns are multiplied by `whitening`.

        Whitening removes the correlations, such as year with year squared, that single precision loses.
        """
        hessian, split = np.zeros((self.width, self.width)), self.first_flag
        roots = np.sqrt(np.maximum(weights, 1e-30)).astype(np.float32)  # denormal numbers are slow
        for rows, flags in self.blocks:
            left = (self._leading(rows) @ whitening).astype(np.float32) * roots[rows, None]
            right = _filled(flags, roots[rows])
            hessian[:split, :split] += left.T @ left
            hessian[split:, :split] += right.T @ left
            hessian[split:, split:] += right.T @ right
        hessian[:split, split:] = hessian[split:, :split].T
        return hessian

    def _leading(self, rows: slice) -> Floats:
        block = self.dense[rows]
        leading = np.ones((len(block), self.first_flag), order="F")
        np.subtract(block, self.means, out=leading[:, 1:])
        return leading


def _row_blocks(flags: csr_array) -> Iterator[tuple[slice, csr_array]]:
    flags.eliminate_zeros()
    starts = range(0, flags.shape[0], BLOCK_ROWS)
    pointers = [flags.indptr[start : start + BLOCK_ROWS + 1] for start in starts]
    ones = np.ones(max(pointer[-1] - pointer[0] for pointer in pointers))
    for start, pointer in zip(starts, pointers, strict=True):
        columns = flags.indices[pointer[0] : pointer[-1]]
        shape = (len(pointer) - 1, flags.shape[1])
        block = csr_array((ones[: len(columns)], columns, pointer - pointer[0]), shape=shape)
        yield slice(start, start + BLOCK_ROWS), block


def _filled(flags: csr_array, row_values: np.ndarray) -> np.ndarray:
    """The dense block in which each flag holds its row's value."""
    values = np.repeat(row_values, np.diff(flags.indptr))
    return csr_array((values, flags.indices, flags.indptr), shape=flags.shape).toarray()
