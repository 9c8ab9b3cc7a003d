"""The note for a class that a training set lacks."""

import numpy as np

from rvalid.arrays import Ints
from rvalid.models.base.notes import Note
from rvalid.responses.response import Response

_MESSAGE = (
    "The training rows have no case of {details}{where}, so the model gives such a class a probability of 0, which "
    "inflates the log loss. Merge rare classes, or spread them over the folds with strata=."
)


def absent_classes(response: Response, present: Ints) -> list[Note]:
    """`present` has the positions of the classes that were trained on."""
    absent = tuple(response.levels[position] for position in np.setdiff1d(np.arange(len(response.levels)), present))
    return [Note("absent class", absent, _MESSAGE)] if absent else []
