"""Whether the rows are so few for the model that the default intervals are too narrow."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from rvalid.errors import RvalidError
from rvalid.responses.response import Response
from rvalid.results.run import Run

_ENOUGH = 20


def scarcity(runs: Sequence[Run]) -> str:
    """What the neediest model has too few of, as in "6 events for each coefficient", or nothing.

    Only folds that train one another's models are in question: a holdout's interval is for its one fit.
    """
    if not runs[0].scheme.folds_train_on_each_other:
        return ""
    shares = []
    for run in runs:
        count, noun = _information(run.sample.response)
        if columns := _columns(run):
            column = "coefficient" if run.model.traits.has_coefficients else "predictor"
            shares.append((count / columns, noun, column))
    if not shares or min(shares)[0] >= _ENOUGH:
        return ""
    share, noun, column = min(shares)
    if share < 2:
        return f"fewer than 2 {noun} for each {column}"
    return f"{int(share)} {noun} for each {column}"


def _information(response: Response) -> tuple[float, str]:
    """The number of rows, events or cases of the rarest class, whichever limits what can be learned."""
    events = None if response.events is None else float(response.events.sum())
    if not response.classes:
        return (len(response), "rows") if events is None else (events, "events")
    _, cases, copies = response.cases(np.arange(len(response)))
    sizes = np.bincount(cases.values.astype(int), copies)
    rarest = float(sizes[sizes > 0].min())
    if events is None:
        return rarest, "cases of the rarest class"
    return rarest, "events" if np.isclose(rarest, events) else "non-events"


def _columns(run: Run) -> int:
    """The most columns, besides the intercept, that any of the model's formulas offers it."""
    widths = [0]
    for part in run.model.parts():
        with suppress(RvalidError):  # A candidate for tuning may be one that could not be fitted.
            _, design = part.learn(run.sample)
            widths.append(len(set(design.names) - {"(Intercept)"}))
    return max(widths)
