"""Set-up shared by the tests and the docstring examples."""

import gc
import os
import sys

import pytest

import rvalid

os.environ["MPLBACKEND"] = "Agg"
# The tests' matrices are small, and the threads of parallel workers would only wait for one another.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def pytest_collection_finish():
    """Spare every later garbage collection a walk through the libraries that are now loaded."""
    gc.freeze()


@pytest.fixture(autouse=True)
def _public_names_and_no_figures_left(doctest_namespace):
    doctest_namespace.update({name: getattr(rvalid, name) for name in rvalid.__all__})
    yield
    if "matplotlib.pyplot" in sys.modules:
        sys.modules["matplotlib.pyplot"].close("all")
