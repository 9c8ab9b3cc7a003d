"""How the columns of the data enter a fit's terms."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rvalid.figure_data.contrasts import members_of
from rvalid.formula.syntax import names_in
from rvalid.formula.terms import Term
from rvalid.formula.values.columns import Table
from rvalid.formula.values.vectors import Factor
from rvalid.models.base.abilities import HasCoefficients
from rvalid.models.base.smooth_terms import HasSmooths
from rvalid.models.base.trained import Trained


class PredictorRoles(NamedTuple):
    """Columns of the data: those that each term uses, those under a surface, and those that become factors."""

    terms: list[list[str]]
    surfaces: list[tuple[str, str]]
    in_factors: set[str]

    @property
    def predictors(self) -> list[str]:
        return list(dict.fromkeys(name for term in self.terms for name in term))

    def partners(self, *names: str) -> list[str]:
        """The other predictors on which the effect of these depends."""
        shared = (other for term in self.terms if set(term) & set(names) for other in term)
        return [other for other in dict.fromkeys(shared) if other not in names]


def predictor_roles(trained: Trained, table: Table) -> PredictorRoles:
    """Over all the imputations, and without the terms that a penalty or a search left out."""
    found = PredictorRoles([], [], set())
    plain = {name for name, value in table.columns.items() if isinstance(value, Factor) or value.values.ndim == 1}
    for final in members_of(trained):
        design = final.design
        columns = {
            label: [name for name in names_in(node) if name in plain] for label, node in design.terms.variables.items()
        }
        smoothed = final.can(HasSmooths)
        for covariates, by in smoothed.smooth_variables() if smoothed else []:
            names = [name for label in covariates for name in columns[label]]
            found.terms.append([*names, *(columns[by] if by else [])])
            if len(covariates) == len(set(names)) == len(names) == 2:
                found.surfaces.append((names[0], names[1]))
        found.terms.extend([name for label in term for name in columns[label]] for term in _used_terms(final))
        found.in_factors.update(name for label in design.factors for name in columns[label])
    return found


def _used_terms(final: Trained) -> Sequence[Term]:
    """Those with a coefficient other than 0, or all if the coefficients are not laid out by the design."""
    design, linear = final.design, final.can(HasCoefficients)
    if linear is None or not design.widths:
        return design.terms.terms
    estimates = linear.coefficients()
    names = estimates.index.get_level_values("term")
    if not names.isin(design.names).all():
        return design.terms.terms
    is_used = np.isin(design.names, names[estimates.abs() > 0])
    positions = design.term_positions().values()
    return [term for term, own in zip(design.terms.terms, positions, strict=True) if is_used[own].any()]
