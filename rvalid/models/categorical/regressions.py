"""The models multinom and polr."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from rvalid.arrays import Floats, Mask
from rvalid.errors import RvalidError
from rvalid.formula.terms import Terms
from rvalid.formula.values.collation import sort_key
from rvalid.formula.values.vectors import Factor, Numbers, Value, as_factor
from rvalid.frames import Data, PerRow
from rvalid.models.base.aliasing import fit_notes
from rvalid.models.base.formula_model import FormulaModel
from rvalid.models.base.model import Fit, Model, Setting, fit_or_specify
from rvalid.models.base.model_functions import model_function
from rvalid.models.base.notes import Note, absent_classes
from rvalid.models.base.sample import Sample
from rvalid.models.base.traits import Traits
from rvalid.models.categorical.fitting import CategoricalSolution, fit_multinomial, fit_ordinal
from rvalid.models.categorical.trained import TrainedMultinom, TrainedPolr
from rvalid.responses.binary import is_classes
from rvalid.responses.classes import class_response
from rvalid.responses.response import Response
from rvalid.text import clip, quoted

_TRAITS = Traits(blurs_ties=True, has_coefficients=True)


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Multinom(FormulaModel):
    """The specification that `multinom` makes."""

    def __repr__(self) -> str:
        return self.describe("multinom")

    @property
    def traits(self) -> Traits:
        return _TRAITS

    def kind(self, setting: Setting) -> str:
        return "a multinomial logistic regression"

    def terms(self, header: tuple[str, ...]) -> Terms:
        terms = super().terms(header)
        if terms.offsets:
            raise RvalidError(f"multinom takes no offset(), but {clip(self.formula)!r} has one. Leave it out.")
        return terms

    def code_response(self, name: str, value: Value, weights: Floats | None) -> Response:
        if isinstance(value, Numbers) and value.values.size > len(value):
            raise RvalidError(
                f"The response {name!r} has a column for each class. Give each class a row instead, as pandas.melt "
                "does, and pass the counts as weights=."
            )
        is_pair_of_codes = not is_classes(value) and len(as_factor(value).used()) == 2
        return class_response(name, as_factor(value) if is_pair_of_codes else value)

    def train(self, sample: Sample) -> TrainedMultinom:
        variables, design = self.learn(sample)
        weights, used = _weights(self, sample)
        columns = design.columns(variables, sample.table.n)[:, used]
        solution = fit_multinomial(columns, sample.response.values[used].astype(np.intp), weights)
        notes = _notes(solution, design.names, sample.response)
        return TrainedMultinom(design=design, notes=notes, model=self, sample=sample, solution=solution)


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Polr(FormulaModel):
    """The specification that `polr` makes."""

    def __repr__(self) -> str:
        return self.describe("polr")

    @property
    def traits(self) -> Traits:
        return _TRAITS

    def kind(self, setting: Setting) -> str:
        return "a proportional-odds logistic regression"

    def terms(self, header: tuple[str, ...]) -> Terms:
        terms = super().terms(header)
        if not terms.intercept:
            raise RvalidError("The thresholds of polr are its intercepts, and cannot be removed. Drop the 0 or − 1.")
        return terms

    def code_response(self, name: str, value: Value, weights: Floats | None) -> Response:
        is_one_column = isinstance(value, Factor) or value.values.ndim == 1
        if is_one_column and len(levels := as_factor(value).used()) < 3:
            raise RvalidError(
                f"polr needs three or more classes, but {name!r} holds only {quoted(levels)}. "
                "For two use glm(..., family=binomial)."
            )
        response = class_response(name, value, ordered=True)
        if isinstance(value, Numbers) or value.ordered:
            return response
        remedy = f"Give the order with ordered({name}, levels=c(...)), or make the column an ordered Categorical."
        if value.origin == "text":
            raise RvalidError(f"polr needs ordered classes, but {name!r} is text ({quoted(levels, 5)}). {remedy}")
        if all(level[0].isalpha() for level in levels) and list(levels) == sorted(levels, key=sort_key):
            raise RvalidError(
                f"polr needs ordered classes, but those of {name!r} are in alphabetical order, which may be an "
                f"accident: {quoted(levels, 5)}. {remedy}"
            )
        return response

    def train(self, sample: Sample) -> TrainedPolr:
        variables, design = self.learn(sample)
        weights, used = _weights(self, sample)
        columns = design.columns(variables, sample.table.n)[1:, used]
        offset = design.offset(variables, sample.table.n)[used]
        solution = fit_ordinal(columns, sample.response.values[used].astype(np.intp), weights, offset)
        notes = _notes(solution, design.names[1:], sample.response)
        return TrainedPolr(design=design, notes=notes, model=self, sample=sample, solution=solution)


def _weights(model: FormulaModel, sample: Sample) -> tuple[Floats, Mask]:
    """The weights that are not zero, and the rows that have them."""
    weights = model.row_weights(sample)
    used = weights > 0
    positions = sample.response.values[used]
    if positions.min() == positions.max():
        only = sample.response.classes[int(positions[0])]
        raise RvalidError(f"Every training row is of the class {only!r}. Spread the classes with strata=.")
    return weights[used], used


def _notes(solution: CategoricalSolution, names: tuple[str, ...], response: Response) -> list[Note]:
    return absent_classes(response, solution.present) + fit_notes(names, solution.kept, solution.maximum.status)


@model_function
def multinom(
    formula: str,
    data: Data | None = None,
    *,
    weights: PerRow | None = None,
    subset: str | None = None,
    env: Mapping[str, object] | None = None,
) -> Model | Fit:
    """A multinomial logistic regression, for classes with no order. In R: ``nnet::multinom``.

    Each class has its own coefficients, for its log odds against the first class.

    Parameters
    ----------
    formula, data, weights, subset, env
        As for `lm`. The response is text, a factor or whole numbers. A weight counts cases.

    Examples
    --------
    >>> coef(multinom("factor(origin) ~ mpg", dataset("auto"))).unstack().round(2)
    term     (Intercept)   mpg
    y_level
    2              -5.25  0.17
    3              -6.79  0.23
    """
    model = Multinom(formula=formula, weights=weights, subset=subset, env=env)
    return fit_or_specify(model, data)


@model_function
def polr(
    formula: str,
    data: Data | None = None,
    *,
    weights: PerRow | None = None,
    subset: str | None = None,
    env: Mapping[str, object] | None = None,
) -> Model | Fit:
    """A proportional-odds logistic regression, for ordered classes. In R: ``MASS::polr``.

    A positive coefficient favours the higher classes. `coef` gives the slopes, and `tidy` the thresholds too.

    Parameters
    ----------
    formula, data, weights, subset, env
        As for `lm`. The response is a factor, whose levels give the order, or whole numbers. A weight counts cases.

    Examples
    --------
    >>> coef(polr("cut(mpg, c(0, 20, 30, 50)) ~ horsepower", dataset("auto"))).round(3).to_dict()
    {'horsepower': -0.093}
    """
    model = Polr(formula=formula, weights=weights, subset=subset, env=env)
    return fit_or_specify(model, data)
