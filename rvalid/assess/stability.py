"""How much each row's prediction depends on the sample (Riley and Collins 2023, Biometrical Journal 65, 2200302)."""

from typing import Any

import numpy as np
import pandas as pd

from rvalid.arguments import fraction
from rvalid.assess.sources import stack_assessed
from rvalid.errors import RvalidError
from rvalid.resampling.all_rows import on_all_rows
from rvalid.resampling.record import Record, Run
from rvalid.resampling.validation import Validation, record_of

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
    record = record_of(x, "stability")
    level = fraction("level", level)
    if not record.scheme.measures_optimism:
        raise RvalidError(f"stability needs the result of bootstrap, not of {record.scheme.description}.")
    tables = []
    for run in record.runs:
        final = run.apparent.predictions.values
        again = _resampled(record, run, final.size)
        events = [None] if final.shape[1] == 1 else run.tested.response.classes
        for column, event in enumerate(events):
            table = {"row": run.labels, "predicted": final[:, column]}
            table |= _spread(again[:, :, column], final[:, column], level)
            tables.append((run.by_fold(), table if event is None else table | {"event": event}))
    return stack_assessed(tables, level)


def _resampled(record: Record, run: Run, size: int) -> Any:
    """The predictions by resample, row and column."""
    if len(run.splits) * size > _MOST_PREDICTIONS:
        raise RvalidError(
            f"stability would need {len(run.splits) * size:,} predictions at once; the limit is "
            f"{_MOST_PREDICTIONS:,}. Use fewer resamples."
        )
    batches = [
        each.predictions.values.reshape(len(folds), run.splits.n, -1) for folds, each in on_all_rows(record, run)
    ]
    if not batches:
        raise RvalidError("No resample could predict every row. Merge rare levels, or draw within them with strata=.")
    return np.concatenate(batches)


def _spread(again: Any, final: Any, level: float) -> dict[str, Any]:
    low, high = np.quantile(again, [(1 - level) / 2, (1 + level) / 2], axis=0)
    return {"low": low, "high": high, "mean_change": sum(np.abs(each - final) for each in again) / len(again)}
