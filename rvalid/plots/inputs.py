"""Picking models out of what the verbs return."""

import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import pandas as pd

from rvalid.arguments import number
from rvalid.assess.sources import assessments_of
from rvalid.errors import RvalidError, RvalidWarning
from rvalid.plots.labels import names
from rvalid.resampling.assessment import Assessment
from rvalid.text import clip, quoted


class Shown(NamedTuple):
    """A model to draw: its place among all the models, its name for a legend, and its rows of a verb's table."""

    place: int
    name: str
    held: Assessment
    table: pd.DataFrame


def pick(labels: Sequence[Any], model: Any) -> list[int]:
    """The place of the model named, or of every model."""
    places = [i for i, label in enumerate(labels) if model is None or label == model]
    if not places:
        raise RvalidError(f"There is no model {clip(repr(model))}. Pass model= as {quoted(labels, last='or')}.")
    return places


def quietly() -> AbstractContextManager[Any]:
    """For a second look at an input, whose warnings the first has given."""
    return warnings.catch_warnings(action="ignore", category=RvalidWarning)


def by_model(table: pd.DataFrame) -> list[pd.DataFrame]:
    return [part for _, part in table.groupby("model", sort=False, dropna=False)]


def shown(
    table: pd.DataFrame, x: Any, predicted: Any, event: Any, model: Any, classes: bool | None = True
) -> list[Shown]:
    """The models to draw from the table that a verb made of x."""
    with quietly():
        helds = assessments_of(x, predicted, event, classes=classes)
    labels, parts = [held.label for held in helds], by_model(table)
    titles = names(labels)
    return [Shown(i, titles[i], helds[i], parts[i]) for i in pick(labels, model)]


def check_threshold(threshold: Any) -> float | None:
    return None if threshold is None else number("threshold", threshold)
