"""The table and the answers of smooths.R."""

import pandas as pd

from tests.reference import HERE, answers

CURVED = pd.read_csv(HERE / "smooths.csv")
ANSWERS = answers("smooths")
