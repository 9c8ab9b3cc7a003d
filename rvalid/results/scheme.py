"""How some predictions came about. The verbs ask a scheme questions, and never look at its name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from rvalid.arrays import Ints
from rvalid.errors import RvalidError
from rvalid.models.base.fold_results import Want
from rvalid.splits.folds import Splits
from rvalid.splits.spatial import SpatialFolds
from rvalid.splits.units import Structure
from rvalid.text import Numerals, counted, named


@dataclass(frozen=True, eq=False, kw_only=True)
class Scheme:
    """Folds that each train afresh. A scheme that says more is a subclass, in the file of its public function.

    `structure` has the strata, groups and times that the folds respect, and `columns` the name of the column behind
    each of those, or None where its values were given. `random` says that the seed decided the folds.
    """

    fold_name: ClassVar[str] = "fold"
    training_set: ClassVar[str] = "each training set"
    trains: ClassVar[bool] = True
    """Whether the models are fitted here, and not given as fits."""
    in_sample: ClassVar[bool] = False
    """Whether the rows that are scored trained the fit that predicts them."""
    scores_one_fit: ClassVar[bool] = False
    """Whether one fit is scored on rows that trained nothing, so that its errors are independent."""
    folds_train_on_each_other: ClassVar[bool] = False
    """Whether each fold trains on all the rows that it does not test, and each repeat tests every row once."""
    goes_forward_in_time: ClassVar[bool] = False
    corrects_optimism: ClassVar[bool] = False
    """True for the bootstrap."""
    has_trees: ClassVar[bool] = False
    """Whether the predictions are a forest's out-of-bag ones, so that its trees stand in for folds."""

    caveat: ClassVar[str] = "as given"
    """What follows the name of an interval for several folds, if the models cannot be fitted again."""

    description: str
    want: Want = "test"
    random: bool = False
    folds_may_be_blocks: bool = False
    """Whether the user gave the folds, so that the rows of one may share a place or a batch."""
    seed: int = 0
    structure: Structure = Structure(0)  # noqa: RUF009
    columns: Mapping[str, str | None] = field(default_factory=dict)

    @property
    def spatial_folds(self) -> SpatialFolds | None:
        """The map behind the folds, if there is one."""
        return None

    def respected(self) -> list[str]:
        """The strata, the groups and the time, for a printed result."""
        return [f"{role} {'as given' if name is None else repr(name)}" for role, name in self.columns.items()]

    @property
    def pools_pairs(self) -> bool:
        """Whether the AUC ranks all the predictions together, and not only those that one fit made."""
        return self.goes_forward_in_time or self.corrects_optimism

    @property
    def saved_as(self) -> str:
        """The key in `SAVED` that a table of its predictions needs, or nothing if the columns say enough."""
        if self.corrects_optimism:
            return "bootstrap"
        return "forward" if self.goes_forward_in_time else ""

    def blocks(self, splits: Splits) -> Ints | None:
        """Each row's fold, if the rows of a fold may have more in common than chance."""
        if not self.folds_may_be_blocks or len(splits.test) != splits.n or np.bincount(splits.test).max() > 1:
            return None
        return splits.owner[np.argsort(splits.test)]

    def require_bootstrap(self, verb: str) -> None:
        if not self.corrects_optimism:
            raise RvalidError(f"{verb} needs the result of bootstrap, not of {self.description}.")

    def final_rows(self, splits: Splits) -> Ints | None:
        """The rows that the final fit may use, or None for all."""
        return None

    def pooled_folds(self, splits: Splits) -> Ints | None:
        """The folds whose predictions the verbs pool, or None for all."""
        return None

    def sizes(self, splits: Splits) -> str:
        """The rows in use, for a printed result."""
        return counted(self.structure.n, "row")

    def remarks(self, splits: Sequence[Splits]) -> list[str]:
        """Further lines for a printed result, given each model's folds."""
        return []

    def sentence(self, splits: Sequence[Splits], numerals: Numerals) -> str:
        """What a report's methods say of the scheme, given each model's folds."""
        return f"Performance was estimated by {numerals.within(self.description)}."

    def structure_sentences(self) -> list[str]:
        """What a report's methods say of the strata, the groups and the time."""
        return [
            self._respecting(role).format("the values supplied" if name is None else named(name))
            for role, name in self.columns.items()
        ]

    def _respecting(self, role: str) -> str:
        return {
            "strata": "The split was stratified by {}.",
            "groups": "Groups, defined by {}, were never divided between training and testing.",
            "time": "Rows were ordered in time by {}, and every test row was later than the rows that trained for it.",
        }[role]


class CrossValidation(Scheme):
    """Folds that partition the rows."""

    folds_train_on_each_other = True


class ForwardInTime(Scheme):
    """Folds that each train on earlier rows than they test."""

    goes_forward_in_time = True


class InSample(Scheme):
    """A fit's predictions for its own rows."""

    in_sample = True


class OwnTrees(Scheme):
    """A fitted forest's predictions for its own rows, each from the trees that never drew it."""

    fold_name = "tree"
    has_trees = True


OWN_TREES = OwnTrees(description="a fit")


class SavedForward(Scheme):
    """A saved table of folds that went forward in time."""

    pools_pairs = True
    saved_as = "forward"


class SavedBootstrap(Scheme):
    """A saved table of a bootstrap's out-of-bag predictions, from which no optimism can be had."""

    pools_pairs = True
    saved_as = "bootstrap"
    caveat = "out of bag, as given"


IN_SAMPLE = InSample(description="a fit")
SUPPLIED = Scheme(description="a table of predictions")
"""Predictions that came as a table or as vectors, with no record of how they were made."""
SAVED = {each.saved_as: each(description=SUPPLIED.description) for each in (SavedForward, SavedBootstrap)}
