"""Smooths as learned on the training rows, and their columns on any rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.formula.design import Variables, term_columns
from rvalid.formula.syntax import deparse
from rvalid.formula.values.vectors import Factor, vector
from rvalid.models.gam.bases import Basis, PenalisedBasis
from rvalid.models.gam.cubic_splines import cyclic_spline, natural_spline
from rvalid.models.gam.terms import SmoothTerm
from rvalid.models.gam.thin_plate import thin_plate_curve, thin_plate_surface
from rvalid.numerics.linalg import LM_TOLERANCE
from rvalid.text import clip

_CURVES = {"tp": thin_plate_curve, "cr": natural_spline, "cc": cyclic_spline}
_STARTING_SHARES = {("tp", 1): 0.25, ("tp", 2): 0.45, ("cr", 1): 0.67, ("cc", 1): 0.67}
"""For a basis and its number of variables, the share of its wiggly functions' degrees of freedom at which the search
for the smoothing starts. They are near those of mgcv's starting fits, so that of several minima we mostly reach the
same one."""
_WIDEST_RANGE = 1e90  # Its cube must be a float, and so must the cube of its inverse.


@dataclass(frozen=True, eq=False)
class Smooth:
    """One `s()` term. It has a copy of its columns for each of `labels`: one for each level of a `by` factor.

    `covariates` and `by` are labels of the design's variables. Each copy has a smoothing parameter, which multiplies
    `penalty`: a number for each function of the `basis`, and 0 for a straight one.
    """

    labels: tuple[str, ...]
    covariates: tuple[str, ...]
    by: str | None
    basis: Basis
    penalty: Floats
    has_knots_at_values: bool

    def columns(self, variables: Variables) -> Floats:
        """Transposed, copy after copy."""
        return self.copies(self.basis.at(_points(self.covariates, variables)).T, variables)

    def copies(self, columns: Floats, variables: Variables) -> Floats:
        if self.by is None:
            return columns
        multipliers = list(term_columns(((self.by, True),), variables))
        return np.vstack([columns * each for each in multipliers[len(multipliers) - len(self.labels) :]])


def learn_smooth(term: SmoothTerm, variables: Variables, env: Mapping[str, Any]) -> tuple[Smooth, Floats]:
    """The smooth, and its columns on the training rows."""
    covariates = tuple(map(deparse, term.covariates))
    by = None if term.by is None else deparse(term.by)
    _check_types(term, covariates, by, variables)
    points = _points(covariates, variables)
    functions, root = _basis(term, points, env)
    values = functions.at(points)
    mixture, penalty = _diagonalising(values, root)
    penalty = _scaled(penalty, _STARTING_SHARES[term.basis(env), len(covariates)])
    labels: tuple[str, ...] = (term.label,)
    keeps_constant = False
    if by is not None:
        multiplier = variables[by]
        if isinstance(multiplier, Factor):
            # As in mgcv, the first level of an ordered factor is a reference, with no curve of its own.
            labels = tuple(f"{term.label}:{by}{level}" for level in multiplier.levels[int(multiplier.ordered) :])
        else:
            labels = (f"{term.label}:{by}",)
            keeps_constant = bool(np.ptp(multiplier.values) > 0)
    if not keeps_constant:  # It would be the intercept over again, or a level's own.
        mixture, penalty = mixture[:, :-1], penalty[:-1]
    smooth = Smooth(labels, covariates, by, functions.combined(mixture), penalty, term.basis(env) == "tp")
    return smooth, smooth.copies(mixture.T @ values.T, variables) if labels else np.empty((0, len(points)))


def _check_types(term: SmoothTerm, covariates: tuple[str, ...], by: str | None, variables: Variables) -> None:
    for label in [*covariates, *filter(None, [by])]:
        value = variables[label]
        if isinstance(value, Factor) and label in covariates:
            raise RvalidError(
                f"{clip(term.written)} needs numbers, and {clip(label)} is a factor. Make it a term of its own, or "
                f"for a curve in each of its levels write s(x, by = {clip(label)})."
            )
        if not isinstance(value, Factor) and value.values.size > len(value):
            raise RvalidError(f"{clip(label)} has several columns, so it cannot be a variable of {clip(term.written)}.")


def _points(covariates: tuple[str, ...], variables: Variables) -> Floats:
    return np.column_stack([vector(variables[label]) for label in covariates])


def _basis(term: SmoothTerm, points: Floats, env: Mapping[str, Any]) -> PenalisedBasis:
    k = term.size(env)
    is_curve = points.shape[1] == 1
    distinct = np.unique(points) if is_curve else np.unique(points, axis=0)
    if len(distinct) < k:
        remedy = f"Set k = {len(distinct)} or less" if len(distinct) > 3 else "Make it a plain term"
        raise RvalidError(
            f"{clip(term.written)} has k = {k} basis functions, but only {len(distinct)} distinct values to fit them "
            f"to. {remedy}, or use factor()."
        )
    if not 1 / _WIDEST_RANGE < np.ptp(points, axis=0).max() < _WIDEST_RANGE:
        raise RvalidError(
            f"The values of {clip(term.written)} are too large or too small to compute with. Rescale them."
        )
    if is_curve:
        return _CURVES[term.basis(env)](distinct, k)
    centred = distinct - distinct.mean(axis=0)
    if np.linalg.matrix_rank(centred / np.maximum(np.ptp(centred, axis=0), 1 / _WIDEST_RANGE), rtol=LM_TOLERANCE) < 2:
        raise RvalidError(f"The points of {clip(term.written)} lie on one line. Smooth one of the two variables.")
    return thin_plate_surface(distinct, points.mean(axis=0), k)


def _diagonalising(values: Floats, root: Floats) -> tuple[Floats, Floats]:
    """The mixture of the functions that is orthonormal over these rows and has a diagonal penalty, and that diagonal.

    This is Demmler and Reinsch's basis. The constant stays last, so every other function sums to zero.
    """
    n, k = values.shape
    wiggly = len(root)
    # Factoring from the constant backwards adds only straight functions to the wiggly ones, at no penalty.
    upper = np.linalg.qr(values[:, ::-1], mode="r")
    upper *= np.sign(np.diagonal(upper))[:, None] / np.sqrt(n)
    mixture = np.linalg.inv(upper)[::-1, ::-1].copy()
    _, sizes, rotation = np.linalg.svd(root @ mixture[:wiggly, :wiggly])
    mixture[:, :wiggly] = mixture[:, :wiggly] @ rotation.T
    return mixture, np.append(sizes**2, np.zeros(k - wiggly))


def _scaled(penalty: Floats, share: float) -> Floats:
    """So that, against an information of 1, it leaves the wiggly functions that share of their degrees of freedom."""
    logs = np.log(penalty[penalty > 0])
    shifts = np.arange(-logs.max() - 3, -logs.min() + 3, 0.25)
    shares = np.mean(1 / (1 + np.exp(shifts[:, None] + logs)), axis=1)
    return np.asarray(penalty * np.exp(np.interp(-share, -shares, shifts)))
