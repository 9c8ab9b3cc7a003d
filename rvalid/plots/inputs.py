"""The series of a figure: a verb's table, divided by model, by horizon, by subgroup and by event."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from rvalid.arguments import check_model_name
from rvalid.assess.subgroups import subgroups_of
from rvalid.errors import RvalidError
from rvalid.plots.labels import names, plain
from rvalid.results.held_out import HeldOut
from rvalid.results.sources import held_out_of
from rvalid.text import clip, quoted
from rvalid.threads import captured_warnings

_UNNAMED = "predicted"
_MOST_SUBGROUP_SERIES = 12


@dataclass(frozen=True, eq=False)
class Series:
    """Some predictions, and their rows of a verb's table. `place` is their model's among all the models.

    `name` is for a legend, and empty for predictions that came without one. `event` is the class, if the series is
    one of a model's several, and `subgroup` the value of a plot's `by`.
    """

    place: int
    name: str
    held_out: HeldOut
    table: pd.DataFrame
    event: Any = None
    subgroup: Any = None

    @property
    def label(self) -> str:
        """The name, and whether the model has seen these rows."""
        if self.held_out.scheme.in_sample:
            return f"{self.name} (in-sample)"
        return self.name

    def rows_of(self, table: pd.DataFrame) -> pd.DataFrame:
        """This series' rows of another verb's table."""
        own = split_by_model(table)[self.place]
        for name, value in self.held_out.keys.items():
            own = own[own[name] == value]
        if self.subgroup is not None:
            own = own[own.subgroup == self.subgroup]
        return own if self.event is None else own[own.event == self.event]


def pick(labels: Sequence[Any], model: Any) -> list[int]:
    """The place of the model named, or of every model."""
    check_model_name(model)
    places = [i for i, label in enumerate(labels) if model is None or label == model]
    if not places:
        raise RvalidError(
            f"There is no model {clip(repr(model))}. Pass model= as {quoted(dict.fromkeys(labels), last='or')}."
        )
    return places


def titles_of(labels: Sequence[Any], keys: Sequence[Mapping[str, Any]]) -> list[str]:
    """The names for a legend of some models, each with the keys that tell its series apart, such as the horizon."""
    places, distinct = _places(labels), list(dict.fromkeys(labels))
    is_nameless = distinct == [_UNNAMED] or (len(distinct) == 1 and len(labels) > 1)
    titles = [""] if is_nameless else names(distinct)
    found = []
    for place, own in zip(places, keys, strict=True):
        apart = ", ".join(f"{name} {value:g}" for name, value in own.items())
        found.append(", ".join(filter(None, [titles[place], apart])) if titles[place] else apart.capitalize())
    return found


def _places(labels: Sequence[Any]) -> list[int]:
    """Each label's place among the distinct ones."""
    distinct = list(dict.fromkeys(labels))
    return [distinct.index(label) for label in labels]


def named(by_model: list[HeldOut], model: Any) -> tuple[list[str], list[HeldOut]]:
    """The names for a legend, and the predictions, of the model named or of every model."""
    labels = [each.label for each in by_model]
    titles = titles_of(labels, [each.keys for each in by_model])
    places = pick(labels, model)
    return [titles[i] for i in places], [by_model[i] for i in places]


def split_by_model(table: pd.DataFrame) -> list[pd.DataFrame]:
    return [part for _, part in table.groupby("model", sort=False, dropna=False)]


def model_series(
    table: pd.DataFrame, x: Any, predicted: Any, event: Any, model: Any, classes: bool | None = True
) -> list[Series]:
    """A series for each model and horizon to draw, from the table that a verb made of x."""
    with captured_warnings():  # The verb has given them.
        by_model = held_out_of(x, predicted, event, classes=classes)
    labels = [each.label for each in by_model]
    titles, places = titles_of(labels, [each.keys for each in by_model]), _places(labels)
    whole = (Series(places[i], titles[i], by_model[i], table) for i in pick(labels, model))
    # A fit's own residuals are listed once, under its first horizon.
    return [replace(each, table=own) for each in whole if len(own := each.rows_of(table))]


def timed(label: str, drawn: list[Series]) -> str:
    """An axis's label, with the horizon if the series have one and share it."""
    timings = {each.held_out.response.timing for each in drawn}
    return f"{label} {timings.pop()}".strip() if len(timings) == 1 else label


def by_subgroup(models: list[Series], by: str | None) -> list[Series]:
    """A series for each value of a column, if one is named."""
    if by is None:
        return models
    found = []
    for each in models:
        with captured_warnings():  # The verb has given them.
            parts = dict(subgroups_of(each.held_out, by))
        for title, (value, part) in zip(names(parts, 24, 1), parts.items(), strict=True):
            name = f"{plain(by, 24, 1)} = {title}" if len(models) == 1 else f"{each.name}, {title}"
            table = each.table[each.table.subgroup == value]
            found.append(replace(each, name=name, held_out=part, table=table, subgroup=value))
    if len(found) > _MOST_SUBGROUP_SERIES:
        raise RvalidError(
            f"by={clip(by)!r} makes {len(found):,} curves, and more than {_MOST_SUBGROUP_SERIES} cannot be told apart. "
            "Pick one model with model=, merge subgroups, or use plot_subgroups."
        )
    return found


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
