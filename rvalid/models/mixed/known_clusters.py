"""Whether a validation tested new cases of known clusters, or new clusters."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rvalid.arrays import Ints, Mask
from rvalid.formula.values.columns import Table
from rvalid.models.mixed.grouping import learn_grouping
from rvalid.models.mixed.terms import RandomTerm
from rvalid.splits.folds import Splits
from rvalid.text import clip, listing, named


def known_or_new_clusters(
    terms: Sequence[RandomTerm], env: Mapping[str, Any], table: Table, splits: Splits, target: Table | None
) -> str:
    """A sentence from what the splits did with each grouping factor, whatever arguments made them."""
    known, new, partly = [], [], []
    for group, factors in {term.group: term.factors for term in terms}.items():
        codes, grouping = learn_grouping(factors, table, None, env)
        share = _were_trained_on(codes, splits, None if target is None else grouping.codes(target)).mean()
        name = named(clip(group))
        if share == 1:
            known.append(name)
        elif share == 0:
            new.append(name)
        else:
            percent = int(np.clip(round(100 * share), 1, 99))
            partly.append(f"a mixture of known clusters of {name} ({percent}% of test rows) and new ones")
    answers = []
    if new:
        answers.append(f"new clusters of {listing(new)}, whose random effects were taken as 0")
    if known:
        answers.append(f"new cases of known clusters of {listing(known)}, whose random effects were used")
    return f"The results are for {', and for '.join(answers + partly)}."


def _were_trained_on(codes: Ints, splits: Splits, target_codes: Ints | None) -> Mask:
    """For each test row of each fold, whether the fold's training rows have its level."""
    totals = np.bincount(codes)
    tested = (codes if target_codes is None else target_codes)[splits.test]
    if splits.complementary and target_codes is None:
        _, pair, held_out = np.unique(splits.owner * len(totals) + tested, return_inverse=True, return_counts=True)
        return np.asarray(held_out[pair] < totals[tested])
    seen = np.empty(len(tested), bool)
    for i in range(len(splits)):
        entries = slice(splits.bounds[i], splits.bounds[i + 1])
        seen[entries] = np.isin(tested[entries], codes[splits.train_rows(i)])
    return seen
