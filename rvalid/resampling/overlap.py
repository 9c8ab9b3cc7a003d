"""Rows that are about to be scored, though a fit has already learned from them."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from rvalid.models.base.model import Fit
from rvalid.text import clip

_SPARE_REPEATS = 3
_SPARE_MATCHES = 5


def already_seen(fits: Iterable[Fit], frame: pd.DataFrame) -> list[str]:
    """A warning for each fit that was made on rows of the frame."""
    messages = []
    for fit in fits:
        if fit.model.traits.is_fixed or not (shared := _shared_rows(fit, frame)):
            continue
        which = "These are" if shared == len(frame) else f"{shared:,} of these {len(frame):,} rows are among"
        messages.append(
            f"{which} the data that {clip(repr(fit.model.label))} was fitted to, so the figures are in-sample and "
            "flatter it. Use other rows, or validate its model with cv."
        )
    return list(dict.fromkeys(messages))


def _shared_rows(fit: Fit, frame: pd.DataFrame) -> int:
    """How many rows equal one of the fit's own in every column that it used, or 0 if chance could explain them.

    A new row matches by chance about as often as the fit's rows match each other (Good, 1953).
    """
    names = [name for name in fit.sample.table.columns if name in fit.frame.columns and name in frame.columns]
    if not names:
        return 0
    own = _hashes(fit.frame[names].take(fit.rows))
    shared = int(np.sum(_hashes(frame[names]).isin(own)))
    by_chance = len(frame) * (own.duplicated(keep=False).sum() + _SPARE_REPEATS) / len(own)
    return shared if shared > 2 * by_chance + _SPARE_MATCHES or fit.frame.equals(frame) else 0


def _hashes(frame: pd.DataFrame) -> pd.Series:
    """A number for each row, the same whether whole numbers are held as integers or not."""
    as_floats = dict.fromkeys(frame.select_dtypes(["number", "bool"], exclude="timedelta"), float)
    return pd.util.hash_pandas_object(frame.astype(as_floats), index=False)
