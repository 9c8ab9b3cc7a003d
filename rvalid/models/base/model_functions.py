"""Decorators that tell type checkers what a function such as `lm` returns: a model without data, and a fit with it."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Protocol, cast, overload

from rvalid.families import Family
from rvalid.frames import Data
from rvalid.models.base.model import Fit, Model

P = ParamSpec("P")
"""The function's arguments after `data`."""


class ModelFunction(Protocol[P]):
    @overload
    def __call__(self, formula: str, data: None = None, *args: P.args, **kwargs: P.kwargs) -> Model: ...
    @overload
    def __call__(self, formula: str, data: Data, *args: P.args, **kwargs: P.kwargs) -> Fit: ...


class FamilyModelFunction(Protocol[P]):
    @overload
    def __call__(
        self, formula: str, family: Family | str = ..., data: None = None, *args: P.args, **kwargs: P.kwargs
    ) -> Model: ...
    @overload
    def __call__(
        self, formula: str, family: Family | str = ..., data: Data = ..., *args: P.args, **kwargs: P.kwargs
    ) -> Fit: ...


def model_function(function: Callable[Concatenate[str, Data | None, P], Model | Fit]) -> ModelFunction[P]:
    """For ``function(formula, data, *, ...)``, which is left as it is."""
    return cast(ModelFunction[P], function)


def family_model_function(
    function: Callable[Concatenate[str, Family | str, Data | None, P], Model | Fit],
) -> FamilyModelFunction[P]:
    """For ``function(formula, family, data, *, ...)``.

    R matches named arguments first, so in ``glm(formula, data, family=binomial)`` the second is the data.
    """
    call: Callable[..., Model | Fit] = function

    @wraps(function)
    def matched(*positional: Any, **named: Any) -> Model | Fit:
        if len(positional) == 2 and "family" in named and "data" not in named:
            return call(positional[0], data=positional[1], **named)
        return call(*positional, **named)

    return cast(FamilyModelFunction[P], matched)
