import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

from rvalid import *
from rvalid.resampling.overlap import shared_rows
from tests.reference.cohorts import COHORTS, FORMULA, NEW, OLD

FIT = lm("mpg ~ weight", OLD)


def noise(n, seed, columns=3):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(n, columns))).add_prefix("x")


def test_new_data_that_hold_development_rows_are_refused():
    with pytest.raises(RvalidError, match=r"100 of the 296 test rows, .* are among the rows that 'mpg ~ weight' was"):
        external(FIT, pd.concat([OLD[:100], NEW.assign(mpg=NEW.mpg + 0.01)]))


@pytest.mark.parametrize("shared", [1, 5, 60])
def test_any_training_rows_among_the_test_rows_are_refused(shared):
    data = noise(100, 1)
    test = data[60 - shared :].sample(frac=1, random_state=0).reset_index(drop=True)
    with pytest.raises(RvalidError, match=f"{shared} of the {40 + shared} test rows"):
        holdout(lm("x0 ~ x1"), data[:60], test=test)


def test_discrete_rows_are_known_by_their_labels_or_their_other_columns():
    data = (noise(200, 1) > 0).astype(int)
    fit = glm("x0 ~ x1", binomial, data[:150])
    with pytest.raises(RvalidError, match="150 of the 200"):
        external(fit, data)
    data["age"] = noise(200, 2).x0
    with pytest.raises(RvalidError, match="50 of the 100"):
        external(glm("x0 ~ x1", binomial, data[:150]), data[100:].reset_index(drop=True))


def test_a_recalibration_cannot_be_validated_on_the_rows_of_its_fit():
    with pytest.raises(RvalidError, match="are among the rows that 'mpg ~ weight' was fitted to"):
        cv(impute(recalibrate(FIT)), OLD, k=2)


def test_published_models_have_no_rows():
    score = published(FORMULA, COHORTS["coefficients"], binomial)
    assert external(impute(score, data=NEW), NEW).n_test.item() == cv(score, NEW, k=2).n_test.sum() == len(NEW)


COHORT = {
    "classes": lambda n, seed: (noise(n, seed) > 0).astype(int),
    "sorted": lambda n, seed: (noise(n, seed, 2) > 0).astype(int).sort_values(["x0", "x1"], ignore_index=True),
    "rounded": lambda n, seed: noise(n, seed, 2).round(1),
    "finely rounded": lambda n, seed: noise(n, seed, 2).round(2),
    "doses": lambda n, seed: pd.DataFrame({"x": np.linspace(-4, 4, n), "y": np.linspace(-4, 4, n) > noise(n, seed).x0}),
    "numbered": lambda n, seed: (noise(n, seed) > 1).assign(id=range(n)),
}


@pytest.mark.parametrize("kind", COHORT)
@pytest.mark.parametrize("n", [20, 300])
def test_rows_that_are_equal_by_chance_are_no_overlap(kind, n):
    pairs = [(COHORT[kind](n, seed), COHORT[kind](n, seed + 100)) for seed in range(15)]
    assert not any(
        shared_rows(first, second, first.columns).any() for first, second in pairs if not first.equals(second)
    )


def test_the_twin_irises_are_two_flowers():
    flowers = load_iris(as_frame=True).frame
    assert not shared_rows(flowers[:120], flowers[120:], flowers.columns).any()


@pytest.mark.parametrize("copied", [lambda data: data.astype("float32"), lambda data: data.round(6)])
def test_a_copy_with_fewer_digits_is_the_same_row(copied):
    data = noise(100, 1)
    with pytest.raises(RvalidError, match=r"test rows, .* are among the training rows"):
        holdout(lm("x0 ~ x1"), data[:60], test=copied(data).reset_index(drop=True)[::-1])


@pytest.mark.parametrize("renumbered", [False, True])
def test_a_table_that_holds_a_few_records_twice_can_be_split(renumbered):
    cars = dataset("auto")
    cars.iloc[[101, 251]] = cars.iloc[[100, 250]].to_numpy()
    training, test = (cars[start::2].reset_index(drop=True) if renumbered else cars[start::2] for start in (0, 1))
    with pytest.warns(RvalidWarning, match="The values of 2 test rows"):
        assert holdout(lm("mpg ~ weight"), training, test=test).n_test.item() == 196


@pytest.mark.parametrize("first", [195, 199])
def test_slices_that_overlap_by_a_few_rows_are_refused_though_renumbered(first):
    cars = dataset("auto")
    with pytest.raises(RvalidError, match=f"{200 - first} of the {392 - first} test rows"):
        holdout(lm("mpg ~ weight"), cars[:200], test=cars[first:].reset_index(drop=True))


def test_one_row_that_agrees_only_in_its_first_digits_is_no_overlap():
    rng = np.random.default_rng(1)
    old, new = (pd.DataFrame(rng.normal(size=(n, 2)), columns=["x", "y"]) for n in (160, 500))
    old.iloc[50], new.iloc[300] = (1.234512345, 2.345612345), (1.234543210, 2.345643210)
    fit = lm("y ~ x", old)
    assert external(fit, new).n_test.item() == 500
    new.iloc[300] = old.iloc[50]
    with pytest.raises(RvalidError, match="1 of the 500 test rows"):
        external(fit, new)
