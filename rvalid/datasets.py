"""The example tables."""

from pathlib import Path

import pandas as pd

from rvalid.arguments import choice


def dataset(name: str) -> pd.DataFrame:
    """Load an example table. In R: ``data()``.

    Parameters
    ----------
    name
        ``"hurricanes"``: Atlantic hurricanes and sea temperature by two-month period, 1950–2017.
        ``"seasons"``: the same by year. ``"auto"``: fuel use of 392 cars, as in ISLR.
        ``"patients"``: simulated survival times of 600 patients.
        The columns and credits are in ``rvalid/data/README.md``.

    Examples
    --------
    >>> dataset("hurricanes").shape
    (408, 6)
    """
    choice("name", name, ["hurricanes", "seasons", "auto", "patients"])
    return pd.read_csv(Path(__file__).with_name("data") / f"{name}.csv")
