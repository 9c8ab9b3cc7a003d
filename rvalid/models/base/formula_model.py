"""A model whose response and predictors come from one formula."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.families import Family, gaussian
from rvalid.formula.parser import parse_formula
from rvalid.formula.syntax import names_in
from rvalid.formula.values.vectors import Value
from rvalid.models.base.model import Model, Setting
from rvalid.models.base.specification import Specification
from rvalid.responses.by_family import family_response
from rvalid.responses.response import Response
from rvalid.text import named, series_of, suggestion


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class FormulaModel(Specification, Model):
    """A new model subclasses this, and writes `code_response` and `train`."""

    def __repr__(self) -> str:
        return self.describe(type(self).__name__)

    @property
    def label(self) -> str:
        return self.formula

    def parts(self) -> Sequence[Specification]:
        return [self]

    def kind(self, setting: Setting) -> str:
        """What sort of model this is, with its article: "a random forest"."""
        return "a model"

    def phrase(self, setting: Setting) -> str:
        details = [f"the formula {self.formula}"]
        details += [f"{name} = {value}" for name, value in self.env.items() if isinstance(value, int | float | str)]
        if self.offset is not None:
            details.append(f"the offset {self.offset}")
        if self.weights is not None:
            details.append(f"prior weights {named(self.weights)}" if isinstance(self.weights, str) else "prior weights")
        if self.subset is not None:
            details.append(f"only the rows where {self.subset}")
        if self.traits.seed is not None:
            details.append(f"its own seed of {self.traits.seed}")
        return f"{self.kind(setting)} with {series_of(details)}"

    def differs_only_in(self, other: Model, *names: str) -> bool:
        """Whether another model is this one but for those arguments."""
        if not isinstance(other, type(self)) or other.weights_key != self.weights_key:
            return False
        if other.env.keys() != self.env.keys():
            return False
        plain = [item.name for item in fields(self) if item.name not in (*names, "weights", "env")]
        same_env = all(np.array_equal(value, other.env[name]) for name, value in self.env.items())
        return same_env and all(getattr(self, name) == getattr(other, name) for name in plain)

    def with_arguments(self, arguments: Mapping[str, Any]) -> Self:
        own = [item.name for item in fields(self)]
        in_formula = names_in(parse_formula(self.formula).predictors, within_lags=True)
        for name in arguments:
            if name not in own and name not in in_formula:
                hint = suggestion(str(name), [*own, *in_formula])
                raise RvalidError(f"{name!r} is neither an argument of the model nor a name in its formula.{hint}")
        changes = {name: value for name, value in arguments.items() if name in own}
        values = {name: value for name, value in arguments.items() if name not in own}
        changes.setdefault("env", {**self.env, **values})
        return replace(self, **changes)


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class FamilyModel(FormulaModel):
    """A model whose response is that of a glm with this family."""

    family: Family = gaussian

    def code_response(self, name: str, value: Value, weights: Floats | None) -> Response:
        return family_response(name, value, self.family, self.event, weights)
