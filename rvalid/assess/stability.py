"""How much each row's prediction depends on the sample (Riley and Collins 2023, Biometrical Journal 65, 2200302)."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rvalid.arguments import fraction
from rvalid.errors import RvalidError
from rvalid.resampling.all_rows import on_all_rows
from rvalid.results.held_out import HeldOut
from rvalid.results.run import Run
from rvalid.results.stacking import stack_scored
from rvalid.results.validation import Validation, runs_of

_MOST_PREDICTIONS = 250_000_000


def stability(x: Validation, *, level: float = 0.95) -> pd.DataFrame:
    """Each row's prediction, and how it varies over the resamples' fits. In R: ``pminternal::prediction_stability``.

    Parameters
    ----------
    x
        The result of `bootstrap`. A resample that could not predict every row is left out.
    level
        The share of the resamples' predictions that lies between `low` and `high`.

    Returns
    -------
    DataFrame
        `predicted` is from the fit to all rows, and `mean_change` is the resamples' mean distance from that.

    Examples
    --------
    >>> result = bootstrap(glm("hurricane ~ temp", binomial), dataset("hurricanes"), times=50, seed=1)
    >>> stability(result).mean_change.mean().round(3).item()
    0.019
    """
    runs = runs_of(x, "stability")
    level = fraction("level", level)
    runs[0].scheme.require_bootstrap("stability")
    tables = []
    for run in runs:
        final = run.apparent.values
        again = _resampled(run, final.size)
        held_out = HeldOut.in_folds(run, np.arange(1))
        columns = held_out.apart()
        if held_out.response.has_several_classes:
            columns = [replace(held_out, event=event) for event in held_out.response.classes]
        for column, named in enumerate(columns):
            table = {"row": run.labels, "predicted": final[:, column]}
            table |= _spread(again[:, :, column], final[:, column], level)
            tables.append((named, table))
    return stack_scored(tables, level)


def _resampled(run: Run, size: int) -> Any:
    """The predictions by resample, row and column."""
    if len(run.splits) * size > _MOST_PREDICTIONS:
        raise RvalidError(
            f"stability would need {len(run.splits) * size:,} predictions at once; the limit is "
            f"{_MOST_PREDICTIONS:,}. Use fewer resamples."
        )
    batches = [each.predictions.values.reshape(len(folds), run.splits.n, -1) for folds, each in on_all_rows(run)]
    if not batches:
        raise RvalidError("No resample could predict every row. Merge rare levels, or draw within them with strata=.")
    return np.concatenate(batches)


def _spread(again: Any, final: Any, level: float) -> dict[str, Any]:
    low, high = np.quantile(again, [(1 - level) / 2, (1 + level) / 2], axis=0)
    return {"low": low, "high": high, "mean_change": sum(np.abs(each - final) for each in again) / len(again)}
