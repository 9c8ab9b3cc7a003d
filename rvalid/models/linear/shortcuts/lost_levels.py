"""Folds whose training rows lack a level of a factor, which a refit predicts as the mean of the other levels.

On the shared matrix such a fold leaves the level's effect free. One more equation fixes it, and moves no training row:
the level's coding, less the mean coding of the training rows, times the coefficients, is zero.
"""

import numpy as np

from rvalid.arrays import Floats, Ints, Mask
from rvalid.formula.contrasts import coding
from rvalid.models.linear.shortcuts.fold_problem import FoldProblem
from rvalid.models.linear.shortcuts.full_fit import FullFit


class LostLevels:
    """The equations of the factors that some fold lacks a level of, and that are in no interaction."""

    def __init__(self, task: FoldProblem, full: FullFit) -> None:
        self._task = task
        self._full = full
        design = task.design
        positions = design.term_positions()
        self._codings: dict[str, Floats] = {}
        for label in task.lacking:
            terms = [term for term in design.coded if label in dict(term)]
            # A fold's own coefficients are those of another coding.
            if len(terms) == len(terms[0]) == 1 and task.want != "coefficients":
                own = coding(design.factors[label], dict(terms[0])[label])[0]
                self._codings[label] = np.zeros((len(own), len(design.names)))
                self._codings[label][:, positions[label]] = own

    def solvable(self, folds: Ints) -> Ints:
        """Those of the folds that have an equation for each level that they lack."""
        is_solvable = self._task.has_every_level(but_for=self._codings)
        if len(self._full.basis.kept) < len(self._task.design.names):
            for label in self._codings:
                has_dummy = self._has_kept_dummy(label)
                for fold in np.flatnonzero(self._task.lacking[label] & is_solvable).tolist():
                    is_solvable[fold] = has_dummy[self._shares(label, fold) == 0].all()
        return folds[is_solvable[folds]]

    def _has_kept_dummy(self, label: str) -> Mask:
        """Where columns are aliased, a fold drops the same ones as all the rows only if it loses just such levels."""
        is_coded = self._codings[label] != 0
        is_dummy = np.zeros(is_coded.shape[1], bool)
        is_dummy[self._full.basis.kept] = True
        is_dummy &= is_coded.sum(axis=0) == 1
        return np.asarray(is_coded[:, is_dummy].any(axis=1))

    def _shares(self, label: str, fold: int) -> Floats:
        """Each level's share of the fold's training rows."""
        counts = np.bincount(self._task.design.factors[label].codes, self._task.splits.counts(np.array([fold]))[0])
        return np.asarray(counts / counts.sum())

    def information(self, folds: Ints) -> Floats | None:
        """What its equations add to each fold's information, if any of the folds has some."""
        lacking = {label: np.flatnonzero(self._task.lacking[label][folds]) for label in self._codings}
        if not any(map(len, lacking.values())):
            return None
        full = self._full
        total = np.zeros((len(folds), *full.hessian.shape))
        for label, places in lacking.items():
            on_basis = self._codings[label][:, full.basis.kept] @ full.basis.transform
            for place in places:
                shares = self._shares(label, folds[place])
                equations = on_basis[shares == 0] - shares @ on_basis
                # Any weight gives the same solution. This one puts back about the information that the fold lost.
                equations /= np.linalg.norm(equations @ full.whitener.T, axis=1, keepdims=True)
                total[place] += equations.T @ equations
        return total
