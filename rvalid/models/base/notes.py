"""What went amiss in a fit. Notes are gathered over folds and models, so that each kind warns once."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from rvalid.arrays import Ints
from rvalid.responses.response import Response
from rvalid.text import listing, quoted

_COMMON = {
    "aliased": "Some columns are aliased{where}: {details}. Each is a combination of earlier columns, so its "
    "coefficient is NaN and predictions ignore it.",
    "separated": "The predictors separate the response{where}: fitted values reach their limits, the coefficients "
    "do not converge to finite values, and their standard errors mean nothing. Merge rare levels or drop terms.",
    "unconverged": "The fit did not converge{where}, as when fitted values run into the edge of their range. Its "
    "coefficients are the best that were found, and have no standard errors. Try another link or fewer terms.",
    "saturated": "The model has as many coefficients as rows{where}, so it fits them perfectly and leaves nothing "
    "to estimate the error from.",
}
_ABSENT_CLASS = (
    "The training rows have no case of {details}{where}, so the model gives such a class a probability of 0, which "
    "inflates the log loss. Merge rare classes, or spread them over the folds with strata=."
)


class Note(NamedTuple):
    """`message` has the fields {where} and {details}. The kinds that many models share need none."""

    kind: str
    details: tuple[str, ...] = ()
    message: str = ""


def describe(notes: Iterable[Note], places: Iterable[str] = ()) -> str:
    """One message for notes of one kind."""
    notes = list(notes)
    details = dict.fromkeys(detail for note in notes for detail in note.details)
    where = listing(filter(None, places), 4)
    message = notes[0].message or _COMMON[notes[0].kind]
    return message.format(where=f" in {where}" if where else "", details=quoted(details, width=300))


def absent_classes(response: Response, present: Ints) -> list[Note]:
    """`present` has the positions of the classes that were trained on."""
    absent = tuple(response.levels[position] for position in np.setdiff1d(np.arange(len(response.levels)), present))
    return [Note("absent class", absent, _ABSENT_CLASS)] if absent else []
