"""The sparse matrix Z of the random effects, and the factor Λ(θ) of their covariance.

The effects are b = Λu, where u is spherical. They run by grouping factor, then by level, then by column.
Rows that share their level of every factor form a cell. They touch the same few effects, so Z'WZ is a sum of one small
block for each cell, and Λ is one small matrix that serves every cell.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError

MAX_ENTRIES = 25_000_000
"""The most numbers in Z, and in the cells' blocks."""


class FactorBlock(NamedTuple):
    """A grouping factor: each row's level, and the columns (rows × effects) of each of its terms."""

    codes: Ints
    n_levels: int
    terms: Sequence[Floats]

    @property
    def width(self) -> int:
        return sum(columns.shape[1] for columns in self.terms)


def combinations(codes: Sequence[Ints]) -> tuple[Ints, Ints]:
    """Number the combinations of codes that occur, with the first code slowest. Also returns a row that has each."""
    combined = (np.cumsum(np.bincount(codes[0]) > 0) - 1)[codes[0]]
    for more in codes[1:]:
        combined = np.unique(combined * (int(more.max()) + 1) + more, return_inverse=True)[1]
    examples = np.empty(combined.max() + 1, int)
    examples[combined] = np.arange(len(combined))
    return combined, examples


def consecutive(sizes: Sequence[int]) -> list[slice]:
    """Slices of these sizes, end to end."""
    return [slice(int(end) - size, int(end)) for size, end in zip(sizes, np.cumsum(sizes), strict=True)]


class RandomEffects:
    """Z for some rows. The first block should have the most effects, because it is the cheapest to solve for."""

    def __init__(self, blocks: Sequence[FactorBlock]) -> None:
        from scipy.sparse import csr_array

        self.blocks = blocks
        self.width = sum(block.width for block in blocks)
        cells, examples = combinations([block.codes for block in blocks])
        n = len(cells)
        _check_size(n, len(examples), self.width)
        self.values = np.hstack([columns for block in blocks for columns in block.terms])
        self.block_columns = consecutive([block.width for block in blocks])
        self.block_effects = consecutive([block.n_levels * block.width for block in blocks])
        self.term_columns = consecutive([columns.shape[1] for block in blocks for columns in block.terms])
        self.size = self.block_effects[-1].stop

        self.cell_effects = np.hstack(
            [
                effects.start + block.codes[examples, None] * block.width + np.arange(block.width)
                for block, effects in zip(blocks, self.block_effects, strict=True)
            ]
        )
        starts = np.arange(n + 1) * self.width
        self.z = csr_array((self.values.ravel(), self.cell_effects[cells].ravel(), starts), shape=(n, self.size))
        self.z_transposed = self.z.T
        own_columns = cells[:, None] * self.width + np.arange(self.width)
        self._by_cell = csr_array((self.values.ravel(), own_columns.ravel(), starts), shape=(n, self.cell_effects.size))
        self._by_cell_transposed = self._by_cell.T

        self._free = np.zeros((self.width, self.width), bool)
        for columns in self.term_columns:
            self._free[columns, columns] = np.tri(columns.stop - columns.start, dtype=bool)

    def factor(self, theta: Floats) -> Floats:
        """Λ for one cell: a lower triangle for each term."""
        factor = np.zeros((self.width, self.width))
        factor[self._free] = theta
        return factor

    def parameters(self, factor: Floats) -> Floats:
        """The entries of Λ, or of a gradient in Λ, that make up θ."""
        return factor[self._free]

    def multiply(self, factor: Floats, effects: Floats) -> Floats:
        """Apply a cell's factor to every level of a vector of effects, or of each column of a matrix of them."""
        parts = [
            (factor[columns, columns] @ levels).reshape(-1)
            for columns, levels in zip(self.block_columns, self.by_level(effects), strict=True)
        ]
        return np.concatenate(parts).reshape(effects.shape)

    def factor_gradient(self, left: Floats, right: Floats) -> Floats:
        """The gradient of trace(left' Λ right) in a cell's Λ."""
        gradient = np.zeros((self.width, self.width))
        for columns, a, b in zip(self.block_columns, self.by_level(left), self.by_level(right), strict=True):
            gradient[columns, columns] = (a @ b.swapaxes(1, 2)).sum(axis=0)
        return gradient

    def by_level(self, effects: Floats) -> list[Floats]:
        """For each block, its part of the effects as levels × columns × vectors."""
        return [
            effects[part].reshape(block.n_levels, block.width, effects.size // self.size)
            for block, part in zip(self.blocks, self.block_effects, strict=True)
        ]

    def cell_products(self, weights: Floats) -> Floats:
        """Each cell's block of Z'WZ."""
        products: Floats = self._by_cell_transposed @ (self.values * weights[:, None])
        return products.reshape(-1, self.width, self.width)

    def assemble(self, cell_blocks: Floats) -> Any:
        """The sparse matrix that is the sum of a block for each cell."""
        from scipy.sparse import csr_array

        rows, columns = np.broadcast_arrays(self.cell_effects[:, :, None], self.cell_effects[:, None, :])
        return csr_array((cell_blocks.ravel(), (rows.ravel(), columns.ravel())), shape=(self.size, self.size))

    def row_variances(self, cell_covariances: Floats) -> Floats:
        """The variance of each row of Zb, from each cell's block of the covariance of b."""
        spread = self._by_cell @ cell_covariances.reshape(-1, self.width)
        return np.asarray(np.einsum("ij,ij->i", spread, self.values))


def _check_size(n: int, n_cells: int, width: int) -> None:
    entries = max(n * width, n_cells * width**2)
    if entries > MAX_ENTRIES:
        raise RvalidError(
            f"With {width} random effects in each of {n:,} rows, and {n_cells:,} combinations of levels, the random "
            f"design needs {entries:,} numbers; the limit is {MAX_ENTRIES:,}. Drop a random slope or use fewer rows."
        )


def times(blocks: Floats, factor: Floats) -> Floats:
    """Each block times a factor, as one matrix product."""
    return (blocks.reshape(-1, len(factor)) @ factor).reshape(blocks.shape)


def sandwich(blocks: Floats, factor: Floats) -> Floats:
    """factor' × block × factor, for each of some symmetric blocks."""
    return times(times(blocks, factor).swapaxes(1, 2), factor)


def log_det_gradient(products: Floats, factor: Floats, inverse: Floats) -> Floats:
    """The gradient of log det(Λ'Z'WZΛ + I) in a cell's Λ, from the cells' blocks of Z'WZ and of the inverse."""
    width = len(factor)
    return 2 * times(products, factor).swapaxes(1, 2).reshape(-1, width).T @ inverse.reshape(-1, width)
