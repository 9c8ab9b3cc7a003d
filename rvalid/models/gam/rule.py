"""A gam's linear predictor, as it is written down."""

import numpy as np

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.formula.design import Design
from rvalid.models.gam.bases import CubicPieces
from rvalid.models.gam.fitting import AdditivePredictor
from rvalid.models.gam.smooths import Smooth
from rvalid.rules import curves
from rvalid.rules.designs import SpelledDesign
from rvalid.rules.score import Score
from rvalid.rules.sums import Sum, product
from rvalid.text import clip


def additive_score(predictor: AdditivePredictor, design: Design) -> Score:
    spelled = SpelledDesign(design)
    widths = [len(design.names), *(len(smooth.labels) * len(smooth.penalty) for smooth in predictor.smooths)]
    beta = np.zeros(sum(widths))
    beta[predictor.kept] = predictor.beta
    parametric, *others = np.split(beta, np.cumsum(widths)[:-1])
    score = spelled.score(parametric)
    for smooth, own in zip(predictor.smooths, others, strict=True):
        x = spelled.speller.text(design.terms.variables[smooth.covariates[0]])
        multipliers: list[Sum] = [{(): 1.0}] if smooth.by is None else spelled.variable(smooth.by, True)
        copies = own.reshape(len(smooth.labels), len(smooth.penalty))
        for multiplier, weights in zip(multipliers[len(multipliers) - len(copies) :], copies, strict=True):
            score = score.plus(product([multiplier, _curve(smooth, x, weights)]))
    return score


def _curve(smooth: Smooth, x: str, weights: Floats) -> Sum:
    """A thin-plate spline has a knot at every value in the data, so it is drawn again on others."""
    curve = smooth.basis.combined(weights[:, None])
    if not isinstance(curve, CubicPieces):
        raise RvalidError(
            f"{clip(smooth.labels[0])} is a sum over the points of the training rows, so writing it down would "
            "publish them. For a surface that can be written down use ns(x, 3) * ns(z, 3)."
        )
    if smooth.has_knots_at_values:
        return curves.redrawn(x, lambda points: curve.at(points[:, None])[:, 0], curve.knots[1], curve.knots[-2])
    if curve.cyclic:
        x = curves.on_cycle(x, curve.knots[0], curve.knots[-1])
    return curves.piecewise(x, curve.knots, curve.coefficients[::-1, :, 0].T, is_smooth=True)
