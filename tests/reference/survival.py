"""R's answers for survival times, written by survival.R, and the simulated table that they are about."""

import json
from pathlib import Path

import pandas as pd

from rvalid import predictions

HERE = Path(__file__).parent
R = json.loads((HERE / "survival.json").read_text(encoding="utf-8"))
PATIENTS = pd.read_csv(HERE / "survival.csv")
HORIZON = 12
HORIZONS = [5, 12, 20]


def guesses(data=PATIENTS, **roles):
    """The column `guess` as a table of predictions."""
    return predictions(data, **{"actual": "status", "predicted": "guess", "time": "time", "horizon": HORIZON} | roles)


GUESSES = guesses()
