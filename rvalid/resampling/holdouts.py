"""One training set and one test set, and the final fit."""

from typing import Any

import numpy as np
import pandas as pd

from rvalid.errors import RvalidError
from rvalid.formula.values.columns import conform, to_value
from rvalid.formula.values.vectors import as_factor
from rvalid.frames import as_frame, column
from rvalid.models.fits import Fit, fit_sample
from rvalid.resampling.record import Record, Run
from rvalid.resampling.runner import Runner
from rvalid.resampling.structure import as_labels, read_structure
from rvalid.resampling.validation import Validation, record_of
from rvalid.rng import resolve_seed
from rvalid.splits.draws import single_split, training_rows
from rvalid.splits.folds import Splits
from rvalid.text import counted, quoted


def holdout(
    model: Any,
    data: Any = None,
    prop: float = 0.75,
    *,
    test: Any = None,
    seed: int | None = None,
    strata: Any = None,
    groups: Any = None,
    time: Any = None,
    metrics: Any = None,
    threshold: float | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    errors: str = "raise",
) -> Validation:
    """Train on some rows and test once on the others. In R: ``train <- sample(n, floor(prop * n))``.

    Parameters
    ----------
    prop
        The share of rows, groups or distinct times that train.
    test
        A separate table to test on. All of `data` then trains.
    model, data, seed, strata, groups, time, metrics, threshold, n_jobs, progress, errors
        As for `cv`.

    Examples
    --------
    >>> holdout(lm("mpg ~ horsepower"), dataset("auto"), prop=0.5, seed=1).mse.round(5).item()
    23.26601
    """
    if test is not None and (prop != 0.75 or strata is not None):
        raise RvalidError("test fixes the split, so it cannot be combined with prop or strata.")
    if test is not None and not all(isinstance(given, str | None) for given in (groups, time)):
        raise RvalidError("With test, groups and time must be names of columns that both tables have.")
    runner = Runner(
        model,
        data,
        seed=seed,
        metrics=metrics,
        threshold=threshold,
        n_jobs=n_jobs,
        progress=progress,
        errors=errors,
        test=test,
        strata=strata,
        groups=groups,
        time=time,
    )
    if test is None:
        splits = single_split(runner.structure, prop, runner.seed)
        return runner.run("holdout", f"holdout validation, with {prop * 100:g}% to train", time is None, splits)
    _check_apart(runner, groups, time)
    n, tested, one = len(runner.prepared.rows), len(runner.tested.rows), np.ones(1, int)
    splits = Splits(n, one, one, np.arange(tested), np.array([0, tested]), np.ones((1, n), np.uint8))
    return runner.run(
        "holdout", f"holdout validation on a separate test set of {counted(tested, 'row')}", False, splits
    )


def _check_apart(runner: Runner, groups: str | None, time: str | None) -> None:
    """A separate test set must keep the promises of `groups` and `time` too."""
    for role, name in (("groups", groups), ("time", time)):
        if name is None:
            continue
        train = to_value(column(runner.frame, name), name).take(runner.prepared.rows)
        test = conform(to_value(column(runner.test_frame, name), name), train, name).take(runner.tested.rows)
        as_labels(test, role)
        if role == "time" and not as_labels(train, role).max() < as_labels(test, role).min():
            raise RvalidError(f"time={name!r} needs every test row to be later than every training row.")
        if role == "groups" and (shared := as_factor(test).recode(as_factor(train).used()).used()):
            raise RvalidError(f"groups={name!r} has {quoted(shared, 4)} in both data and test, which groups forbids.")


def initial_split(
    data: Any, prop: float = 0.75, *, seed: int | None = None, strata: Any = None, groups: Any = None, time: Any = None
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


def final_fit(x: Validation, model: Any = None) -> Fit:
    """The validated model, fitted to all the training rows. In R: ``parsnip::fit`` after resampling.

    Parameters
    ----------
    x
        A result. After `holdout`, the test rows are not among the training rows.
    model
        The model's name in the `model` column, if there are several.

    Examples
    --------
    >>> coef(final_fit(cv(lm("mpg ~ horsepower"), dataset("auto")))).round(2).tolist()
    [39.94, -0.16]
    """
    record = record_of(x, "final_fit")
    run = choose_run(record, model)
    rows, sample = run.training()
    if record.scheme.name == "holdout":
        # A fit brings its data to other schemes, so the test rows must not be among them.
        return fit_sample(run.job.model, record.frame.iloc[record.rows[rows]], np.arange(len(rows)), sample)
    return fit_sample(run.job.model, record.frame, record.rows, sample)


def choose_run(record: Record, model: Any) -> Run:
    """The run of the model named, or of the only model."""
    matches = [run for run in record.runs if model is None or run.label == model]
    if len(matches) != 1:
        problem = "There are several models" if model is None else f"There is no model {model!r}"
        raise RvalidError(f"{problem}. Pass model= as {quoted((run.label for run in record.runs), last='or')}.")
    return matches[0]
