"""The covariance between folds, from how much leaving one fold out of training changes the score of another."""

import numpy as np

from rvalid.arrays import Floats

FEWEST_FOLDS = 4


def fold_covariance(changes: Floats) -> float:
    """The sum of the covariances of all pairs of folds, averaged over partitions and never below 0.

    `changes[p, k, l]` is D(k, l) in partition p, with 0 on the diagonal.
    """
    if len(changes) == 0:
        return 0.0
    return max(float(np.mean([_in_one_partition(each) for each in changes])), 0.0)


def _in_one_partition(changes: Floats) -> float:
    """The sum of D(k, l) D(l, k), after removing what is common to a row or a column: a fold that helps every model
    helps the final one too. That sum is the squares of D's symmetric part less those of the rest, and each is scaled
    up for the degrees of freedom that centring took.
    """
    k = len(changes)
    symmetric = (changes + changes.T) / 2
    skew = changes - symmetric
    totals = symmetric.sum(axis=1)
    symmetric = symmetric - np.add.outer(totals, totals) / (k - 2) + totals.sum() / ((k - 1) * (k - 2))
    np.fill_diagonal(symmetric, 0)
    totals = skew.sum(axis=1)
    skew = skew - np.subtract.outer(totals, totals) / k
    return float(np.sum(symmetric**2) * (k - 1) / (k - 3) - np.sum(skew**2) * k / (k - 2))


def overstatement(k: int, trained_share: float) -> float:
    """How many times too large `fold_covariance` is, for fits that each have that share of the rows.

    A fold is one of k − 1 in a fit, but once centred, D(k, l) shows its effect as one of k − 2. That alone gives
    (k − 1)² / (k − 2)². The covariance is then taken to vary as 1 / rows.
    """
    return trained_share * k * (k - 1) / (k - 2) ** 2


def shortfall_bias(changes: Floats, trained_share: float) -> float:
    """What a metric owes to each fit's having only that share of the rows, if it varies as 1 / rows."""
    partitions, k, _ = changes.shape
    if partitions == 0:
        return 0.0
    of_one_fold = changes.sum() / partitions / (k - 1)
    return float(of_one_fold * (1 / trained_share - 1) / (k / (k - 2) - k / (k - 1)))
