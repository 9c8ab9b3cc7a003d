"""The coefficients of every fold, and the bootstrap intervals that they give."""

from collections.abc import Sequence

import pandas as pd

from rvalid.errors import RvalidError, warn
from rvalid.models.base.abilities import HasCoefficients, HasRandomEffects
from rvalid.resampling.loop import run_again
from rvalid.results.run import Run
from rvalid.results.stacking import stack
from rvalid.text import quoted


def coefficients_by_fold(runs: Sequence[Run]) -> pd.DataFrame:
    """`model`, `rep`, `fold`, `term` and `estimate`."""
    tables = []
    for run in _runs_with_coefficients(runs):
        table = _of_folds(run)
        folds = table.index.to_numpy(int)
        places = {"rep": run.splits.rep[folds], "fold": run.splits.fold[folds]}
        tables.append((run.label, places | {name: table[name].array for name in table}))
    return stack(tables)


def _runs_with_coefficients(runs: Sequence[Run]) -> list[Run]:
    runs = [run for run in runs if run.model.traits.has_coefficients]
    if not runs:
        raise RvalidError("No model in this result has coefficients, as an lm or a glm has.")
    return runs


def _of_folds(run: Run) -> pd.DataFrame:
    """A row for each fold and coefficient, on an index of the folds' positions."""
    table = run_again(run, want="coefficients").coefficients
    if table is None:
        raise RvalidError(f"The fits of {run.model!r} have no coefficients that can be named.")
    return table


def bootstrap_intervals(runs: Sequence[Run], level: float) -> pd.DataFrame:
    """Each coefficient on all the rows, with its bias, standard error and percentile interval over the resamples."""
    if not runs[0].scheme.corrects_optimism:
        raise RvalidError(
            "tidy takes a fit, or the result of bootstrap. For another result use tidy(final_fit(result)), "
            "coef(result) for each fold's coefficients, or summary(result) for its metrics."
        )
    return stack(((run.label, _intervals(run, level)) for run in _runs_with_coefficients(runs)), level)


def _intervals(run: Run, level: float) -> pd.DataFrame:
    of_folds = _of_folds(run)
    sample = run.training()[1]
    trained = run.model.train(sample)
    if trained.can(HasRandomEffects) and sample.groups is None:
        warn(
            "The bootstrap drew rows and kept the same clusters, so these intervals leave out the variation between "
            "clusters and can be far too narrow. Draw whole clusters, with bootstrap(..., groups=)."
        )
    linear = trained.can(HasCoefficients)
    assert linear is not None
    whole = linear.coefficients()
    resampled = of_folds.groupby(list(whole.index.names), observed=True).estimate
    tail = (1 - level) / 2
    table = pd.DataFrame(
        {
            "estimate": whole,
            "bias": resampled.mean().reindex(whole.index) - whole,
            "std_error": resampled.std().reindex(whole.index),
            "conf_low": resampled.quantile(tail).reindex(whole.index),
            "conf_high": resampled.quantile(1 - tail).reindex(whole.index),
        }
    )
    estimated = resampled.count().reindex(whole.index, fill_value=0)
    short = estimated[whole.notna() & (estimated < len(run.splits))]
    if len(short):
        warn(
            f"Not every resample estimated {quoted(short.index.get_level_values('term').unique(), 4)}, as happens with "
            f"a rare level or a term that is not always selected. An interval rests on as few as {short.min():,} of "
            f"{len(run.splits):,} resamples, and may be too narrow."
        )
    return table.reset_index()
