"""How many rows and events a model was developed on, and how many it was validated on."""

from typing import Any, NamedTuple

import numpy as np

from rvalid.report_data.studies import Study
from rvalid.responses.response import Response


class Size(NamedTuple):
    """`cases` differs from `rows` for binomial trials. Several classes are counted `by_class`, and have no events."""

    rows: int
    cases: int
    events: int | None
    by_class: tuple[tuple[Any, int], ...]


def size_of(response: Response) -> Size:
    cases = len(response) if response.trials is None else round(response.trials.sum())
    if response.events is not None:
        return Size(len(response), cases, round(response.events.sum()), ())
    counts = []
    if response.classes:
        counts = np.bincount(response.values.astype(int), response.trials, len(response.classes)).tolist()
    return Size(len(response), cases, None, tuple(zip(response.classes, map(round, counts), strict=True)))


def development_sizes(study: Study) -> dict[Any, Size]:
    """By model, for those whose training rows are known."""
    sizes = {run.label: size_of(run.training()[1].response) for run in study.runs}
    return {label: size for label, size in sizes.items() if size.rows}


def validation_sizes(study: Study) -> dict[Any, Size]:
    """By model, of the rows that were scored at least once. The optimism scores every row."""
    if study.is_corrected:
        return development_sizes(study)
    return {each.label: size_of(each.response.take(np.unique(each.row))) for each in study.by_model}
