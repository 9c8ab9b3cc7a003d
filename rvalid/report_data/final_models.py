"""Each validated model as fitted to all its training rows: its coefficients, and which of them can be read alone."""

import math
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rvalid.families import UNNAMED_RATIO
from rvalid.figure_data.contrasts import members_of
from rvalid.fits.tidy import is_inference, tidy
from rvalid.formula.design import Design
from rvalid.formula.syntax import names_in
from rvalid.models.base.abilities import HasCoefficients, HasInference, HasRandomEffects
from rvalid.models.base.model import Fit
from rvalid.models.base.smooth_terms import HasSmooths
from rvalid.models.base.trained import chosen_in_words
from rvalid.report_data.reported_results import ReportedResult

_MOST_WORK_FOR_INTERVALS = 200_000_000
"""Of rows × coefficients³, since a profile likelihood takes some ten fits for each coefficient."""
_SAME_COEFFICIENT = 1e-6
"""The relative difference within which two fits of one model to the same rows agree."""


@dataclass(frozen=True, eq=False)
class FinalModel:
    """`result_name` is that of the first of a report's results to validate it."""

    label: Any
    result_name: str
    fit: Fit
    linear: HasCoefficients
    level: float

    @cached_property
    def coefficients(self) -> pd.Series:
        return self.linear.coefficients()

    @property
    def keys(self) -> list[str]:
        """The columns of `table` that name a coefficient."""
        return list(self.coefficients.index.names)

    @property
    def _inference(self) -> HasInference | None:
        return self.fit.trained.can(HasInference)

    @cached_property
    def table(self) -> pd.DataFrame:
        """The `keys`, `estimate`, and whatever inference is valid. A column of a curve has no p-value of its own."""
        if self._inference is None:
            return self.coefficients[self.coefficients != 0].reset_index()
        is_affordable = len(self.fit.rows) * len(self.coefficients) ** 3 <= _MOST_WORK_FOR_INTERVALS
        table = tidy(self.fit, conf_int=is_affordable, level=self.level)
        table = table[table.term.isin(self.coefficients.index.get_level_values("term"))]
        if self.fit.trained.why_no_inference:
            return table.drop(columns=list(filter(is_inference, table.columns)))
        if "p_value" in table.columns:
            table = table.assign(p_value=table.p_value.mask(table.term.isin(self.curve_columns)))
        return table

    @property
    def zeros(self) -> int:
        """The coefficients that a penalty dropped, which are not in the table."""
        return 0 if self._inference else int((self.coefficients == 0).sum())

    @property
    def ratio_name(self) -> str:
        """What the exponential of a coefficient is called, or nothing if the link has no name for it."""
        name = self._inference.ratio_name if self._inference else ""
        return "" if name == UNNAMED_RATIO else name

    def ratios(self) -> pd.DataFrame:
        """The exponentiated estimates and bounds. An intercept, a threshold or a column of a curve has no ratio."""
        with np.errstate(over="ignore"):
            ratios = np.exp(self.table.filter(["estimate", "conf_low", "conf_high"]))
        is_slope = ~self.table.term.isin(["(Intercept)", *self.curve_columns])
        if "coef_type" in self.table.columns:
            is_slope &= self.table.coef_type == "coefficient"
        return ratios.where(is_slope)

    @property
    def _design(self) -> Design:
        return members_of(self.fit.trained)[0].design

    @cached_property
    def curve_columns(self) -> list[str]:
        """Those that cannot change while the others stay fixed: of splines, polynomials, and x beside I(x^2)."""
        design = self._design
        if not design.widths:  # A published model has no rows to lay its terms out on.
            return []
        curved = _curved_variables(design)
        by_term = zip(design.terms.terms, design.term_positions().values(), strict=True)
        return [design.names[j] for term, positions in by_term if curved.intersection(term) for j in positions]

    @property
    def has_curves(self) -> bool:
        smoothed = members_of(self.fit.trained)[0].can(HasSmooths)
        is_kept = self.table.term.isin(self.curve_columns).any()
        return bool(is_kept or (smoothed and smoothed.smooth_variables()))

    @property
    def chosen(self) -> Any:
        """The candidate that training picked, if it picked among some."""
        return chosen_in_words([choice for choice in self.fit.trained.choices if choice.candidates is not None])

    @property
    def pools_imputations(self) -> bool:
        return len(members_of(self.fit.trained)) > 1

    @property
    def caveats(self) -> tuple[str, ...]:
        return self.fit.trained.caveats if self._inference else ()

    @property
    def random_effects(self) -> pd.DataFrame | None:
        mixed = self.fit.trained.can(HasRandomEffects)
        return mixed.random_parameters() if mixed else None

    def reference_levels(self) -> dict[str, str]:
        """For each factor that has a column for all its levels but one, that one."""
        columns = set(self._design.names)
        found = {}
        for label, factor in self._design.factors.items():
            without_column = [level for level in factor.levels if f"{label}{level}" not in columns]
            if len(without_column) == 1:
                found[label] = without_column[0]
        return found


def _curved_variables(design: Design) -> set[str]:
    """The labels of the numeric variables that have several columns, or that share their one predictor with another."""
    in_terms = {label for term in design.terms.terms for label in term}
    predictors = {label: tuple(names_in(design.terms.variables[label])) for label in in_terms - set(design.factors)}
    uses = Counter(predictors.values())
    curved = {label for label, names in predictors.items() if uses[names] > 1}
    for term, width in zip(design.terms.terms, design.widths, strict=True):
        numeric = [label for label in term if label in predictors]
        cells = math.prod(len(design.factors[label].levels) for label in term if label in design.factors)
        if len(numeric) == 1 and width > cells:
            curved.update(numeric)
    return curved


def final_models(results: list[ReportedResult]) -> list[FinalModel]:
    """Those that have coefficients: each once, however many results validated it."""
    found: list[FinalModel] = []
    for result in results:
        for label, fit in result.final_fits.items():
            if linear := fit.trained.can(HasCoefficients):
                model = FinalModel(label, result.name, fit, linear, result.level)
                if not any(_are_alike(model, other) for other in found):
                    found.append(model)
    return found


def _are_alike(first: FinalModel, second: FinalModel) -> bool:
    if first.label != second.label or not first.coefficients.index.equals(second.coefficients.index):
        return False
    return np.allclose(first.coefficients, second.coefficients, rtol=_SAME_COEFFICIENT, atol=0, equal_nan=True)
