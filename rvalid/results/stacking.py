"""Stacking the tables of several models into the one that a verb returns."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from rvalid.metrics.metric import Metric
from rvalid.results.held_out import HeldOut
from rvalid.text import listing


def repeated(label: Any, n: int) -> Any:
    """A column that holds one label n times."""
    return pd.Series([label]).array.take(np.zeros(n, np.intp))


def stack(tables: Iterable[tuple[Any, Mapping[str, Any]]], level: float | None = None) -> pd.DataFrame:
    """One frame from each model's label and columns."""
    frames = []
    for label, columns in tables:
        frames.append(pd.DataFrame(columns))
        frames[-1].insert(0, "model", repeated(label, len(frames[-1])))
    result = frames[0] if len(frames) == 1 else pd.concat(frames, ignore_index=True)
    if level is not None:
        result.attrs["level"] = level
    return result


def stack_scored(
    tables: Iterable[tuple[HeldOut, Mapping[str, Any]]], level: float | None = None, metrics: Sequence[Metric] = ()
) -> pd.DataFrame:
    """As `stack`, with an `event` column if the tables are of several events, and remarks on what was predicted
    and on the `metrics`."""
    tables = list(tables)
    labelled = []
    for held_out, columns in tables:
        event = {} if held_out.event is None else {"event": held_out.event}
        labelled.append((held_out.label, {**columns, **event, **held_out.keys}))
    result = stack(labelled, level)
    if tables[0][0].scheme.in_sample:
        result.attrs["in_sample"] = True
    if notes := _notes([each for each, _ in tables], metrics):
        result.attrs["notes"] = notes
    return result


def _notes(by_model: list[HeldOut], metrics: Sequence[Metric]) -> tuple[str, ...]:
    """What the responses say of their predictions, and which metrics judge which part of the follow-up."""
    responses = [each.response for each in by_model]
    notes = []
    if timings := list(dict.fromkeys(filter(None, (response.timing for response in responses)))):
        notes.append(f"The predictions are for the event {timings[0] if len(timings) == 1 else 'by each horizon'}.")
    notes += dict.fromkeys(remark for response in responses for remark in response.remarks)
    by_timing: dict[str, list[str]] = {}
    for metric in metrics:
        if metric.timing:
            by_timing.setdefault(metric.timing, []).append(metric.words)
    notes += [f"{timing.capitalize()}: {listing(words, len(words))}." for timing, words in by_timing.items()]
    notes += dict.fromkeys(remark for each in by_model for remark in each.remarks(metrics))
    return tuple(notes)
