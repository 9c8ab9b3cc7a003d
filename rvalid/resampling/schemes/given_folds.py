"""The argument `folds`: a label for each row, pairs of positions, or a scikit-learn splitter."""

import copy
from collections.abc import Iterable, Iterator
from itertools import tee
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rvalid.errors import RvalidError
from rvalid.frames import PerRow, per_row
from rvalid.resampling.own_rows import labels_of_pairs
from rvalid.resampling.runner import Runner
from rvalid.results.scheme import CrossValidation, ForwardInTime, Scheme
from rvalid.splits.folds import Splits
from rvalid.splits.own_pairs import from_given_pairs, holds_pairs
from rvalid.splits.partitions import given
from rvalid.splits.structure import labels_at
from rvalid.splits.units import Structure
from rvalid.text import counted
from rvalid.threads import captured_warnings


@runtime_checkable
class Splitter(Protocol):
    """As in scikit-learn."""

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterable[Any]: ...


Folds = PerRow | Splitter | Iterable[tuple[ArrayLike, ArrayLike]]


def scheme_of(folds: Any, runner: Runner) -> tuple[Scheme, Splits]:
    frame = runner.training.frame
    used = runner.training.used
    if isinstance(folds, type):
        raise RvalidError(f"folds must be a splitter, not its class. Call it, as in {folds.__name__}(5).")
    if isinstance(folds, Splitter) and not isinstance(folds, str):
        unseeded = getattr(folds, "shuffle", True) and getattr(folds, "random_state", 0) is None
        if unseeded:
            folds = copy.copy(folds)
            folds.random_state = runner.options.seed % 2**32
        splits = _from_pairs(_split(folds, runner), runner)
        return _scheme(runner, splits, f"{counted(len(splits), 'fold')} from {type(folds).__name__}", unseeded)
    if holds_pairs(folds):
        splits = _from_pairs(folds, runner)
    elif runner.structure.time is None:
        splits = given(labels_at(frame, used, folds, "folds"), runner.structure.groups)
        runner.folds = folds
    else:
        raise RvalidError("Folds given as labels train on later rows too, so they cannot be combined with time.")
    return _scheme(runner, splits, counted(len(splits), "given fold"), False)


def _from_pairs(pairs: Iterable[Any], runner: Runner) -> Splits:
    index, used = runner.training.frame.index, runner.training.used
    if runner.own:
        pairs, again = tee(pairs)
        of_all_rows = from_given_pairs(again, index, np.arange(len(index)), Structure(len(index)))
        runner.folds = labels_of_pairs(of_all_rows, used, runner.own)
    return from_given_pairs(pairs, index, used, runner.structure)


def _scheme(runner: Runner, splits: Splits, folds: str, random: bool) -> tuple[Scheme, Splits]:
    kind = CrossValidation if splits.complementary else Scheme
    if runner.structure.time is not None:
        kind = ForwardInTime
    return kind(description=f"cross-validation on {folds}", random=random, folds_may_be_blocks=len(splits) > 1), splits


def _split(splitter: Splitter, runner: Runner) -> Iterator[Any]:
    """The splitter sees every row, since it may hold values of its own for each, such as coordinates."""
    frame = runner.training.frame
    response = runner.training.prepared.samples[0].response
    y = np.full(len(frame), pd.Series(response.values).mode()[0])
    y[runner.training.used] = response.values
    groups = None
    if "groups" in runner.given:
        groups = pd.factorize(per_row(frame, runner.given["groups"], "groups"), sort=True)[0]
    try:
        with captured_warnings():  # One that ignores groups says so, but its folds are checked against them anyway.
            pairs = iter(splitter.split(frame, y, groups))
        yield from pairs
    except ValueError as error:
        raise RvalidError(f"{type(splitter).__name__} failed: {str(error).rstrip('.')}.") from error
