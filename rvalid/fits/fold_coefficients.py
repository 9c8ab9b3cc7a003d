"""The coefficients of every fold, and the bootstrap intervals that they give."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rvalid.errors import RvalidError, warn
from rvalid.models.base.abilities import HasCoefficients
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
    trained = run.model.train(run.training()[1])
    linear = trained.can(HasCoefficients)
    assert linear is not None
    whole = linear.coefficients()
    resampled = _by_resample(run, whole.index)
    if any(choice.offered for choice in trained.choices):
        resampled = resampled.fillna(0)  # A term that was not selected has a coefficient of 0.
    # Without its reference level, a factor's coefficients and the intercept are contrasts with another level.
    design = trained.final.design
    factors = design.factors_in(trained.inputs(run.sample.table)) if design.factors else {}
    for name, factor in factors.items():
        lacking = run.splits.training_totals(1.0 * (factor.codes == 0)) == 0
        terms = whole.index.get_level_values("term")
        resampled.loc[lacking[resampled.index], (terms == "(Intercept)") | terms.str.contains(name, regex=False)] = (
            np.nan
        )
    tail = (1 - level) / 2
    table = pd.DataFrame(
        {
            "bias": resampled.mean() - whole,
            "std_error": resampled.std(),
            "conf_low": resampled.quantile(tail),
            "conf_high": resampled.quantile(1 - tail),
        }
    )
    withheld = whole.notna() & (resampled.isna().mean() > tail)
    if withheld.any():
        warn(
            f"{quoted(whole.index[withheld].get_level_values('term').unique(), 4)} could not be estimated in more "
            f"than {tail:.1%} of the resamples, and so have no interval. Merge rare levels, or draw within them with "
            "strata=."
        )
    return pd.concat([whole.rename("estimate"), table.mask(withheld)], axis=1).reset_index()


def _by_resample(run: Run, coefficients: pd.Index) -> pd.DataFrame:
    """A row for each resample that could be fitted, and a column for each of the coefficients."""
    wide = _of_folds(run).pivot(columns=list(coefficients.names), values="estimate")
    return wide.reindex(columns=coefficients)
