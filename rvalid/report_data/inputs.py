"""What `report` was given, as a `ReportedResult` for each validation."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rvalid.errors import RvalidError
from rvalid.frames import as_frame
from rvalid.report_data.reported_results import ReportedResult
from rvalid.results.saved_tables import PREFIX
from rvalid.results.sources import held_out_of
from rvalid.results.validation import is_result, runs_of, with_runs
from rvalid.threads import captured_warnings

_LONGEST_NAME = 40


def reported_results(given: Any, by: Any, **options: Any) -> list[ReportedResult]:
    """From a result, a frame, or a dict of those. Models with long labels are numbered, alike in all of them."""
    several = isinstance(given, Mapping) and all(hasattr(each, "columns") for each in given.values())
    inputs = {str(name): _checked(x) for name, x in given.items()} if several else {"": _checked(given)}
    if not inputs:
        raise RvalidError("report needs at least one result, and the dict is empty.")
    labels = list(dict.fromkeys(label for x in inputs.values() for label in _labels(x, options["event"])))
    numbered = _numbered(labels)
    given_labels = {name: label for label, name in numbered.items()}
    results = [
        ReportedResult(x=_relabelled(x, numbered, options["event"]), name=name, given_labels=given_labels, **options)
        for name, x in inputs.items()
    ]
    if by is None:
        return results
    divided = [result for result in results if _has_column(result, by)]
    # Subgroups matter most in a validation on other rows, so beside one a bootstrap goes without.
    divided = [result for result in divided if not result.is_corrected] or divided or results[:1]
    return [replace(result, by=by) if result in divided else result for result in results]


def _checked(x: Any) -> pd.DataFrame:
    if is_result(x):
        return x
    if hasattr(x, "columns") or (isinstance(x, Mapping) and "actual" in x):
        return as_frame(x, "The table of predictions")
    raise RvalidError(
        "report needs the result of cv or another scheme, a frame with 'actual' and 'predicted', or a dict of those, "
        f"not {type(x).__name__}."
    )


def _labels(x: pd.DataFrame, event: Any) -> list[Any]:
    if is_result(x):
        return [run.label for run in runs_of(x, "report")]
    with captured_warnings():  # Scoring gives them.
        return [each.label for each in held_out_of(x, event=event)]


def _numbered(labels: list[Any]) -> dict[Any, str]:
    if all(len(str(label)) <= _LONGEST_NAME for label in labels):
        return {}
    if len(labels) == 1:
        return {labels[0]: "Model"}
    return {label: f"Model {number}" for number, label in enumerate(labels, 1)}


def _relabelled(x: pd.DataFrame, names: dict[Any, str], event: Any) -> pd.DataFrame:
    if not names:
        return x
    if is_result(x):
        return with_runs(x, (replace(run, label=names[run.label]) for run in runs_of(x, "report")))
    with captured_warnings():
        by_model = held_out_of(x, event=event)
    column = np.full(len(x), "", object)
    for each in by_model:
        column[each.positions] = names[each.label]
    return x.drop(columns=PREFIX + "model", errors="ignore").assign(model=column)


def _has_column(result: ReportedResult, name: Any) -> bool:
    frame = result.runs[0].test_frame if result.runs else result.x
    return isinstance(name, str) and name in frame.columns
