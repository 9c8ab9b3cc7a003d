"""The clusters by which models group their rows, and those that a bootstrap must draw."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from rvalid.arrays import Ints
from rvalid.errors import RvalidError
from rvalid.formula.values.columns import Table
from rvalid.models.base.model import Model
from rvalid.models.base.preparation import prepare
from rvalid.text import quoted


class HasClusters(ABC):
    """A specification whose rows are not independent."""

    @abstractmethod
    def clusters(self, table: Table) -> dict[str, Ints]:
        """By the name of each grouping factor, the rows' codes, from 0 and with none unused."""


def clusters_of(model: Model, table: Table) -> dict[str, Ints]:
    """The grouping factors of every formula that a model may fit, within any wrappers."""
    clustered = [part for part in model.parts() if isinstance(part, HasClusters)]
    return {name: codes for part in clustered for name, codes in part.clusters(table).items()}


def is_nested(inner: Ints, outer: Ints) -> bool:
    """Whether each level of `inner` lies within one level of `outer`."""
    outer_of = np.empty(inner.max() + 1, outer.dtype)
    outer_of[inner] = outer
    return bool(np.array_equal(outer_of[inner], outer))


def clusters_to_draw(models: Iterable[Model], frame: pd.DataFrame) -> str | Ints | None:
    """The default `groups` of a bootstrap: the factor within which all the models' other factors are nested.

    It is the name of a column if it is one, and else a code for each row of the frame.
    """
    clustered = [model for model in models if any(isinstance(part, HasClusters) for part in model.parts())]
    if not clustered:
        return None
    prepared = prepare(clustered, frame)
    factors: dict[str, Ints] = {}
    for model, sample in zip(clustered, prepared.samples, strict=True):
        factors |= clusters_of(model, sample.table)
    name, outermost = min(factors.items(), key=lambda factor: factor[1].max())
    if crossed := [other for other, codes in factors.items() if not is_nested(codes, outermost)]:
        raise RvalidError(
            f"A bootstrap of a mixed model must draw whole clusters, but {quoted([name, *crossed])} are crossed, so no "
            "cluster is independent of the others. Say with groups= which factor to draw; the results then hold the "
            "levels of the others fixed."
        )
    if name in frame.columns:
        return name
    return _in_every_row(name, clustered, frame)


def _in_every_row(name: str, models: Iterable[Model], frame: pd.DataFrame) -> Ints:
    """A grouping factor's codes, also in rows that lack a predictor, since a model that fills gaps trains on those."""
    codes = np.full(len(frame), -1)
    for part in (replace(part, accepts_gaps=True) for model in models for part in model.parts()):
        if isinstance(part, Model):
            prepared = prepare([part], frame)
            found = clusters_of(part, prepared.samples[0].table)
            if name in found and len(prepared.rows) > np.count_nonzero(codes >= 0):
                codes[:] = -1
                codes[prepared.rows] = found[name]
    return codes
