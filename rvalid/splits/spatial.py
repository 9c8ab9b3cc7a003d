"""Folds of square blocks on a map, with a buffer between training and test rows (Roberts et al. 2017, Ecography 40)."""

import heapq
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rvalid.arguments import flag, number, whole
from rvalid.arrays import Floats, Ints, Mask
from rvalid.errors import RvalidError
from rvalid.formula.values.columns import to_value
from rvalid.formula.values.misreads import without_escape
from rvalid.formula.values.vectors import Factor
from rvalid.frames import Data, as_frame, column
from rvalid.rng import Stream, resolve_seed
from rvalid.text import clip, counted, quoted

_EARTH_RADIUS_KM = 6371.0088
_LONGITUDE = re.compile(r"(?i)(^|[\W_]|decimal)(lon|lng|long|longitude)s?($|[\W_\d])")
_LATITUDE = re.compile(r"(?i)(^|[\W_]|decimal)(lat|latitude)s?($|[\W_\d])")
_PROJECTED = re.compile(r"(?i)east|north|utm")
_MOST_BLOCKS_ACROSS = 2**31


@dataclass(frozen=True, eq=False, repr=False)
class SpatialFolds:
    """Made by `spatial_folds`. It iterates as (train, test) positions.

    `block` and `fold` have a number for each row, from 1, and `seed` is the one that dealt the blocks.
    """

    names: tuple[str, str]
    points: Floats
    in_degrees: bool
    size: float
    buffer: float
    seed: int
    block: Ints
    fold: Ints

    def __len__(self) -> int:
        return int(self.fold.max())

    def __iter__(self) -> Iterator[tuple[Ints, Ints]]:
        return iter(self._pairs)

    def __getitem__(self, i: int) -> tuple[Ints, Ints]:
        return self._pairs[i]

    @cached_property
    def _pairs(self) -> list[tuple[Ints, Ints]]:
        tests = (self.fold == fold for fold in range(1, len(self) + 1))
        return [(np.flatnonzero(~self._within_buffer(test)), np.flatnonzero(test)) for test in tests]

    def _within_buffer(self, test: Mask) -> Mask:
        """The test rows, and every row within the buffer of one."""
        if self.buffer == 0:
            return test
        from scipy.spatial import KDTree

        points, reach = self.points, self.buffer
        if self.in_degrees:  # A distance along the sphere is within the buffer if its chord is within the buffer's.
            points, reach = _on_unit_sphere(points), 2 * np.sin(min(reach / _EARTH_RADIUS_KM, np.pi) / 2)
        distances = KDTree(points[test]).query(points[~test], distance_upper_bound=2 * reach)[0]
        near = test.copy()
        near[~test] = distances <= reach
        return near

    @property
    def description(self) -> str:
        unit = " km" if self.in_degrees else ""
        buffer = f" and a buffer of {self.buffer:g}{unit}" if self.buffer else ""
        return f"{counted(int(self.block.max()), 'block')} of side {self.size:g}{unit}{buffer}"

    def __repr__(self) -> str:
        return f"{len(self)} spatial folds of {counted(len(self.fold), 'row')}: {self.description}, seed {self.seed}"


def spatial_folds(
    data: Data,
    coords: Sequence[str],
    k: int = 5,
    *,
    size: float,
    buffer: float = 0,
    seed: int | None = None,
    degrees: bool | None = None,
) -> SpatialFolds:
    """Folds of square blocks on a map, for ``cv(..., folds=)``. In R: ``blockCV::cv_spatial``.

    The blocks are dealt at random into folds of about equal rows, and are the unit of the standard errors.

    Parameters
    ----------
    data, k, seed
        As for `cv`.
    coords
        The names of the two coordinates, east and then north.
    size
        The side of a block. Make it longer than the distance over which the errors are alike.
    buffer
        Rows within this distance of a test row do not train.
    degrees
        True if the coordinates are longitude and latitude; `size` and `buffer` are then kilometres along the globe.
        False if they are planar. It must be given where their names or their values suggest degrees.

    Returns
    -------
    SpatialFolds
        It iterates as (train, test) positions, and has a `block` and a `fold` for each row.

    Examples
    --------
    >>> plots = {"east": [0, 1, 10, 11, 20, 21], "north": [0, 0, 0, 0, 0, 0]}
    >>> folds = spatial_folds(plots, ["east", "north"], 3, size=10, buffer=9, seed=1)
    >>> [(train.tolist(), test.tolist()) for train, test in folds]
    [([3, 4, 5], [0, 1]), ([0, 5], [2, 3]), ([0, 1, 2], [4, 5])]
    """
    k, seed = whole("k", k, 2), resolve_seed(seed)
    size, buffer = number("size", size, 0, 1e300), number("buffer", buffer, 0, 1e300)
    names = _names(coords)
    frame = as_frame(data)
    points = np.column_stack([_coordinate(frame, name) for name in names])
    if _are_degrees(names, points, degrees):
        if _LATITUDE.search(names[0]) or _LONGITUDE.search(names[1]):
            names, points = (names[1], names[0]), points[:, ::-1]
        _check_on_globe(names, points)
    block = _blocks(points, size, bool(degrees))
    if block.max() < k:
        raise RvalidError(
            f"With size={size:g} the rows lie in {counted(int(block.max()), 'block')}, too few for {k} folds. "
            f"{names[0]!r} spans {np.ptp(points[:, 0]):g} and {names[1]!r} {np.ptp(points[:, 1]):g}. Lower size or k."
        )
    folds = SpatialFolds(names, points, bool(degrees), size, buffer, seed, block, _dealt(block, k, seed))
    if empty := [i for i, (train, _) in enumerate(folds, 1) if len(train) == 0]:
        raise RvalidError(f"buffer={buffer:g} leaves fold {empty[0]} with no training rows. Lower it, or raise size.")
    return folds


