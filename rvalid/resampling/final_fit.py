"""The model that was validated, fitted to all the training rows."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from rvalid.arguments import check_model_name
from rvalid.errors import RvalidError
from rvalid.frames import unchanged
from rvalid.models.base.model import Fit
from rvalid.results.run import Run
from rvalid.results.validation import Validation, runs_of
from rvalid.text import quoted


def final_fit(x: Validation, model: Hashable = None) -> Fit:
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
    return fit_of_run(choose_run(runs_of(x, "final_fit"), model))


def fit_of_run(run: Run) -> Fit:
    rows, sample = run.training()
    if run.scheme.final_rows(run.splits) is None:
        return run.model.fit_sample(run.frame, run.rows, sample)
    # A fit brings its data to other schemes, so the test rows must not be among them.
    return run.model.fit_sample(unchanged(run.frame).iloc[run.rows[rows]], np.arange(len(rows)), sample)


def choose_run(runs: Sequence[Run], model: Any) -> Run:
    """The run of the model named, or of the only model."""
    check_model_name(model)
    matches = [run for run in runs if model is None or run.label == model]
    if len(matches) != 1:
        problem = "There are several models" if model is None else f"There is no model {model!r}"
        raise RvalidError(f"{problem}. Pass model= as {quoted((run.label for run in runs), last='or')}.")
    return matches[0]
