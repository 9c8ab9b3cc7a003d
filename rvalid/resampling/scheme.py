"""What a scheme of validation declares about itself, so that nothing else need know its name."""

from dataclasses import dataclass
from typing import ClassVar

from rvalid.arrays import Ints
from rvalid.models.base.fold_results import Want
from rvalid.models.base.sample import Sample
from rvalid.splits.folds import Splits
from rvalid.text import Numerals, counted


@dataclass(frozen=True, eq=False, kw_only=True)
class Scheme:
    """Folds that each train afresh. A scheme that differs from that is a subclass, in the file of its function."""

    unit: ClassVar[str] = "fold"
    draws_rows: ClassVar[bool] = False
    """Whether training rows are drawn with replacement, so that the others are out of bag."""
    trains_once: ClassVar[bool] = False
    """Whether each model has a single training set, which leaves no shortcut to speak of."""
    measures_optimism: ClassVar[bool] = False
    """Whether each fold's training rows stand to the data as the data stand to the population."""
    fits: ClassVar[bool] = True
    """Whether the models are trained at all."""

    splits: Splits
    description: str
    want: Want = "test"
    random: bool = False
    partitions: bool = False
    """Whether each fold trains on all the rows that it does not test, and each repeat tests every row once."""
    pooled_folds: int | None = None
    """How many of the first folds have their predictions pooled, where all would be too many for memory."""

    @property
    def training_set(self) -> str:
        return "the training set" if self.trains_once else "each training set"

    def splits_for(self, sample: Sample) -> Splits:
        """The splits of one model's training rows."""
        return self.splits

    def final_rows(self) -> Ints | None:
        """The rows that the final fit may use, or None for all."""
        return None

    def sizes(self, rows: int) -> str:
        """The rows in use, for a printed result."""
        return counted(rows, "row")

    def sentence(self, numerals: Numerals, tested: float) -> str:
        """What a report's methods say of it. `tested` is the share of rows that a fold tests, on average."""
        return f"Performance was estimated by {numerals.within(self.description)}."
