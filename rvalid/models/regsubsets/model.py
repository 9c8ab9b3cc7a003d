"""The specification of a search for the best subset."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rvalid.arguments import choice, whole
from rvalid.arrays import Floats
from rvalid.families import gaussian
from rvalid.formula.values.vectors import Value
from rvalid.frames import Data, PerRow
from rvalid.models.base.fold_results import FoldResults, Want
from rvalid.models.base.formula_model import FormulaModel
from rvalid.models.base.model import Fit, Model, Setting, fit_or_specify
from rvalid.models.base.model_functions import model_function
from rvalid.models.base.sample import Sample
from rvalid.models.base.trained import Trained
from rvalid.models.base.traits import Traits
from rvalid.models.regsubsets.folds import search_folds
from rvalid.models.regsubsets.training import SEARCHES, ReducedRows, search, with_response
from rvalid.responses.by_family import family_response
from rvalid.responses.response import Response
from rvalid.splits.folds import Splits

_SEARCH_WORDS = {
    "exhaustive": "an exhaustive search",
    "forward": "forward selection",
    "backward": "backward elimination",
}


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class BestSubset(FormulaModel):
    """The specification that `regsubsets` makes."""

    nvmax: int = 8
    method: str = "exhaustive"
    size: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        choice("method", self.method, SEARCHES)
        object.__setattr__(self, "nvmax", whole("nvmax", self.nvmax, 1))
        if self.size is not None:
            object.__setattr__(self, "size", whole("size", self.size, 1))

    def __repr__(self) -> str:
        extent = f"nvmax={self.nvmax}" if self.size is None else f"size={self.size}"
        return self.describe("regsubsets", f"method={self.method!r}", extent)

    @property
    def traits(self) -> Traits:
        return Traits(blurs_ties=True, has_coefficients=True, family=gaussian)

    def kind(self, setting: Setting) -> str:
        return "a linear regression on a subset of the columns,"

    def steps(self, setting: Setting) -> list[str]:
        found = f"found by {_SEARCH_WORDS[self.method]} within {setting.training_set}"
        if self.size is not None:
            return [f"The subset of {setting.numerals.count(self.size, 'column')} was {found}."]
        return [f"A subset of each size up to {self.nvmax} was {found}, and the one with the least BIC was kept."]

    def code_response(self, name: str, value: Value, weights: Floats | None) -> Response:
        return family_response(name, value, gaussian, None, weights)

    def train(self, sample: Sample) -> Trained:
        return self.train_path([self], sample)[0]

    def shares_path(self, other: Model) -> bool:
        return self.differs_only_in(other, "size", "nvmax")

    def train_path(self, models: Sequence[Model], sample: Sample) -> list[Trained]:
        wanted = [model for model in models if isinstance(model, BestSubset)]
        variables, design = self.learn(sample)
        columns = with_response(design, variables, sample.response.values)
        rows = ReducedRows.of(design, columns, self.fitting_weights(sample))
        (found,) = search([rows], self.method, max(model.size or model.nvmax for model in wanted))
        return [found.fit(model.size, model.nvmax) for model in wanted]

    def shortcut(self, sample: Sample, splits: Splits, want: Want, tick: Callable[[int], Any]) -> FoldResults | str:
        if want != "test":
            return "the folds are searched together for their test rows only"
        return search_folds(self, sample, splits, tick, method=self.method, size=self.size, nvmax=self.nvmax)


@model_function
def regsubsets(
    formula: str,
    data: Data | None = None,
    *,
    nvmax: int = 8,
    method: str = "exhaustive",
    size: int | None = None,
    weights: PerRow | None = None,
    subset: str | None = None,
    offset: str | None = None,
    env: Mapping[str, object] | None = None,
) -> Model | Fit:
    """Least squares on the best subset of the columns, chosen again in each fold. In R: ``leaps::regsubsets``.

    As in leaps, each column of the model matrix is chosen by itself, so a factor may keep only some of its dummies.
    `tuning` gives the criteria of each size, and `inclusion` how often each column was kept.

    Parameters
    ----------
    formula, data, weights, subset, offset, env
        As for `lm`. An intercept is always kept, and does not count toward the size.
    nvmax
        The largest subset that the BIC may choose.
    method
        ``"exhaustive"``, ``"forward"`` or ``"backward"``. An exhaustive search that is too large is refused.
    size
        The number of columns, in place of the choice by BIC. To choose it by cross-validation, write
        ``tune(regsubsets(...), {"size": range(1, 9)})``, which makes one search in each fold.

    Examples
    --------
    >>> fit = regsubsets("mpg ~ cylinders + horsepower + weight + acceleration + year", dataset("auto"))
    >>> coef(fit).round(4).to_dict()
    {'(Intercept)': -14.3473, 'weight': -0.0066, 'year': 0.7573}
    """
    model = BestSubset(
        formula=formula,
        nvmax=nvmax,
        method=method,
        size=size,
        weights=weights,
        subset=subset,
        offset=offset,
        env=env,
    )
    return fit_or_specify(model, data)
