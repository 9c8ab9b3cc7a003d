"""What a printed result shows above its folds."""

from rvalid import *
from tests.reference import SAMPLE


def test_the_pooled_estimates_come_before_the_folds():
    printed = repr(loocv(lm("mpg ~ horsepower"), dataset("auto")))
    assert printed.index(" 24.23  4.923 ") < printed.index("fold")  # boot::cv.glm gives 24.23151.


def test_an_auc_that_pooling_would_bias_is_not_shown():
    pooled = repr(loocv(glm("sick ~ u", binomial), SAMPLE)).split("\n\n")[1]
    assert "brier" in pooled
    assert "auc" not in pooled


def test_a_holdout_counts_its_training_and_test_rows_apart():
    assert "52 rows to train and 18 to test" in repr(holdout(lm("y ~ u"), SAMPLE, seed=1))
    assert "50 rows to train and 20 to test" in repr(holdout(lm("y ~ u"), SAMPLE[:50], test=SAMPLE[50:]))


def test_a_bootstrap_points_to_its_summary_and_prints_no_other_estimate():
    printed = repr(bootstrap(lm("y ~ u"), SAMPLE, 3, seed=1))
    assert "summary(result)" in printed
    assert "Pooled" not in printed


def test_a_fold_that_leaves_out_one_group_names_it():
    data = SAMPLE.assign(centre=[15, 3, 40, 7, 9] * 14)
    result = loocv({"a": lm("y ~ u"), "b": lm("y ~ v")}, data, groups="centre")
    held_out = predictions(result).groupby(["model", "fold"]).group.first()
    assert result.group.tolist() == held_out.tolist() == [3, 7, 9, 15, 40] * 2
    assert "group" not in cv(lm("y ~ u"), data, k=2, groups="centre", seed=1)
