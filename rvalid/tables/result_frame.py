"""The DataFrame that rvalid's verbs return."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import pandas as pd

from rvalid.tables.formats.console import console
from rvalid.tables.formats.web import fragment
from rvalid.tables.printing import printed_layout
from rvalid.tables.remarks import SOURCE


class ResultFrame(pd.DataFrame):  # type: ignore[misc]
    """A DataFrame that prints whole, rounded to what its standard errors support. The values are not rounded.

    Any pandas operation on it gives a plain DataFrame.
    """

    @property
    def _constructor(self) -> Any:
        return pd.DataFrame

    def __repr__(self) -> str:
        return console(printed_layout(self))

    def _repr_html_(self) -> str:
        return fragment(printed_layout(self))


def as_result(frame: pd.DataFrame) -> ResultFrame:
    """The same table, marked as one whose columns have rvalid's meanings."""
    result = ResultFrame(frame)
    result.attrs = {"source": SOURCE, **frame.attrs}
    return result


def returning_results(function: Callable[..., Any]) -> Callable[..., Any]:
    """A public function whose tables are `ResultFrame`s."""

    @wraps(function)
    def verb(*positional: Any, **named: Any) -> Any:
        found = function(*positional, **named)
        return as_result(found) if type(found) is pd.DataFrame else found

    return verb
