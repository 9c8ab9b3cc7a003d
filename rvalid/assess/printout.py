"""The summary of an lm or a glm, laid out as R users know it."""

import numpy as np
import pandas as pd

from rvalid.arrays import Floats
from rvalid.assess.broom import glance, tidy
from rvalid.models.fits import Fit
from rvalid.models.linear.inference import residuals_of
from rvalid.models.linear.regression import TrainedRegression
from rvalid.text import counted

_STARS = ((0.001, "***"), (0.01, "**"), (0.05, "*"), (0.1, "."))


class FitSummary:
    """Prints as R's summary. `coefficients` is the table of `tidy`, and `statistics` the row of `glance`."""

    def __init__(self, fit: Fit) -> None:
        assert isinstance(fit._trained.final, TrainedRegression)
        self._fit, self._trained = fit, fit._trained.final
        self.coefficients: pd.DataFrame = tidy(fit)
        self.statistics: pd.DataFrame = glance(fit)

    def to_frame(self) -> pd.DataFrame:
        """The coefficients, for `kable`."""
        return self.coefficients

    def __repr__(self) -> str:
        fit, is_lm = self._fit, self._trained.model.family is None
        outcome, dropped = fit._sample.outcome, fit._sample.context[0].n - len(fit._rows) if fit._sample.context else 0
        event = (
            [f"Event: {outcome.name} = {outcome.classes[1]!r} (against {outcome.classes[0]!r})"]
            if outcome.levels
            else []
        )
        deleted = [f"  ({counted(dropped, 'observation')} deleted due to missingness)"] if dropped else []
        blocks = [
            ["Call:", repr(self._trained.model), *event],
            self._residuals() if is_lm else [],
            self._coefficients(),
            self._least_squares(deleted) if is_lm else self._deviances(deleted),
        ]
        return "\n\n".join("\n".join(block) for block in blocks if block)

    def _residuals(self) -> list[str]:
        values = np.quantile(residuals_of(self._trained, "pearson")[self._trained.weights > 0], np.linspace(0, 1, 5))
        cells = [
            [name, text] for name, text in zip(["Min", "1Q", "Median", "3Q", "Max"], _together(values, 4), strict=True)
        ]
        return [f"{'Weighted ' * (self._trained.model.weights is not None)}Residuals:", *_grid(cells)]

    def _coefficients(self) -> list[str]:
        table, letter = self.coefficients, "t" if self._trained.model.distribution.has_dispersion else "z"
        if table.empty:
            return ["No coefficients"]
        numbers = _together(np.concatenate([table.estimate, table.std_error]), 4)
        columns = [
            ["Estimate", *numbers[: len(table)]],
            ["Std. Error", *numbers[len(table) :]],
            [f"{letter} value", *("NA" if np.isnan(value) else f"{value:.3f}" for value in table.statistic)],
            [f"Pr(>|{letter}|)", *map(_p_text, table.p_value)],
        ]
        stars = ["", *(next((mark for limit, mark in _STARS if p < limit), "") for p in table.p_value)]
        names, width = ["", *table.term], table.term.str.len().max()
        lines = [
            f"{name:<{width}} {line} {mark}".rstrip()
            for name, line, mark in zip(names, _grid(columns), stars, strict=True)
        ]
        aliased = int(table.estimate.isna().sum())
        title = "Coefficients:" + f" ({aliased} not defined because of singularities)" * (aliased > 0)
        return [title, *lines, *["---", "Signif. codes:  0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1"] * any(stars)]

    def _least_squares(self, deleted: list[str]) -> list[str]:
        row = self.statistics.iloc[0]
        lines = [f"Residual standard error: {row.sigma:.4g} on {row.df_residual:.0f} degrees of freedom", *deleted]
        if row.df > 0:
            lines += [
                f"Multiple R-squared: {row.r_squared:.4g},  Adjusted R-squared: {row.adj_r_squared:.4g}",
                f"F-statistic: {row.statistic:.4g} on {row.df:.0f} and {row.df_residual:.0f} DF,  "
                f"p-value: {_p_text(row.p_value)}",
            ]
        return lines

    def _deviances(self, deleted: list[str]) -> list[str]:
        row, trained = self.statistics.iloc[0], self._trained
        null, residual = _together(np.array([row.null_deviance, row.deviance]), 5)
        return [
            f"(Dispersion parameter for {trained.model.distribution.name} family taken to be {trained.dispersion:.7g})",
            "",
            f"    Null deviance: {null}  on {row.df_null:.0f}  degrees of freedom",
            f"Residual deviance: {residual:>{len(null)}}  on {row.df_residual:.0f}  degrees of freedom",
            *deleted,
            f"AIC: {_together(np.array([row.aic]), 5)[0]}",
            "",
            f"Number of Fisher Scoring iterations: {trained.iterations}",
        ]


def _together(values: Floats, digits: int) -> list[str]:
    """Numbers with the same decimals, enough to give the smallest `digits` significant ones."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    decimals = max(0, digits - 1 - int(np.floor(np.log10(sizes.min())))) if len(sizes) else 0
    spec = f".{digits - 1}e" if len(sizes) and decimals + max(np.log10(sizes.max()), 0) > 9 else f".{decimals}f"
    return ["NA" if np.isnan(value) else format(value, spec) for value in values]


def _p_text(p: float) -> str:
    return "NA" if np.isnan(p) else "< 2e-16" if p < 2e-16 else f"{p:.3g}"


def _grid(columns: list[list[str]]) -> list[str]:
    padded = [[cell.rjust(max(map(len, column))) for cell in column] for column in columns]
    return [" ".join(row) for row in zip(*padded, strict=True)]
