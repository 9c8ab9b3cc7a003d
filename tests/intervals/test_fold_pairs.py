import numpy as np
import pytest

from rvalid import *
from rvalid.intervals.fold_pairs import pair_fits
from rvalid.results.validation import runs_of
from rvalid.splits.partitions import kfold
from rvalid.splits.units import Structure
from tests.reference import SAMPLE, same


@pytest.mark.parametrize("rows", [np.arange(70), np.arange(5, 70, 2)], ids=["all rows", "some rows"])
def test_each_row_is_predicted_without_its_own_fold_and_one_other(rows):
    (run,) = runs_of(cv(lm("y ~ u"), SAMPLE, k=2, seed=1), "")
    base = kfold(Structure(len(rows)), 3, 1)
    held_out = pair_fits(run, base, "raise", rows).held_out
    found = dict(zip(zip(held_out.row, held_out.part, strict=True), held_out.predicted, strict=True))
    u, y = SAMPLE.u.to_numpy(), SAMPLE.y.to_numpy()
    assert len(found) == 3 * len(rows)
    for own, other in np.ndindex(3, 3):
        tested = rows[base.test_rows(own)]
        training = np.setdiff1d(rows, [*tested, *rows[base.test_rows(other)]])
        same([found[row, other] for row in tested], np.polyval(np.polyfit(u[training], y[training], 1), u[tested]))
