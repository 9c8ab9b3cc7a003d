"""How a row of the speed benchmark is declared. speed.py runs the `ROWS` of every speed_*.py beside it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Row:
    """`make` builds the data, and returns two calls without arguments: rvalid's and its peer's.

    `floor` is the least acceptable ratio of the peer's time to rvalid's, and `most_megabytes` caps its memory.
    """

    work: str
    peer: str
    make: Callable[[], tuple[Callable[[], object], Callable[[], object]]]
    floor: float | None = None
    most_megabytes: float = np.inf


def simulate(n, p, binary):
    """Normal predictors with a correlation of 0.5 between every pair: as arrays x and y, and as a frame."""
    rng = np.random.default_rng(1)
    x = (rng.normal(size=(n, p)) + rng.normal(size=(n, 1))) / np.sqrt(2)
    eta = x @ rng.normal(size=p) * np.sqrt(2 / p)
    y = (rng.random(n) < 1 / (1 + np.exp(-eta))).astype(int) if binary else eta + rng.normal(size=n)
    return x, y, pd.DataFrame(x).add_prefix("x").assign(y=y)
