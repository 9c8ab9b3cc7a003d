"""What went amiss in a fit. Notes are gathered over folds and models, so that each kind warns once."""

from collections.abc import Iterable
from typing import NamedTuple

from rvalid.text import listing, quoted


class Note(NamedTuple):
    kind: str
    details: tuple[str, ...] = ()


_MESSAGES = {
    "aliased": "Some columns are aliased{where}: {details}. Each is a combination of earlier columns, so its "
    "coefficient is NaN and predictions ignore it.",
    "separated": "The predictors separate the response{where}: fitted values reach their limits, the coefficients "
    "do not converge to finite values, and their standard errors mean nothing. Merge rare levels or drop terms.",
    "unconverged": "The fit did not converge{where}, so its coefficients and predictions may be wrong. "
    "Try another link or fewer terms.",
    "saturated": "The model has as many coefficients as rows{where}, so it fits them perfectly and leaves nothing "
    "to estimate the error from.",
    "estimator": "The estimator warned{where}: {details}.",
    "inner": "While tuning{where}, some candidates' inner fits were marked {details}. Validate the candidates "
    "with cv to see which.",
    "undefined": "Tuning{where} passed over {details}, for which the metric is undefined.",
    "skipped": "Tuning{where} left out rows that an inner fold could not fit or predict.",
    "pooled": "Tuning{where} used {details} pooled over folds of one class, which biases it. Use fewer folds.",
}


def describe(notes: Iterable[Note], places: Iterable[str] = ()) -> str:
    """One message for notes of one kind."""
    notes = list(notes)
    details = dict.fromkeys(detail for note in notes for detail in note.details)
    where = listing(filter(None, places), 4)
    return _MESSAGES[notes[0].kind].format(where=where and f" in {where}", details=quoted(details, width=300))
