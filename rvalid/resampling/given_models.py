"""The `model` argument of a scheme: one model or fit, or a list or a dict of them."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import pandas as pd

from rvalid.errors import RvalidError
from rvalid.models.base.model import Fit, Model
from rvalid.models.statsmodels.reading import fit_of, is_statsmodels
from rvalid.text import clip


class StatsmodelsFit(Protocol):
    """The results of a formula fit in statsmodels."""

    @property
    def params(self) -> pd.Series: ...


OneModel = Model | Fit | StatsmodelsFit
Models = OneModel | Sequence[OneModel] | Mapping[Any, OneModel]


def by_label(model: Any) -> dict[Any, Model | Fit]:
    """Each model or fit under its name in the results."""
    if isinstance(model, Mapping):
        given = list(model.values())
    else:
        given = list(model) if isinstance(model, list | tuple) else [model]
    if not given:
        raise _not_a_model("empty")
    items = [_checked(item) for item in given]
    labels = list(model) if isinstance(model, Mapping) else [specification(item).label for item in items]
    if len(set(labels)) < len(labels):
        twice = next(label for label in labels if labels.count(label) > 1)
        raise RvalidError(
            f"Two models have the formula {clip(twice)!r}. Name them with a dict, as in {{'a': ..., 'b': ...}}."
        )
    return dict(zip(labels, items, strict=True))


def specification(item: Model | Fit) -> Model:
    return item.model if isinstance(item, Fit) else item


def named_models(model: Any) -> tuple[dict[Any, Model], list[Fit]]:
    """The specifications by label, and those among them that came as fits."""
    given = by_label(model)
    fits = [item for item in given.values() if isinstance(item, Fit)]
    return {label: specification(item) for label, item in given.items()}, fits


def _checked(item: Any) -> Model | Fit:
    if isinstance(item, Model | Fit):
        return item
    if is_statsmodels(item):
        return fit_of(item)
    if isinstance(item, pd.DataFrame):
        raise RvalidError("The model comes first and the data second, as in cv(lm('y ~ x'), data).")
    raise _not_a_model(f"the text {clip(item)!r}" if isinstance(item, str) else f"a {type(item).__name__}")


def _not_a_model(found: str) -> RvalidError:
    return RvalidError(
        f"The model must come from lm, glm, random_forest, learner, tune or the like, as in lm('y ~ x'), "
        f"but it is {found}."
    )
