"""Approximate tests between fits of which some have penalised smooths, as in mgcv."""

from itertools import pairwise

import numpy as np
import pandas as pd

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.families import Family
from rvalid.fits.given_fits import NamedFits, able, both
from rvalid.fits.terms.nesting import ADVICE, OUTSIDE
from rvalid.fits.terms.statistics import changes, f_test, likelihood_ratio_test, uses_f
from rvalid.models.base.model import Fit
from rvalid.models.base.smooth_terms import HasSmooths, PenalisedDeviance
from rvalid.models.base.term_tests import HasDeviance

_APPROXIMATE = "The p-values are approximate, since the smoothness was chosen from the data."


def each_term(fit: HasSmooths, test: str | None) -> pd.DataFrame:
    """Wald's test of each term, given all the others."""
    if test is not None:
        raise RvalidError("The terms of one gam have Wald's tests alone. Leave test= out, or compare two fits.")
    table = fit.term_tests()
    table.attrs["notes"] = [f"Each term is tested given all the others. {_APPROXIMATE}"]
    return table


def between(named: NamedFits, test: str | None) -> pd.DataFrame:
    """Each fit against the one before it, on effective degrees of freedom and at the dispersion of the largest."""
    families, measured = zip(*(_measured(fit) for _, fit in named), strict=True)
    for (first, a), (second, b) in pairwise(named):
        is_alike = a.sample.response.same_values(b.sample.response) and np.array_equal(_weights(a), _weights(b))
        if not is_alike or len(set(families)) > 1:
            raise RvalidError(f"{both(first, second)} must have the same response, weights, family and link. {ADVICE}")
        if not (_lies_within(a, b) or _lies_within(b, a)):
            raise RvalidError(f"{both(first, second)} are not nested: neither is a special case of the other. {ADVICE}")
    deviance, df_residual, dispersion = np.transpose(measured)
    df, gain = -changes(df_residual), -changes(deviance)
    largest = int(np.argmin(df_residual))
    if uses_f(families[0], test):
        tests = f_test(gain * np.sign(df), np.abs(df), dispersion[largest], df_residual[largest])
    else:
        tests = likelihood_ratio_test(gain * np.sign(df) / dispersion[largest], np.abs(df))
    columns = {"model": [label for label, _ in named], "df_residual": df_residual, "residual_deviance": deviance}
    table = pd.DataFrame(columns | {"df": df, "deviance": gain} | tests)
    table.attrs["notes"] = [_APPROXIMATE]
    return table


def _measured(fit: Fit) -> tuple[Family, PenalisedDeviance]:
    if smoothed := fit.trained.can(HasSmooths):
        return smoothed.family, smoothed.penalised_deviance()
    plain = able(fit, HasDeviance, "anova with a gam")
    (whole,) = plain.deviances([np.arange(len(plain.design.names))])
    return plain.family, PenalisedDeviance(whole.value, whole.df_residual, plain.test_dispersion())


def _weights(fit: Fit) -> Floats:
    return fit.model.parts()[0].row_weights(fit.sample)


def _lies_within(small: Fit, large: Fit) -> bool:
    """Whether the larger has each smooth's variables in a smooth, and columns that can make the parametric ones."""
    inner, inner_offset, _, inner_smooths = _parts(small)
    _, outer_offset, outer, outer_smooths = _parts(large)
    if not all(any(own <= other for other in outer_smooths) for own in inner_smooths):
        return False
    wanted = np.vstack([inner, inner_offset - outer_offset]).T
    basis = outer.T / np.maximum(np.linalg.norm(outer, axis=1), np.finfo(float).tiny)
    left = wanted - basis @ np.linalg.lstsq(basis, wanted, rcond=None)[0]
    return bool(np.all(np.linalg.norm(left, axis=0) <= OUTSIDE * np.linalg.norm(wanted, axis=0)))


def _parts(fit: Fit) -> tuple[Floats, Floats, Floats, list[set[str]]]:
    """The parametric columns, the offset, all the columns, and the variables of each smooth."""
    design, table = fit.trained.final.design, fit.trained.inputs(fit.sample.table)
    variables = design.variables(table)
    parametric, offset = design.columns(variables, table.n), design.offset(variables, table.n)
    if (smoothed := fit.trained.can(HasSmooths)) is None:
        return parametric, offset, parametric, []
    smooths = [{*covariates, *filter(None, [by])} for covariates, by in smoothed.smooth_variables()]
    return parametric, offset, smoothed.basis(table)[0], smooths
