"""Whether a validation tested new cases of known clusters, or new clusters."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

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
        is_new = splits.tests_unseen_level(codes) if target is None else grouping.codes(target)[splits.test] < 0
        share = np.mean(~is_new)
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
