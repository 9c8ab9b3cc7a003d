"""The coefficients of each validated model, as fitted to all its training rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rvalid.errors import RvalidError, warn
from rvalid.fits.tidy import is_inference, tidy
from rvalid.models.base.abilities import HasCoefficients, HasInference, HasRandomEffects
from rvalid.models.base.model import Fit
from rvalid.models.base.trained import chosen_in_words
from rvalid.report_data.studies import Study
from rvalid.resampling.final_fit import fit_of_run
from rvalid.text import Numerals

# A profile likelihood takes some ten fits for each coefficient. This bounds rows × coefficients³.
_MOST_WORK_FOR_INTERVALS = 200_000_000


@dataclass(frozen=True, eq=False, kw_only=True)
class FinalModel:
    """`table` has the columns `keys`, which name a coefficient, then `estimate` and whatever `tidy` could add.

    `zeros` counts the coefficients that a penalty dropped, which are not in the table.
    """

    label: Any
    study: str
    keys: list[str]
    table: pd.DataFrame
    zeros: int
    ratio_name: str
    chosen: Any
    reference_levels: dict[str, str]
    rest_of_equation: str
    caveats: tuple[str, ...]
    random_effects: pd.DataFrame | None

    def ratios(self) -> pd.DataFrame:
        """The exponentiated estimates and bounds. An intercept or a threshold has no ratio."""
        with np.errstate(over="ignore"):
            ratios = np.exp(self.table.filter(["estimate", "conf_low", "conf_high"]))
        is_slope = self.table.term != "(Intercept)"
        if "coef_type" in self.table.columns:
            is_slope &= self.table.coef_type == "coefficient"
        return ratios.where(is_slope)


def final_models(studies: list[Study], numerals: Numerals) -> list[FinalModel]:
    """Each once, however many studies validated it."""
    found = []
    seen: list[tuple[Any, pd.Series]] = []
    for study in studies:
        for run in study.runs:
            if not run.model.traits.has_coefficients:
                continue
            try:
                fit = fit_of_run(run)
            except RvalidError as error:
                warn(f"There are no final coefficients, because the model cannot be fitted to all its rows: {error}")
                continue
            linear = fit.trained.can(HasCoefficients)
            if linear is None:
                continue
            coefficients = linear.coefficients()
            if not any(label == run.label and _alike(coefficients, other) for label, other in seen):
                seen.append((run.label, coefficients))
                found.append(_described(fit, linear, run.label, study, numerals))
    return found


def _alike(first: pd.Series, second: pd.Series) -> bool:
    return first.index.equals(second.index) and np.allclose(first, second, rtol=1e-6, atol=0, equal_nan=True)


def _described(fit: Fit, linear: HasCoefficients, label: Any, study: Study, numerals: Numerals) -> FinalModel:
    coefficients = linear.coefficients()
    inference = fit.trained.can(HasInference)
    if inference:
        affordable = len(fit.rows) * len(coefficients) ** 3 <= _MOST_WORK_FOR_INTERVALS
        table = tidy(fit, conf_int=affordable, level=study.level)
        if fit.trained.why_no_inference:
            table = table.drop(columns=list(filter(is_inference, table.columns)))
    else:
        table = coefficients[coefficients != 0].reset_index()
    mixed = fit.trained.can(HasRandomEffects)
    # Exponentiating means nothing where the link has no name for the result.
    is_ratio = inference is not None and not inference.ratio_name.startswith("exp(")
    among_candidates = [choice for choice in fit.trained.choices if choice.candidates is not None]
    return FinalModel(
        label=label,
        study=study.name,
        keys=list(coefficients.index.names),
        table=table,
        zeros=0 if inference else int((coefficients == 0).sum()),
        ratio_name=inference.ratio_name if inference and is_ratio else "",
        chosen=chosen_in_words(among_candidates),
        reference_levels=_reference_levels(fit),
        rest_of_equation=linear.rest_of_equation(numerals),
        caveats=fit.trained.caveats if inference else (),
        random_effects=mixed.random_parameters() if mixed else None,
    )


def _reference_levels(fit: Fit) -> dict[str, str]:
    """For each factor that has a column for all its levels but one, that one."""
    design = fit.trained.final.design
    columns = set(design.names)
    found = {}
    for label, factor in design.factors.items():
        without_column = [level for level in factor.levels if f"{label}{level}" not in columns]
        if len(without_column) == 1:
            found[label] = without_column[0]
    return found
