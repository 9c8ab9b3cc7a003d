"""Solving with M = Λ'Z'WZΛ + I, the precision of the spherical effects given the data.

Write M as [A B; B' C], where A belongs to the grouping factor with the most effects. A has a small block for each
level, so it is inverted at once, however many levels there are. That leaves the Schur complement S = C − B'A⁻¹B for
the other factors. S falls apart into sets of effects that no row links, such as the schools of a nested design, and
those are packed into dense panels. Crossed factors give one panel.
"""

from functools import cached_property
from typing import Any

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError
from rvalid.models.mixed.effects import RandomEffects

MAX_LINKED = 6_000
"""The most effects in one panel, which then takes 288 MB."""

_LEAST_PANEL = 64
_CHUNK = 1 << 20


class SparsityPattern:
    """Where the cells' blocks fall in A, B and C. It does not depend on θ or on the weights."""

    def __init__(self, effects: RandomEffects) -> None:
        first = effects.blocks[0]
        self.width = first.width
        self.n_first = first.n_levels * first.width
        self.first_effects = effects.cell_effects[:, : self.width]
        self.cell_levels = self.first_effects[:, 0] // self.width
        self.level_starts = np.searchsorted(self.cell_levels, np.arange(first.n_levels))
        self.has_others = len(effects.blocks) > 1
        if self.has_others:
            others = effects.cell_effects[:, self.width :] - self.n_first
            self.places, self.panel = _pack(_linked_sets(self.cell_levels, others))
            self.n_places = -(-(int(self.places.max()) + 1) // self.panel) * self.panel
            self.other_places = self.places[others]
            self.other_columns = self.other_places % self.panel

    def sum_by_level(self, blocks: Floats) -> Floats:
        """Add up the cells' blocks within each level of the first factor."""
        return np.add.reduceat(blocks, self.level_starts) if self.has_others else blocks


def _linked_sets(levels: Ints, others: Ints) -> Ints:
    """Number the other factors' effects so that those joined by some chain of cells share a number."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    n_others = int(others.max()) + 1
    size = n_others + int(levels.max()) + 1
    ends = (np.repeat(levels + n_others, others.shape[1]), others.ravel())
    links = coo_array((np.ones(others.size), ends), shape=(size, size))
    return np.asarray(connected_components(links, directed=False)[1][:n_others])


def _pack(sets: Ints) -> tuple[Ints, int]:
    """A place for each effect, in panels of one size that split no set, and that size."""
    sizes = np.bincount(sets)
    largest = int(sizes.max())
    if largest > MAX_LINKED:
        raise RvalidError(
            f"Beside the grouping factor with the most effects, the crossed factors have {largest:,} random effects; "
            f"the limit is {MAX_LINKED:,}. Drop a random slope or a factor, or merge rare levels."
        )
    panel = max(largest, _LEAST_PANEL)
    if len(sets) <= min(1.5 * panel, MAX_LINKED):
        return np.arange(len(sets)), len(sets)
    places: list[int] = []
    free = 0
    for size in sizes.tolist():
        room = panel - free % panel
        if size > room:
            free += room
        places.extend(range(free, free + size))
        free += size
    ranks = np.argsort(np.argsort(sets, kind="stable"))
    return np.array(places)[ranks], panel


class Precision:
    """M, factorised, from each cell's block of Λ'Z'WZΛ. Raises LinAlgError unless M is positive definite."""

    def __init__(self, pattern: SparsityPattern, blocks: Floats) -> None:
        self.pattern = pattern
        width = pattern.width
        first = pattern.sum_by_level(blocks[:, :width, :width]) + np.eye(width)
        self.first_inverse, self.log_det = _invert_small(first)
        if pattern.has_others:
            self.cell_links = blocks[:, :width, width:]
            self._factorise_others(blocks[:, width:, width:])

    def _factorise_others(self, cell_blocks: Floats) -> None:
        from scipy.linalg import cholesky
        from scipy.sparse import bsr_array, csr_array

        pattern = self.pattern
        n_levels = len(self.first_inverse)
        rows, columns = np.broadcast_arrays(pattern.first_effects[:, :, None], pattern.other_places[:, None, :])
        shape = (pattern.n_first, pattern.n_places)
        links = csr_array((self.cell_links.ravel(), (rows.ravel(), columns.ravel())), shape=shape)
        self.links_transposed = links.T.tocsr()
        first_inverse = bsr_array((self.first_inverse, np.arange(n_levels), np.arange(n_levels + 1)))
        self.eliminated = first_inverse.tocsr() @ links

        # The panels are stacked, so an entry of S has its place for a row and its place in the panel for a column.
        entries = pattern.other_places[:, :, None] * pattern.panel + pattern.other_columns[:, None, :]
        schur = np.bincount(entries.ravel(), cell_blocks.ravel(), pattern.n_places * pattern.panel)
        schur = schur.reshape(pattern.n_places, pattern.panel)
        parts = (self.eliminated.data, self.eliminated.indices % pattern.panel, self.eliminated.indptr)
        stacked = csr_array(parts, shape=(pattern.n_first, pattern.panel))
        for chunk in _chunks(pattern.n_places, pattern.panel):
            schur[chunk] -= (self.links_transposed[chunk] @ stacked).toarray()
        panels = schur.reshape(-1, pattern.panel, pattern.panel)
        diagonal = np.arange(pattern.panel)
        panels[:, diagonal, diagonal] += 1
        self.roots = [cholesky(panel.T, lower=True, overwrite_a=True, check_finite=False) for panel in panels]
        self.log_det += 2 * sum(float(np.log(root.diagonal()).sum()) for root in self.roots)

    def solve(self, right: Floats) -> Floats:
        """M⁻¹ times a vector or a matrix."""
        from scipy.linalg.lapack import dpotrs

        pattern = self.pattern
        matrix = right.reshape(len(right), -1)
        top = matrix[: pattern.n_first]
        first = (self.first_inverse @ top.reshape(-1, pattern.width, top.shape[1])).reshape(top.shape)
        if not pattern.has_others:
            return first.reshape(right.shape)
        others = -(self.links_transposed @ first)
        others[pattern.places] += matrix[pattern.n_first :]
        for root, part in zip(self.roots, np.split(others, len(self.roots)), strict=True):
            part[:] = dpotrs(root, part, lower=True)[0]
        return np.vstack([first - self.eliminated @ others, others[pattern.places]]).reshape(right.shape)

    @cached_property
    def cell_inverses(self) -> Floats:
        """Each cell's block of M⁻¹, which is all of it that gradients and conditional variances need."""
        pattern, width = self.pattern, self.pattern.width
        if not pattern.has_others:
            return self.first_inverse
        schur_inverse = self._invert_panels()
        size = width + pattern.other_places.shape[1]
        inverses = np.empty((len(pattern.cell_levels), size, size))
        inverses[:, width:, width:] = schur_inverse[pattern.other_places[:, :, None], pattern.other_columns[:, None, :]]

        # The corner is −A⁻¹B S⁻¹, which is dense, so it is made for a few levels at a time.
        corner = inverses[:, :width, width:]
        for levels in _chunks(len(self.first_inverse), width * pattern.panel):
            cells = slice(*np.searchsorted(pattern.cell_levels, [levels.start, levels.stop]))
            dense = self.eliminated[levels.start * width : levels.stop * width] @ schur_inverse
            rows = pattern.first_effects[cells] - levels.start * width
            corner[cells] = -dense[rows[:, :, None], pattern.other_columns[cells, None, :]]
        inverses[:, width:, :width] = corner.swapaxes(1, 2)

        through_others = pattern.sum_by_level(np.einsum("cij,ckj->cik", corner, self.cell_links))
        inverses[:, :width, :width] = (self.first_inverse - through_others @ self.first_inverse)[pattern.cell_levels]
        return inverses

    def _invert_panels(self) -> Floats:
        from scipy.linalg.lapack import dpotri

        inverses = np.empty((len(self.roots), self.pattern.panel, self.pattern.panel))
        for inverse, root in zip(inverses, self.roots, strict=True):
            inverse[:] = root.T
            dpotri(inverse.T, lower=True, overwrite_c=True)
        for i in range(self.pattern.panel):  # LAPACK fills one triangle only.
            inverses[:, i:, i] = inverses[:, i, i:]
        return inverses.reshape(-1, self.pattern.panel)


def _invert_small(blocks: Floats) -> tuple[Floats, float]:
    """The inverses of small positive definite blocks and their total log determinant, by the sweep operator.

    It works on all the blocks at once, where LAPACK would be called for each.
    """
    swept: Any = blocks.transpose(1, 2, 0).copy()
    log_det = 0.0
    for i in range(len(swept)):
        column = swept[i].copy()
        if not (column[i] > 0).all():
            raise np.linalg.LinAlgError
        log_det += float(np.log(column[i]).sum())
        scaled = column / column[i]
        swept -= column[:, None] * scaled
        swept[i] = swept[:, i] = scaled
        swept[i, i] = -1 / column[i]
    return np.negative(swept.transpose(2, 0, 1), order="C"), log_det


def _chunks(n: int, width: int) -> list[slice]:
    """Runs of rows that are small in memory when dense."""
    step = max(1, _CHUNK // width)
    return [slice(start, min(start + step, n)) for start in range(0, n, step)]
