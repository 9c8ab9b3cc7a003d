import numpy as np
import pytest

from rvalid import *
from rvalid.splits.partitions import kfold
from rvalid.splits.subsamples import subsamples
from rvalid.splits.units import Structure
from tests.reference import SAMPLE, metric, same


def test_the_curve_ends_in_plain_cross_validation():
    model = lm("y ~ u + v")
    last = learning_curve(model, SAMPLE, k=5, seed=2).iloc[-1]
    result = cv(model, SAMPLE, k=5, seed=2)
    same(last[["estimate", "std_error"]], metric(result, "mse", interval="naive")[["estimate", "std_error"]])
    folds = predictions(result).fold
    same(last.apparent, np.mean([metric(model.fit(SAMPLE[folds != i]), "mse").estimate for i in range(1, 6)]))


def test_sizes_are_counts_or_shares():
    models = {"a": glm("sick ~ u", binomial), "b": glm("sick ~ 1", binomial)}
    table = learning_curve(models, SAMPLE, sizes=[1, 0.5], k=5, seed=1, metric="brier")
    assert list(table) == ["model", "n_train", "metric", "estimate", "std_error", "apparent"]
    assert table.n_train.tolist() == [28, 56, 28, 56]
    with pytest.raises(RvalidError, match="at most 63"):
        learning_curve(models, SAMPLE, sizes=[70])
    with pytest.raises(RvalidError, match="With 2 training rows"):
        learning_curve(lm("y ~ poly(u, 3)"), SAMPLE, sizes=[2], seed=1)


def test_subsamples_nest_and_respect_strata_and_groups():
    rare = (np.arange(200) < 20).astype(int)
    groups = np.arange(200) // 4
    for structure in (Structure(200, strata=rare), Structure(200, groups=groups)):
        folds = kfold(structure, 5, 1)
        small, large = subsamples(folds, structure, [20, 80], 1)
        for i in range(5):
            rows = small.train_rows(i)
            assert set(rows) < set(large.train_rows(i)) < set(folds.train_rows(i))
            assert len(rows) == 20
            assert rare[rows].sum() in (1, 2, 3) if structure.groups is None else len(set(groups[rows])) == 5
