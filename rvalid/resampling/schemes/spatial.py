"""Cross-validation on `spatial_folds`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rvalid.errors import RvalidError
from rvalid.resampling.given_models import Models
from rvalid.resampling.runner import Options, runner_for
from rvalid.resampling.schemes.given_folds import scheme_of
from rvalid.results.scheme import CrossValidation, Scheme
from rvalid.results.validation import Validation
from rvalid.splits.folds import Splits
from rvalid.splits.spatial import SpatialFolds
from rvalid.text import Numerals


@dataclass(frozen=True, eq=False, kw_only=True)
class Spatial(Scheme):
    """With a buffer, a fold does not train on all the other rows."""

    folds: SpatialFolds

    @property
    def spatial_folds(self) -> SpatialFolds:
        return self.folds

    def sentence(self, splits: Sequence[Splits], numerals: Numerals) -> str:
        buffer = " Rows within the buffer of a test row did not train." if self.folds.buffer else ""
        dealt = f"The blocks were dealt into folds with the seed {self.folds.seed}."
        return f"{super().sentence(splits, numerals)} {dealt}{buffer}"

    def structure_sentences(self) -> list[str]:
        return ["The blocks were the unit of the standard errors."]

    def respected(self) -> list[str]:
        return []


class SpatialWithoutBuffer(Spatial, CrossValidation):
    pass


def spatial_cv(model: Models, data: Any, folds: SpatialFolds, options: Options, **structure: Any) -> Validation:
    """The blocks are the run's groups, so that inner folds and standard errors keep them whole too."""
    if given := [name for name, value in structure.items() if value is not None]:
        raise RvalidError(f"The blocks of spatial_folds decide the split, so leave out {given[0]}=.")
    runner = runner_for(model, data, options, default_groups=lambda _, frame: _blocks(folds, frame), groups=None)
    splits = scheme_of(list(folds) if folds.buffer else folds.fold, runner)[1]
    kind = Spatial if folds.buffer else SpatialWithoutBuffer
    description = f"{len(splits)}-fold spatial cross-validation on {folds.description}"
    return runner.run(kind(description=description, folds=folds), splits)


def _blocks(folds: SpatialFolds, frame: Any) -> Any:
    shared = [(name, values) for name, values in zip(folds.names, folds.points.T, strict=True) if name in frame.columns]
    if len(frame) != len(folds.block) or not all(np.array_equal(frame[name], values) for name, values in shared):
        raise RvalidError(
            "The spatial folds were made for other rows, or for these in another order. Make them from the table "
            "that is validated."
        )
    return folds.block
