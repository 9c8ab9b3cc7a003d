"""What forests and learners share: scikit-learn fits them, and they draw random numbers."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.formula.values.vectors import Value
from rvalid.models.base.formula_model import FormulaModel
from rvalid.models.base.notes import Note, absent_classes
from rvalid.models.base.sample import Sample
from rvalid.models.base.traits import Traits
from rvalid.rng import resolve_seed
from rvalid.text import clip
from rvalid.threads import captured_warnings


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class EstimatorModel(FormulaModel):
    """A model that scikit-learn fits."""

    seed: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.seed is not None:
            resolve_seed(self.seed)

    @property
    def traits(self) -> Traits:
        return Traits(random=True, seed=self.seed, flexible=True, libraries=("scikit-learn",))

    def read(self, frame: pd.DataFrame) -> dict[str, Value]:
        terms = self.terms(tuple(frame.columns))
        if terms.offsets or not terms.terms:
            raise RvalidError(
                f"The formula {clip(self.formula)!r} needs predictors, and a forest or a learner takes no offset()."
            )
        return super().read(frame)

    def seed_for(self, sample: Sample) -> int:
        """Its own seed, or else the sample's, within the range that scikit-learn takes."""
        return resolve_seed(sample.seed if self.seed is None else self.seed) % 2**32

    def sample_weights(self, sample: Sample) -> Floats | None:
        return None if self.prior_weights(sample.table) is None else self.row_weights(sample)


@contextmanager
def catching_complaints(estimator: Any) -> Iterator[list[Warning]]:
    """Collect an estimator's warnings, and make its complaints about data or settings errors of the package."""
    with captured_warnings() as caught:
        try:
            yield caught
        except RvalidError:
            raise
        except (ValueError, TypeError) as error:
            raise RvalidError(f"{type(estimator).__name__} failed: {str(error).rstrip('.')}.") from error


def training_notes(sample: Sample, caught: Iterable[Warning]) -> list[Note]:
    """On the estimator's warnings, and on any class that it never saw."""
    notes = []
    if said := tuple(dict.fromkeys(str(item).strip().split("\n")[0] for item in caught)):
        notes.append(Note("estimator", said, "The estimator warned{where}: {details}."))
    if sample.response.levels:
        notes += absent_classes(sample.response, np.unique(sample.response.values).astype(np.intp))
    return notes
