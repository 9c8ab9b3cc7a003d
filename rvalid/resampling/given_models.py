"""The `model` argument of a scheme: one model or fit, or a list or a dict of them."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np
import pandas as pd

from rvalid.arrays import Ints
from rvalid.errors import RvalidError
from rvalid.metrics.for_distributions import WHICH_MODELS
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


def refuse_other_data(fits: Sequence[Fit], frame: pd.DataFrame, rows: Ints) -> None:
    """A scheme refits, so on other data its figures would not be those of the fit that it was given."""
    if not all(fit.model.traits.is_fixed or _has_own_rows(fit, frame, rows) for fit in fits):
        raise RvalidError(
            "The fit was made on other data, and this would refit it. To score the fit as it is, use "
            "external(fit, data). To refit its model on these data, pass fit.model."
        )


def _has_own_rows(fit: Fit, frame: pd.DataFrame, rows: Ints) -> bool:
    """Whether the frame is the fit's own, or has the same complete rows in any order."""
    if fit.frame is frame:
        return True
    names = [name for name in fit.sample.table.columns if name in fit.frame.columns and name in frame.columns]
    if not names:
        return len(fit.rows) == len(rows)
    own, given = (pd.util.hash_pandas_object(each[names], index=False).to_numpy() for each in (fit.frame, frame))
    return any(np.array_equal(np.sort(a), np.sort(b)) for a, b in ((own, given), (own[fit.rows], given[rows])))


def refuse_pretrained(models: Mapping[Any, Model]) -> None:
    """For a scheme that takes its test rows from the one table."""
    for label, model in models.items():
        if model.traits.pretrained:
            raise RvalidError(
                f"{clip(str(label))!r} holds a frozen estimator, which may have been fitted to the rows that would "
                "test it. Score it on another table with external(fit, new) or holdout(model, data, test=new), or "
                "take off FrozenEstimator so that each fold fits it."
            )


def require_distribution(models: Mapping[Any, Model]) -> None:
    """For the metrics of prediction intervals."""
    for label, model in models.items():
        if not model.traits.has_distribution:
            raise RvalidError(
                f"{clip(str(label))!r} has no prediction intervals of its own, as {WHICH_MODELS} have. For any model "
                "of a number, predict(result, newdata, interval='prediction') gives conformal ones."
            )
