"""The response of a model that has a glm family."""

from dataclasses import replace
from typing import Any

import numpy as np

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.families import Family
from rvalid.formula.values.vectors import Numbers, Value
from rvalid.responses.binary import Binary, binomial_response
from rvalid.responses.numbers import numeric_response
from rvalid.responses.response import Response


def check_event(event: Any, family: Family) -> None:
    if event is not None and family.response_kind != Binary.kind:
        raise RvalidError("event= names a class of a binary response, so it needs family=binomial.")


def no_rows(name: str, family: Family) -> Response:
    """A response of the family's kind, for a model that has seen no data."""
    if family.response_kind == Binary.kind:
        return Binary(name=name, values=np.empty(0))
    return numeric_response(name, Numbers(np.empty(0)), family)


def family_response(name: str, value: Value, family: Family, event: Any, weights: Floats | None) -> Response:
    """Check and code a response as its family requires."""
    if family.response_kind == Binary.kind:
        return binomial_response(name, value, event, weights, family.is_quasi)
    response = numeric_response(name, value, family)
    return replace(response, caution=family.caution(name, response.values))
