"""What the folds within a training set must respect, for a model that chooses by cross-validation."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rvalid.models.base.sample import Sample
from rvalid.splits.units import Structure


def inner_structure(sample: Sample, own: Mapping[str, Any] | None = None) -> Structure:
    """The outer run's groups and time, unless the model has its `own`. Failing both, copies of a row stay together."""
    roles = {"groups": sample.groups, "time": sample.time, **(own or {})}
    has_copies = sample.source is not None and len(np.unique(sample.source)) < len(sample.source)
    if has_copies and roles["groups"] is None and roles["time"] is None:
        roles["groups"] = sample.source
    return Structure(sample.table.n, **roles)
