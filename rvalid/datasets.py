"""The example tables."""

from importlib.util import find_spec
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
        The columns and credits are in ``data/README.md``.

    Examples
    --------
    >>> dataset("hurricanes").shape
    (408, 6)
    """
    choice("name", name, ["hurricanes", "seasons", "auto", "patients"])
    # Installing maps data/ to rvalid.data. A checkout that is merely on the path has it beside the package.
    installed = find_spec("rvalid.data")
    folder = Path(installed.origin).parent if installed and installed.origin else Path(__file__).parents[1] / "data"
    return pd.read_csv(folder / f"{name}.csv")
