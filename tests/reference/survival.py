"""R's answers for survival times, written by survival.R, and the simulated table that they are about."""

import json
from pathlib import Path

import pandas as pd

HERE = Path(__file__).parent
R = json.loads((HERE / "survival.json").read_text(encoding="utf-8"))
PATIENTS = pd.read_csv(HERE / "survival.csv")
HORIZON = 12
GUESSES = pd.DataFrame(
    {"time": PATIENTS.time, "actual": PATIENTS.status, "predicted": PATIENTS.guess, "horizon": HORIZON}
)
