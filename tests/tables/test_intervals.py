import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rvalid.tables.cells import NumberFormat
from rvalid.tables.intervals import interval_cells, joined


@pytest.mark.parametrize(
    ("values", "text"),
    [
        ((0.003, 3.9e-5, 0.005), "0.00300 (0.00004, 0.00500)"),
        ((2.0e-6, 1.4e-6, 2.6e-6), "2.0e-06 (1.4e-06, 2.6e-06)"),
        ((0.5, 1e-9, 0.9), "0.500 (0.000, 0.900)"),
        ((1.0003, 1.0002, 1.0004), "1.0003 (1.0002, 1.0004)"),
        ((6e-17, 5e-20, 0.03), "6.0e-17 (5.0e-20, 3.0e-02)"),
        ((2.0, 1.0, float("inf")), "2.000 (1.000, Inf)"),
        ((2.0, 0.5, 1e15), "2.000e+00 (5.000e-01, 1.000e+15)"),
        ((2.0, None, 3.0), "2.000 (NA, 3.000)"),
    ],
)
def test_intervals_read_in_one_notation(values, text):
    assert joined(*interval_cells(*values, NumberFormat(3)), decimal=".").text == text


@settings(max_examples=200, derandomize=True)
@given(st.lists(st.tuples(st.floats(-9, 9), st.integers(-15, 15)), min_size=3, max_size=3))
def test_no_interval_mixes_notations_or_decimals(parts):
    low, estimate, high = sorted(digits * 10.0**power for digits, power in parts)
    texts = [cell.text for cell in interval_cells(estimate, low, high, NumberFormat(3)) if cell.text != "0"]
    assert len({"e" in text for text in texts}) <= 1
    assert len({len(text.partition(".")[2].partition("e")[0]) for text in texts}) <= 1
