"""The kinds of response that a table of predictions may hold."""

import pandas as pd

from rvalid.responses.binary import Binary
from rvalid.responses.classes import Classes
from rvalid.responses.numbers import Numeric
from rvalid.responses.predicted import Predictions
from rvalid.responses.response import PredictionTable, Response
from rvalid.responses.survival import Survival

KINDS: tuple[type[Response], ...] = (Survival, Classes, Binary, Numeric)
"""In the order in which they are tried. Any table can be read as numbers, so those come last."""


def restored(frame: pd.DataFrame) -> pd.DataFrame:
    """The table, once each kind has put back what a file may have lost."""
    for kind in KINDS:
        frame = kind.restored(frame)
    return frame


def read_response(table: PredictionTable) -> tuple[Response, Predictions]:
    """The response and the predictions, as the first kind that recognises the table reads them."""
    return next(found for kind in KINDS if (found := kind.read(table)) is not None)
