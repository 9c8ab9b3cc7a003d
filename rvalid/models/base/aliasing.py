"""Aliased columns, which are combinations of earlier ones: a fit keeps the others, and gives these NaN."""

from collections.abc import Sequence

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError
from rvalid.formula.design import Design
from rvalid.formula.values.columns import Table
from rvalid.models.base.notes import Note
from rvalid.numerics.linalg import triangle
from rvalid.text import counted, quoted

_SAME = 1e-6  # The relative gap at which R's predict calls a row non-estimable.


def fit_notes(names: Sequence[str], kept: Ints, status: str = "converged") -> list[Note]:
    """The notes of a fit that dropped columns or did not converge."""
    aliased = tuple(np.delete(np.array(names, object), kept))
    notes = [Note("aliased", aliased)] if aliased else []
    return notes if status == "converged" else [*notes, Note(status)]


def with_aliased(values: Floats, kept: Ints, size: int) -> Floats:
    """From a value for each column that was kept to one for each column."""
    every = np.full(size, np.nan)
    every[kept] = values
    return every


def check_estimable(design: Design, kept: Ints, training: Table, weights: Floats | None, table: Table) -> None:
    """Refuse new rows in which the aliased columns are not the combinations of the others that they were."""
    if len(kept) < len(design.names):
        old, new = (design.columns(design.variables(rows), rows.n) for rows in (training, table))
        check_same_relation(design.names, kept, old, weights, new)


def check_same_relation(names: Sequence[str], kept: Ints, old: Floats, weights: Floats | None, new: Floats) -> None:
    """The same, from the columns of the old rows and of the new."""
    rank = len(kept)
    order = np.append(kept, np.delete(np.arange(len(names)), kept))
    old, new = old[order], new[order][:, np.isfinite(new).all(axis=0)]
    upper = triangle(old, weights)[:rank]
    relation = np.linalg.solve(upper[:, :rank], upper[:, rank:]).T
    size = np.abs(old[rank:]).max(axis=1, keepdims=True) + np.abs(relation) @ np.abs(new[:rank])
    differs = np.abs(new[rank:] - relation @ new[:rank]) > _SAME * size
    if differs.any():
        needed = [names[j] for j in order[rank:][differs.any(axis=1)]]
        raise RvalidError(
            f"The fit cannot predict {counted(int(differs.any(axis=0).sum()), 'new row')}: that needs the coefficient "
            f"of {quoted(needed, 4)}, which is aliased, as for a combination of levels that was never seen. Leave out "
            "those rows, or that term."
        )
