"""The series of a figure: a verb's table, divided by model and by event."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from rvalid.arguments import check_model_name
from rvalid.errors import RvalidError
from rvalid.plots.labels import names, plain
from rvalid.results.sources import held_out_of
from rvalid.text import clip, quoted
from rvalid.threads import captured_warnings

if TYPE_CHECKING:
    from rvalid.results.held_out import HeldOut

_UNNAMED = "predicted"


@dataclass(frozen=True, eq=False)
class Series:
    """Some predictions, and their rows of a verb's table. `place` is their model's among all the models.

    `name` is for a legend, and empty for predictions that came without one. `event` is the class, if the series is
    one of a model's several.
    """

    place: int
    name: str
    held_out: HeldOut
    table: pd.DataFrame
    event: Any = None

    @property
    def label(self) -> str:
        """The name, and whether the model has seen these rows."""
        if self.held_out.scheme.in_sample:
            return f"{self.name} (in-sample)"
        return self.name

    def rows_of(self, table: pd.DataFrame) -> pd.DataFrame:
        """This series' rows of another verb's table."""
        own = split_by_model(table)[self.place]
        return own if self.event is None else own[own.event == self.event]


def pick(labels: Sequence[Any], model: Any) -> list[int]:
    """The place of the model named, or of every model."""
    check_model_name(model)
    places = [i for i, label in enumerate(labels) if model is None or label == model]
    if not places:
        raise RvalidError(f"There is no model {clip(repr(model))}. Pass model= as {quoted(labels, last='or')}.")
    return places


def _titles(labels: list[Any]) -> list[str]:
    return [""] if labels == [_UNNAMED] else names(labels)


def named(by_model: list[HeldOut], model: Any) -> tuple[list[str], list[HeldOut]]:
    """The names for a legend, and the predictions, of the model named or of every model."""
    labels = [each.label for each in by_model]
    titles = _titles(labels)
    places = pick(labels, model)
    return [titles[i] for i in places], [by_model[i] for i in places]


def split_by_model(table: pd.DataFrame) -> list[pd.DataFrame]:
    return [part for _, part in table.groupby("model", sort=False, dropna=False)]


def model_series(
    table: pd.DataFrame, x: Any, predicted: Any, event: Any, model: Any, classes: bool | None = True
) -> list[Series]:
    """A series for each model to draw, from the table that a verb made of x."""
    with captured_warnings():  # The verb has given them.
        by_model = held_out_of(x, predicted, event, classes=classes)
    labels = [each.label for each in by_model]
    titles = _titles(labels)
    tables = split_by_model(table)
    return [Series(i, titles[i], by_model[i], tables[i]) for i in pick(labels, model)]


def timed(label: str, drawn: list[Series]) -> str:
    """An axis's label, with the horizon if the series have one and share it."""
    timings = {each.held_out.response.timing for each in drawn}
    return f"{label} {timings.pop()}".strip() if len(timings) == 1 else label


def by_event(models: list[Series]) -> list[Series]:
    """A series for each class against the rest, where a model has several."""
    found = []
    for each in models:
        if not each.held_out.response.has_several_classes:
            found.append(_naming_its_event(each))
            continue
        views = {view.event: view for view in each.held_out.as_events("This figure")}
        titles = dict(zip(views, names(views, 24, 1), strict=True))
        for event, table in each.table.groupby("event", sort=False, observed=True):
            name = titles[event] if len(models) == 1 else f"{each.name}, {titles[event]}"
            found.append(replace(each, name=name, held_out=views[event], table=table, event=event))
    return found


def _naming_its_event(each: Series) -> Series:
    """For one class that was picked out of several."""
    if each.held_out.event is None:
        return each
    return replace(each, name=", ".join(filter(None, [each.name, plain(each.held_out.event, 24, 1)])))
