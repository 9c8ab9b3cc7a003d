"""How often a model's prediction intervals hold, level by level."""

from typing import Any

import pandas as pd

from rvalid.assess.summary import summary

LEVELS = (0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95)


def coverage_by_level(x: Any, level: float) -> pd.DataFrame:
    """The table of `summary`, with the `nominal` level of each row. `level` is that of its confidence intervals."""
    tables = [summary(x, metrics="coverage", level=level, prediction_level=nominal) for nominal in LEVELS]
    return pd.concat(
        [pd.DataFrame(table).assign(nominal=nominal) for table, nominal in zip(tables, LEVELS, strict=True)]
    )
