"""The cross-validated deviance along a path, and the two penalties that R's cv.glmnet picks from it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints, Mask
from rvalid.errors import RvalidError
from rvalid.models.base.sample import Sample
from rvalid.models.base.trained import Choice
from rvalid.models.glmnet.path import FittedPath, NetFit, fits_at, whole_paths
from rvalid.models.glmnet.problem import CannotFitError, InnerFold, Problem
from rvalid.rng import resolve_seed
from rvalid.splits.partitions import kfold
from rvalid.splits.units import units_of
from rvalid.text import counted

_LEAST_FOLDS = 3


def inner_folds(sample: Sample, has_weight: Mask, nfolds: int, seed: int | None) -> list[InnerFold]:
    """Positions among the rows that have weight. The others are dealt too, as in R, and then left out."""
    structure = sample.inner_structure()
    units = units_of(structure)
    if units.count < _LEAST_FOLDS:
        raise RvalidError(f"glmnet cannot choose its penalty from {counted(units.count, units.noun)}. Give s a number.")
    # R's cv.glmnet deals its folds as rsample does.
    like = "rsample" if structure.time is None else None
    try:
        splits = kfold(structure, min(nfolds, units.count), resolve_seed(seed), like=like)
    except RvalidError as error:
        raise RvalidError(f"The inner folds of glmnet cannot be made. {error} Lower nfolds.") from error
    position = np.cumsum(has_weight) - 1
    folds = []
    for i in range(len(splits)):
        train, test = (position[rows[has_weight[rows]]] for rows in (splits.train_rows(i), splits.test_rows(i)))
        if len(train) and len(test):
            folds.append(InnerFold(train, test))
    if len(folds) < 2:
        raise RvalidError("Too few rows have a weight above zero for glmnet to choose its penalty. Give s a number.")
    return folds


@dataclass(frozen=True, eq=False)
class ValidatedPath:
    """The path on all the rows, with the mean held-out deviance at each penalty and its standard error."""

    problem: Problem
    alpha: float
    path: FittedPath
    estimate: Floats
    std_error: Floats

    def position(self, rule: str) -> int:
        """Where on the path "lambda.min" or "lambda.1se" is."""
        best = int(np.argmin(self.estimate))
        if rule == "lambda.min":
            return best
        return int(np.argmax(self.estimate <= self.estimate[best] + self.std_error[best]))

    def fit(self, rule: str) -> NetFit:
        """The chosen fit, to full precision. As in R, that at the largest penalty is null even for ridge."""
        position = self.position(rule)
        penalty = float(self.path.penalties[position])
        if position == 0:
            return NetFit(penalty, float(self.path.intercepts[0]), self.path.slopes[0].copy())
        return fits_at(self.problem, self.alpha, [penalty])[penalty]

    def choice(self, rule: str) -> Choice:
        penalties = self.path.penalties.tolist()
        candidates = [f"penalty={penalty:.4g}" for penalty in penalties]
        nonzero = np.count_nonzero(self.path.slopes, axis=1)
        if self.alpha == 0:  # A ridge path starts where its slopes are too small to hold, but not 0.
            nonzero[0] = nonzero.max()
        table = pd.DataFrame(
            {
                "candidate": candidates,
                "penalty": penalties,
                "nonzero": nonzero,
                "metric": self.problem.metric,
                "estimate": self.estimate,
                "std_error": self.std_error,
                "chosen": np.arange(len(penalties)) == self.position(rule),
            }
        )
        return Choice(
            chosen=candidates[self.position(rule)],
            candidates=table,
            settings=[{"penalty": penalty} for penalty in penalties],
            rule="1se" if rule == "lambda.1se" else "best",
            maximize=False,
            log_axis=True,
        )


@np.errstate(all="ignore")
def cross_validate(problem: Problem, alpha: float, folds: Sequence[InnerFold]) -> ValidatedPath:
    """Each fold fits a sequence of penalties of its own, which is interpolated onto that of all the rows."""
    paths = _paths(problem, alpha, folds)
    path = next(paths)

    def links(own: FittedPath, rows: Ints) -> Floats:
        return own.links(problem.columns.take(rows, axis=1), path.penalties) + problem.offset[rows]

    scores = [
        problem.held_out_deviance(fold, partial(links, own), len(folds)) for fold, own in zip(folds, paths, strict=True)
    ]
    deviance, weight = (np.hstack(parts) for parts in zip(*scores, strict=True))
    deviance[np.isnan(deviance)] = np.inf
    estimate = np.average(deviance, axis=1, weights=weight)
    variance = np.average((deviance - estimate[:, None]) ** 2, axis=1, weights=weight)
    return ValidatedPath(problem, alpha, path, estimate, np.sqrt(variance / (len(weight) - 1)))


def _paths(problem: Problem, alpha: float, folds: Sequence[InnerFold]) -> Iterator[FittedPath]:
    """That of all the rows, and then each fold's."""
    done = 0
    try:
        for loss in problem.losses(folds):
            yield from whole_paths(problem, loss, alpha)
            done += len(loss.sizes)
    except CannotFitError as error:
        if fold := done + error.fit:
            raise RvalidError(f"Give s a number, since glmnet cannot fit inner fold {fold}. {error}") from error
        raise
