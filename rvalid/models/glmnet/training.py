"""From a sample to elastic nets at some penalties, which share one matrix and one path."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from rvalid.errors import RvalidError
from rvalid.families import Family
from rvalid.formula.design import term_widths
from rvalid.models.base.inner_folds import inner_structure
from rvalid.models.base.notes import Note
from rvalid.models.base.sample import Sample
from rvalid.models.base.specification import Specification
from rvalid.models.base.trained import Choice, Trained
from rvalid.models.glmnet.choice import Curve, Fold, cross_validate
from rvalid.models.glmnet.path import Path, path_through, solver_for
from rvalid.models.glmnet.problem import Problem
from rvalid.models.glmnet.trained import TrainedNet
from rvalid.rng import resolve_seed
from rvalid.splits.partitions import kfold
from rvalid.splits.units import units_of
from rvalid.text import counted

_UNCONVERGED = Note(
    "unconverged penalty",
    message="glmnet did not converge{where}, as happens when a tiny penalty lets the predictors separate the "
    "response. Use a larger s.",
)
_UNDETERMINED = Note(
    "no penalty",
    message="With s=0 the data do not determine glmnet's coefficients{where}: there are more columns than rows, or "
    "the predictors separate the response. Use a positive s.",
)
_LEAST_FOLDS = 3


class Training:
    """Rows of zero weight are dealt into the inner folds, as in R, and then left out."""

    def __init__(
        self, model: Specification, sample: Sample, family: Family, alpha: float, nfolds: int, seed: int | None
    ) -> None:
        variables, self._design = model.learn(sample)
        self._sample = sample
        self._nfolds = nfolds
        self._seed = seed
        n = sample.table.n
        terms = self._design.terms
        weights = model.fitting_weights(sample)
        weights = np.ones(n) if weights is None else weights
        if not weights.any():
            raise RvalidError("Every training row has a weight of zero.")
        offset = self._design.offset(variables, n)
        columns = self._design.columns(variables, n)[int(terms.intercept) :]
        if max(columns.max(initial=0), -columns.min(initial=0)) > 1e140:
            raise RvalidError("Products of the predictors are too large to compute. Rescale them.")
        offset = np.zeros(n) if offset is None else offset
        problem = Problem(columns, sample.response.values, weights, offset, family, alpha, terms.intercept)
        self._used = weights > 0
        self._problem = problem if self._used.all() else problem.take(np.flatnonzero(self._used))
        self._labels = tuple(":".join(term) for term in terms.terms)
        self._term_of_column = np.repeat(np.arange(len(self._labels)), term_widths(self._design.coded, variables))

    def fits(self, penalties: Sequence[float | str]) -> list[Trained]:
        """A fit for each number or rule."""
        numbers = sorted({float(s) for s in penalties if not isinstance(s, str)}, reverse=True)
        found: dict[float | str, Trained] = {s: self._chosen_by(s) for s in penalties if isinstance(s, str)}
        if numbers:
            path = path_through(solver_for(self._problem), self._problem, numbers)
            found |= {s: self._at(path, place, path.converged) for place, s in enumerate(numbers)}
        return [found[s] for s in penalties]

    def _at(self, path: Path, place: int, converged: bool) -> TrainedNet:
        slopes = path.slopes[place]
        kept = tuple(self._labels[term] for term in np.unique(self._term_of_column[slopes != 0]))
        made = Choice(chosen=f"{len(kept):,} of {counted(len(self._labels), 'term')}", offered=self._labels, kept=kept)
        notes = [] if converged else [_UNCONVERGED]
        if path.penalties[place] == 0 and self._is_undetermined(path, place):
            notes = [_UNDETERMINED]
        return TrainedNet(
            design=self._design,
            notes=notes,
            choices=(made,),
            family=self._problem.family,
            beta=np.append(path.intercepts[place], slopes) if self._problem.intercept else slopes,
        )

    def _is_undetermined(self, path: Path, place: int) -> bool:
        """Whether a fit with no penalty has too many columns, or means that have run to the edge of their range."""
        problem = self._problem
        with np.errstate(all="ignore"):
            eta = path.intercepts[place] + path.slopes[place] @ problem.columns + problem.offset
            variances = problem.family.variance(problem.family.curve.inverse(eta))
        return len(problem.columns) + problem.intercept > len(problem.y) or bool(variances.min() < 1e-8)

    def _chosen_by(self, rule: str) -> TrainedNet:
        curve = self._curve
        penalties = curve.path.penalties
        place = curve.position(rule)
        nonzero = np.count_nonzero(curve.path.slopes, axis=1)
        if self._problem.alpha == 0:  # A ridge path starts where its slopes are too small to hold, but not 0.
            nonzero[0] = nonzero[1]
        table = pd.DataFrame(
            {
                "candidate": [f"penalty={penalty:.4g}" for penalty in penalties],
                "penalty": penalties,
                "nonzero": nonzero,
                "metric": "deviance" if self._problem.family.has_own_deviance else "mse",
                "estimate": curve.estimate,
                "std_error": curve.std_error,
                "chosen": np.arange(len(penalties)) == place,
            }
        )
        fit = self._at(curve.path, place, curve.converged)
        made = replace(
            fit.choices[0],
            chosen=table.candidate[place],
            candidates=table,
            settings=[{"penalty": penalty} for penalty in penalties.tolist()],
            rule="1se" if rule == "lambda.1se" else "best",
            maximize=False,
            log_axis=True,
        )
        return replace(fit, choices=(made,))

    @cached_property
    def _curve(self) -> Curve:
        structure = inner_structure(self._sample)
        units = units_of(structure)
        if units.count < _LEAST_FOLDS:
            raise RvalidError(
                f"glmnet cannot choose its penalty from {counted(units.count, units.noun)}. Give s a number."
            )
        # R's cv.glmnet deals its folds as rsample does.
        like = "rsample" if structure.time is None else None
        try:
            splits = kfold(structure, min(self._nfolds, units.count), resolve_seed(self._seed), like=like)
        except RvalidError as error:
            raise RvalidError(f"The inner folds of glmnet cannot be made. {error} Lower nfolds.") from error
        place = np.cumsum(self._used) - 1
        folds = []
        for i in range(len(splits)):
            train, test = (place[rows[self._used[rows]]] for rows in (splits.train_rows(i), splits.test_rows(i)))
            if len(train) and len(test):
                folds.append(Fold(train, test))
        if len(folds) < 2:
            raise RvalidError(
                "Too few rows have a weight above zero for glmnet to choose its penalty. Give s a number."
            )
        return cross_validate(self._problem, folds)
