"""The coefficients of a penalised fit along its path."""

from typing import Any

from rvalid.errors import RvalidError
from rvalid.fits.given_fits import able
from rvalid.models.base.abilities import HasPenaltyPath, PenaltyPath


def penalty_path(fit: Any) -> PenaltyPath:
    """The part of the path that a log axis can show, and the columns that are not zero all along it."""
    path = able(fit, HasPenaltyPath, "plot_path", "glmnet").penalty_path()
    slopes = path.slopes[path.penalties > 0]
    moves = (slopes != 0).any(axis=0)
    if not moves.any():
        raise RvalidError("Every coefficient is zero at every penalty, so there is no path to draw.")
    names = tuple(name for name, is_moving in zip(path.names, moves, strict=True) if is_moving)
    return PenaltyPath(path.penalties[path.penalties > 0], slopes[:, moves], names, path.chosen)
