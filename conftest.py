"""Set-up shared by the tests and the docstring examples."""

import os
import sys

import pytest

import rvalid

os.environ["MPLBACKEND"] = "Agg"


@pytest.fixture(autouse=True)
def _public_names_and_no_figures_left(doctest_namespace):
    doctest_namespace.update({name: getattr(rvalid, name) for name in rvalid.__all__})
    yield
    if "matplotlib.pyplot" in sys.modules:
        sys.modules["matplotlib.pyplot"].close("all")
