"""The coefficients of every fold, and the bootstrap intervals that they give."""

from dataclasses import replace

import pandas as pd

from rvalid.errors import RvalidError, warn
from rvalid.models.base.abilities import HasCoefficients, HasRandomEffects
from rvalid.resampling.loop import run_folds
from rvalid.resampling.record import Record, Run
from rvalid.resampling.validation import stack
from rvalid.text import quoted


def coefficients_by_fold(record: Record) -> pd.DataFrame:
    """`model`, `rep`, `fold`, `term` and `estimate`."""
    tables = []
    for run in _runs_with_coefficients(record):
        table = _of_folds(record, run)
        folds = table.index.to_numpy(int)
        places = {"rep": run.job.splits.rep[folds], "fold": run.job.splits.fold[folds]}
        tables.append((run.label, places | {name: table[name].array for name in table}))
    return stack(tables)


def _runs_with_coefficients(record: Record) -> list[Run]:
    runs = [run for run in record.runs if run.model.traits.has_coefficients]
    if not runs:
        raise RvalidError("No model in this result has coefficients, as an lm or a glm has.")
    return runs


def _of_folds(record: Record, run: Run) -> pd.DataFrame:
    """A row for each fold and coefficient, on an index of the folds' positions."""
    table = run_folds(replace(run.job, want="coefficients"), record.n_jobs, record.progress).coefficients
    if table is None:
        raise RvalidError(f"The fits of {run.model!r} have no coefficients that can be named.")
    return table


def bootstrap_intervals(record: Record, level: float) -> pd.DataFrame:
    """Each coefficient on all the rows, with its bias, standard error and percentile interval over the resamples."""
    if not record.scheme.measures_optimism:
        raise RvalidError(
            "tidy takes a fit, or the result of bootstrap. For another result use tidy(final_fit(result)), "
            "coef(result) for each fold's coefficients, or summary(result) for its metrics."
        )
    return stack(((run.label, _intervals(record, run, level)) for run in _runs_with_coefficients(record)), level)


def _intervals(record: Record, run: Run, level: float) -> pd.DataFrame:
    of_folds = _of_folds(record, run)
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
    short = estimated[whole.notna() & (estimated < len(run.job.splits))]
    if len(short):
        warn(
            f"Not every resample estimated {quoted(short.index.get_level_values('term').unique(), 4)}, as happens with "
            f"a rare level or a term that is not always selected. An interval rests on as few as {short.min():,} of "
            f"{len(run.job.splits):,} resamples, and may be too narrow."
        )
    return table.reset_index()
