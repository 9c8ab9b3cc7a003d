"""One training set and one test set."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rvalid.arguments import Metrics
from rvalid.arrays import Ints
from rvalid.errors import RvalidError
from rvalid.formula.values.columns import conform, to_value
from rvalid.formula.values.vectors import as_factor
from rvalid.frames import Data, PerRow, as_frame, column
from rvalid.resampling.given_models import Models
from rvalid.resampling.runner import Options, Runner, runner_for
from rvalid.results.scheme import Scheme
from rvalid.results.validation import Validation
from rvalid.rng import resolve_seed
from rvalid.splits.draws import single_split, training_rows
from rvalid.splits.folds import Splits
from rvalid.splits.structure import as_labels, read_structure
from rvalid.text import Numerals, counted, quoted
from rvalid.threads import keeping_filters


@dataclass(frozen=True, eq=False, kw_only=True)
class Holdout(Scheme):
    """`manner` says how the rows were divided."""

    training_set = "the training set"
    scores_one_fit = True

    manner: str

    def final_rows(self, splits: Splits) -> Ints:
        return splits.train_rows(0)

    def sizes(self, splits: Splits) -> str:
        return f"{counted(int(splits.n_train[0]), 'row')} to train and {splits.n_test[0]:,} to test"

    def sentence(self, splits: Sequence[Splits], numerals: Numerals) -> str:
        train = numerals.count(splits[0].n_train[0], "row")
        test = numerals.count(splits[0].n_test[0], "row")
        return (
            f"Performance was estimated by holdout validation {self.manner}: {train} for training and {test} for "
            "testing."
        )


@keeping_filters()
def holdout(
    model: Models,
    data: Data | None = None,
    prop: float = 0.75,
    *,
    test: Data | None = None,
    seed: int | None = None,
    strata: PerRow | None = None,
    groups: PerRow | None = None,
    time: PerRow | None = None,
    metrics: Metrics | None = None,
    threshold: float | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    errors: str = "raise",
    sampling_weights: PerRow | None = None,
) -> Validation:
    """Train on some rows and test once on the others. In R: ``train <- sample(n, floor(prop * n))``.

    Parameters
    ----------
    prop
        The share of rows, groups or distinct times that train.
    test
        A separate table to test on. All of `data` then trains.
    model, data, seed, strata, groups, time, metrics, threshold, n_jobs, progress, errors, sampling_weights
        As for `cv`. With `test`, sampling weights are those of the test rows.

    Examples
    --------
    >>> holdout(lm("mpg ~ horsepower"), dataset("auto"), prop=0.5, seed=1).mse.round(5).item()
    23.26601
    """
    if test is not None and (prop != 0.75 or strata is not None):
        raise RvalidError("test fixes the split, so it cannot be combined with prop or strata.")
    if test is not None and not all(isinstance(given, str | None) for given in (groups, time)):
        raise RvalidError("With test, groups and time must be names of columns that both tables have.")
    options = Options(seed, metrics, threshold, n_jobs, progress, errors, sampling_weights=sampling_weights)
    runner = runner_for(model, data, options, test, strata=strata, groups=groups, time=time)
    if test is None:
        splits = single_split(runner.structure, prop, options.seed)
        description = f"holdout validation, with {prop * 100:g}% to train"
        manner = "with one random split" if time is None else "with one split"
        return runner.run(Holdout(description=description, random=time is None, manner=manner), splits)
    _check_apart(runner, groups, time)
    description = "holdout validation on a separate test set"
    return runner.run(Holdout(description=description, manner="on a separate test set"))


def _check_apart(runner: Runner, groups: Any, time: Any) -> None:
    """A separate test set must keep the promises of `groups` and `time` too."""
    rows = np.unique(np.concatenate([runner.training.used, *(own.rows for own in runner.own.values())]))
    for role, name in (("groups", groups), ("time", time)):
        if name is None:
            continue
        train = to_value(column(runner.training.frame, name), name).take(rows)
        test = conform(to_value(column(runner.testing.frame, name), name), train, name).take(runner.testing.used)
        as_labels(test, role)
        if role == "time" and not as_labels(train, role).max() < as_labels(test, role).min():
            raise RvalidError(f"time={name!r} needs every test row to be later than every training row.")
        if role == "groups" and (shared := as_factor(test).recode(as_factor(train).used()).used()):
            raise RvalidError(f"groups={name!r} has {quoted(shared, 4)} in both data and test, which groups forbids.")


def initial_split(
    data: Data,
    prop: float = 0.75,
    *,
    seed: int | None = None,
    strata: PerRow | None = None,
    groups: PerRow | None = None,
    time: PerRow | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Split a table into training and test rows. In R: ``rsample::initial_split``.

    Parameters
    ----------
    data, prop, seed, strata, groups, time
        As for `holdout`. No row is dropped, since no model says which columns matter.

    Returns
    -------
    train, test : DataFrame
        As in R, the training rows are in the order drawn. The seed is in ``train.attrs["seed"]``.

    Examples
    --------
    >>> train, test = initial_split(dataset("seasons"), seed=8)
    >>> len(train), len(test)
    (51, 17)
    """
    frame, seed = as_frame(data), resolve_seed(seed)
    everything = np.arange(len(frame))
    rows = training_rows(read_structure(frame, everything, strata=strata, groups=groups, time=time), prop, seed)
    source = data if isinstance(data, pd.DataFrame) else frame
    train, test = source.take(rows), source.take(np.delete(everything, rows))
    train.attrs["seed"] = test.attrs["seed"] = seed
    return train, test
