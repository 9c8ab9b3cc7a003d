"""The statistics of a fitted Cox model, and its summary as R users know it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints
from rvalid.censoring.concordance import Concordance
from rvalid.models.base.abilities import LogLikelihood
from rvalid.models.base.printing import coefficient_lines, grid, left_aligned, p_text, together
from rvalid.models.cox.engine import CoxSolution

_TESTS = {"log": "Likelihood ratio test", "wald": "Wald test", "sc": "Score (logrank) test"}


def hazard_errors(solution: CoxSolution, columns: Floats, offset: Floats, stratum: Ints, horizon: float) -> Floats:
    """Of each row's cumulative hazard by the horizon: from the baseline and from the coefficients (Tsiatis 1981)."""
    events, likelihood = solution.events, solution.likelihood
    steps = likelihood.hazard * (events.sets.time[events.set] <= horizon)
    of_baseline = events.by_stratum(steps**2 / events.mean_weight)[stratum]
    at_risk = events.by_stratum(steps * likelihood.means(solution.data.columns[solution.kept]))[:, stratum]
    gradient = columns[solution.kept] * events.by_stratum(steps)[stratum] - at_risk
    of_coefficients = np.sum(gradient * (solution.covariance @ gradient), axis=0)
    with np.errstate(over="ignore", invalid="ignore"):
        return np.asarray(np.exp(solution.linear(columns, offset, stratum)) * np.sqrt(of_baseline + of_coefficients))


def deviance_residuals(martingale: Floats, status: Floats) -> Floats:
    log_expected = np.log(np.where(status == 1, 1 - martingale, 1))
    return np.asarray(np.sign(martingale) * np.sqrt(np.maximum(-2 * (martingale + log_expected), 0)))


def log_likelihood(solutions: Sequence[CoxSolution]) -> LogLikelihood:
    """Of the models of one or several causes together. As in R, BIC counts the events."""
    return LogLikelihood(
        sum(each.log_lik for each in solutions),
        sum(len(each.beta) for each in solutions),
        sum(int(each.data.status.sum()) for each in solutions),
    )


def statistics(solutions: Sequence[CoxSolution]) -> dict[str, Any]:
    """The row of `glance` under broom's names, for one or several causes. Concordance is of pairs within strata."""
    from scipy.special import chdtrc

    likelihood = log_likelihood(solutions)
    n = len(solutions[0].data.status)
    row: dict[str, Any] = {"n": n, "nevent": likelihood.n}
    tests = [each.tests() for each in solutions]
    for suffix, name in (("log", "likelihood ratio"), ("sc", "score"), ("wald", "Wald")):
        statistic = sum(each[name] for each in tests)
        row[f"statistic_{suffix}"] = statistic
        row[f"p_value_{suffix}"] = chdtrc(likelihood.parameters, statistic) if likelihood.parameters else np.nan
    concordance, error = Concordance.together([_pairs(each) for each in solutions]).overall()
    return row | {
        "r_squared": -np.expm1(-row["statistic_log"] / n),
        "r_squared_max": -np.expm1(2 * sum(each.null_log_lik for each in solutions) / n),
        "concordance": concordance,
        "std_error_concordance": error,
        **likelihood.columns(),
        "nobs": likelihood.n,
    }


def _pairs(solution: CoxSolution) -> Concordance:
    data = solution.data
    linear = solution.linear(data.columns, data.offset, data.stratum)
    return Concordance.harrell(solution.events.sets, data.status, linear, data.weight)


def printout(solution: CoxSolution, table: pd.DataFrame, deleted: list[str]) -> list[list[str]]:
    """`table` is that of `tidy`, with 95% intervals."""
    row = statistics([solution])
    sizes = [f"  n = {row['n']}, number of events = {row['nevent']}", *deleted]
    if len(solution.beta) == 0:
        return [sizes, [f"Null model, with log likelihood {row['log_lik']:.7g}"]]
    title = "Coefficients, with robust standard errors:" if solution.is_robust else "Coefficients:"
    tests = [f"Concordance = {row['concordance']:.3f}  (se = {row['std_error_concordance']:.3f})"]
    for suffix, name in _TESTS.items():
        statistic, p = row[f"statistic_{suffix}"], row[f"p_value_{suffix}"]
        tests.append(f"{name:<21} = {statistic:.4g} on {len(solution.beta)} df,  p-value: {p_text(p)}")
    return [sizes, coefficient_lines(table, "z", title), _ratio_lines(table), tests]


def _ratio_lines(table: pd.DataFrame) -> list[str]:
    logs = {
        "exp(coef)": table.estimate,
        "exp(-coef)": -table.estimate,
        "lower .95": table.conf_low,
        "upper .95": table.conf_high,
    }
    with np.errstate(over="ignore"):
        columns = [[name, *together(np.exp(values.to_numpy()), 4)] for name, values in logs.items()]
    return grid([left_aligned(["", *table.term]), *columns])
