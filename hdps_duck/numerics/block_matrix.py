"""The products that Newton's method needs of a design, without ever holding it dense."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from scipy.sparse import csc_array, csr_array
from threadpoolctl import ThreadpoolController

from hdps_duck.numerics.arrays import Floats
from hdps_duck.numerics.design import Design

BLOCK_ROWS = 4096  # a dense block of this many rows and 512 columns stays in the processor's cache


@dataclass(frozen=True)
class _Block:
    """Some consecutive rows of a design."""

    rows: slice
    dense: Floats
    flags: csr_array
    transposed: csc_array  # a view of the flags, which is kept because it is slow to make

    def filled(self, row_values: np.ndarray) -> np.ndarray:
        """The flags made dense, each holding its row's value."""
        values = np.repeat(row_values, np.diff(self.flags.indptr))
        return csr_array((values, self.flags.indices, self.flags.indptr), shape=self.flags.shape).toarray()


class BlockMatrix:
    """The matrix [1, centred predefined columns, flags], in blocks of rows.

    `each` maps a function over the blocks. Its results are added in order, so threads cannot change a sum.
    """

    def __init__(self, design: Design, each: Callable[..., Iterator[Floats]] = map) -> None:
        self.means = design.predefined.mean(axis=0)
        self.first_flag = 1 + design.predefined.shape[1]
        self.width = self.first_flag + design.flags.shape[1]
        self.cells_per_row = self.first_flag + design.flags.nnz / len(design.predefined)
        self._blocks = list(_row_blocks(design, BLOCK_ROWS * min(512 // self.width + 1, 4)))
        self._each = each if len(self._blocks) > 2 else map

    def times(self, coefficients: Floats) -> Floats:
        """X b, shape (n,)."""
        slopes, of_flags = coefficients[1 : self.first_flag], coefficients[self.first_flag :]
        constant = coefficients[0] - self.means @ slopes
        parts = self._each(
            lambda block: block.dense @ slopes + constant + block.flags @ of_flags, self._blocks
        )
        return np.concatenate(list(parts))

    def transposed_times(self, vector: Floats) -> Floats:
        """X' v, shape (width,)."""

        def of_block(block: _Block) -> Floats:
            part = vector[block.rows]
            total = part.sum()
            return np.concatenate([[total], part @ block.dense - total * self.means, block.transposed @ part])

        return self._sum(of_block)

    def gram(self) -> Floats:
        """X' X to double precision. Single precision holds the counts of one block exactly."""

        def of_block(block: _Block) -> Floats:
            left = self._leading(block)
            return _square(left, block.transposed @ left, block.filled(np.ones(len(left), np.float32)))

        return self._sum(of_block)

    def hessian(self, weights: Floats, whitening: Floats) -> Floats:
        """X' W X to single precision, after the leading columns are multiplied by `whitening`.

        Whitening removes the correlations, such as year with year squared, that single precision loses.
        """
        roots = np.sqrt(np.maximum(weights, 1e-30)).astype(np.float32)  # denormal numbers are slow

        def of_block(block: _Block) -> Floats:
            left = (self._leading(block) @ whitening).astype(np.float32) * roots[block.rows, None]
            right = block.filled(roots[block.rows])
            return _square(left, right.T @ left, right)

        return self._sum(of_block)

    def _sum(self, of_block: Callable[[_Block], Floats]) -> Floats:
        parts = self._each(of_block, self._blocks)
        return sum(parts, next(parts))

    def _leading(self, block: _Block) -> Floats:
        """The columns that come before the flags: ones, and the centred predefined columns."""
        leading = np.ones((len(block.dense), self.first_flag))
        np.subtract(block.dense, self.means, out=leading[:, 1:])
        return leading


@contextmanager
def in_blocks(design: Design) -> Iterator[BlockMatrix]:
    """The design's matrix, with its blocks shared among as many threads as BLAS may use.

    BLAS itself gets one. Its threads spin as they wait for each other, which on a busy machine made a fit
    eight times as costly.
    """
    threads = min((library["num_threads"] for library in _blas().info()), default=1)
    with one_blas_thread(), ThreadPoolExecutor(threads) as pool:
        yield BlockMatrix(design, pool.map if threads > 1 else map)


def one_blas_thread() -> AbstractContextManager[Any]:
    return _blas().limit(limits=1)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def _row_blocks(design: Design, size: int) -> Iterator[_Block]:
    """Cut a design into blocks. They share one array of ones, so that a flag costs only four bytes."""
    flags = design.flags.tocsr()
    flags.eliminate_zeros()
    starts = range(0, flags.shape[0], size)
    pointers = [flags.indptr[start : start + size + 1] for start in starts]
    ones = np.ones(max(pointer[-1] - pointer[0] for pointer in pointers))
    for start, pointer in zip(starts, pointers, strict=True):
        rows, columns = slice(start, start + size), flags.indices[pointer[0] : pointer[-1]]
        block = csr_array((len(pointer) - 1, flags.shape[1]))
        transposed = block.T
        for matrix in (block, transposed):  # SciPy's constructors would copy a small part of a large array
            matrix.data, matrix.indices, matrix.indptr = ones[: len(columns)], columns, pointer - pointer[0]
        yield _Block(rows, design.predefined[rows], block, transposed)


def _square(left: np.ndarray, cross: np.ndarray, right: np.ndarray) -> Floats:
    """[left, right]' [left, right], where `cross` is right' left."""
    split = left.shape[1]
    square = np.empty((split + right.shape[1],) * 2)
    square[:split, :split], square[split:, split:] = left.T @ left, right.T @ right
    square[split:, :split], square[:split, split:] = cross, cross.T
    return square
