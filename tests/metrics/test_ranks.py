from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest

from rvalid.metrics.catalogue import METRICS, suited
from rvalid.results.sources import held_out_of


def scored_by_several_fits(classes, seed):
    """Weighted cases with tied scores, in two parts of four fits each."""
    rng = np.random.default_rng(seed)
    actual = np.append(np.arange(classes), rng.integers(classes, size=60 - classes))
    chances = rng.integers(1, 5, size=(60, classes)).astype(float)
    chances /= chances.sum(axis=1, keepdims=True)
    (held_out,) = held_out_of(actual, chances if classes > 2 else chances[:, 1], classes=True)
    fit = rng.integers(8, size=60)
    return replace(held_out.cases("all"), part=fit // 4, parts=2, fit=fit, sampling=rng.uniform(0.5, 2, 60))


def share_of_pairs(cases, part, event, other):
    score = cases.predicted if cases.predicted.ndim == 1 else cases.predicted[:, event]
    pairs = np.outer(
        cases.weight * (cases.actual == event) * (cases.part == part), cases.weight * (cases.actual == other)
    )
    pairs *= cases.fit[:, None] == cases.fit
    return np.sum(pairs * (1 + np.sign(score[:, None] - score)) / 2) / pairs.sum() if pairs.any() else np.nan


@pytest.mark.parametrize("classes", [2, 3, 7])
@pytest.mark.parametrize("seed", range(3))
def test_the_auc_counts_only_the_pairs_that_one_fit_scored(classes, seed):
    cases = scored_by_several_fits(classes, seed)
    duels = list(permutations(range(classes), 2)) if classes > 2 else [(1, 0)]
    expected = [np.nanmean([share_of_pairs(cases, part, *duel) for duel in duels]) for part in (0, 1)]
    np.testing.assert_allclose(suited(METRICS["auc"], cases.response)(cases), expected)


@pytest.mark.parametrize("classes", [2, 3, 7])
def test_its_influence_is_the_derivative_by_each_weight(classes):
    cases = scored_by_several_fits(classes, 0)
    auc = suited(METRICS["auc"], cases.response)
    nudged = [auc(replace(cases, sampling=cases.sampling + 1e-6 * step)) for step in np.eye(60)]
    slopes = (np.array(nudged) - auc(cases))[np.arange(60), cases.part] / 1e-6
    with np.errstate(divide="ignore"):
        np.testing.assert_allclose(auc.influence(cases), slopes, atol=1e-6)