def _names(coords: Any) -> tuple[str, str]:
    names = list(coords) if isinstance(coords, list | tuple | pd.Index) else []
    if len(names) != 2 or not all(isinstance(name, str) for name in names) or names[0] == names[1]:
        raise RvalidError(f"coords must name two columns, as in ['east', 'north'], not {clip(repr(coords))}.")
    return names[0], names[1]


def _coordinate(frame: pd.DataFrame, name: str) -> Floats:
    value = to_value(column(frame, name), name)
    if isinstance(value, Factor):
        raise RvalidError(without_escape(value.suspicion or f"The coordinate {name!r} must be numbers, but is text."))
    if unknown := int(np.sum(~np.isfinite(value.values))):
        raise RvalidError(f"The coordinate {name!r} is missing in {counted(unknown, 'row')}. Drop those rows.")
    return value.values


def _are_degrees(names: tuple[str, str], points: Floats, degrees: Any) -> bool:
    if degrees is not None:
        return flag("degrees", degrees)
    is_named = any(pattern.search(name) for pattern in (_LONGITUDE, _LATITUDE) for name in names)
    if is_named or (not any(map(_PROJECTED.search, names)) and _lie_like_degrees(points)):
        raise RvalidError(
            f"{quoted(names)} look like degrees, and a degree east is shorter than a degree north. Pass degrees=True, "
            "with size and buffer in kilometres. If the coordinates are planar, pass degrees=False."
        )
    return False


def _lie_like_degrees(points: Floats) -> bool:
    """Within a globe's range, and either far from the origin, where a local grid would start, or all around it."""
    low, high = points.min(axis=0), points.max(axis=0)
    reach = np.maximum(-low, high)
    if reach.max() > 180 or reach.min() > 90:
        return False
    from_origin = np.maximum(low, -high)
    return bool(np.any(from_origin > (high - low) / 2) or np.max(high - low) > 300)


def _check_on_globe(names: tuple[str, str], points: Floats) -> None:
    for name, values, limit in zip(names, points.T, (360, 90), strict=True):
        if np.abs(values).max() > limit:
            raise RvalidError(
                f"With degrees=True, coords must be longitude and then latitude, but {name!r} reaches "
                f"{values[np.argmax(np.abs(values))]:g}."
            )


def _on_unit_sphere(points: Floats) -> Floats:
    east, north = np.radians(points).T
    return np.column_stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)])


def _blocks(points: Floats, size: float, in_degrees: bool) -> Ints:
    """Each row's block, numbered from 1. On the globe, bands of latitude are cut into cells of about equal area."""
    side = np.degrees(size / _EARTH_RADIUS_KM) if in_degrees else size
    if not np.ptp(points, axis=0).max() < _MOST_BLOCKS_ACROSS * side:
        raise RvalidError(f"size must be the side of a block, in the units of the coordinates, not {size:g}.")
    cells = np.floor((points - points.min(axis=0)) / side)
    if in_degrees:
        middle = np.radians(points[:, 1].min() + (cells[:, 1] + 0.5) * side)
        around = np.maximum(np.rint(360 * np.cos(middle) / side), 1)
        cells[:, 0] = np.floor((points[:, 0] - points[:, 0].min()) % 360 / 360 * around)
    keys = cells[:, 1].astype(np.int64) * (int(cells[:, 0].max()) + 1) + cells[:, 0].astype(np.int64)
    return np.asarray(np.unique(keys, return_inverse=True)[1] + 1)


def _dealt(block: Ints, k: int, seed: int) -> Ints:
    """Each row's fold. Each block in turn goes to the fold with the fewest rows.

    Large blocks come first, so that small ones can even the folds out. Those of about one size are in a random order.
    """
    sizes = np.bincount(block)[1:]
    order = Stream(seed).sample(len(sizes))
    doublings = np.floor(np.log2(sizes[order]))
    filled = [(0, fold) for fold in range(1, k + 1)]
    fold_of_block = np.empty(len(sizes), np.intp)
    for each in order[np.argsort(-doublings, kind="stable")].tolist():
        rows, fold_of_block[each] = filled[0]
        heapq.heapreplace(filled, (rows + int(sizes[each]), int(fold_of_block[each])))
    return np.asarray(fold_of_block[block - 1])
