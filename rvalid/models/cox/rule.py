"""A Cox model's strata and baseline hazard, as they are written down."""

from collections.abc import Sequence

import numpy as np

from rvalid.arrays import Floats
from rvalid.censoring.baseline import BaselineHazard
from rvalid.formula.values.vectors import as_factor
from rvalid.models.cox.strata import Strata
from rvalid.rules.designs import SpelledDesign
from rvalid.rules.notation import operand
from rvalid.rules.score import Levels


def strata_levels(strata: Strata, spelled: SpelledDesign) -> Levels | None:
    """The condition for each stratum, in the order of their baselines."""
    labels = strata.design.terms.strata
    if not labels:
        return None
    factors = [as_factor(strata.design.factors[label]) for label in labels]
    codes = np.unravel_index(strata.seen, [len(factor.levels) for factor in factors])
    parts = [
        [spelled.levels[label][factor.levels[code]] for code in own]
        for label, factor, own in zip(labels, factors, codes, strict=True)
    ]
    conditions = parts[0] if len(parts) == 1 else [" & ".join(map(operand, row)) for row in zip(*parts, strict=True)]
    terms = " + ".join(spelled.speller.as_given(strata.design.terms.variables[label]) for label in labels)
    return Levels(terms, dict(zip(strata.names, conditions, strict=True)))


def cumulative_hazards(baseline: BaselineHazard, horizons: Sequence[float]) -> Floats:
    """A row for each stratum and a column for each horizon, with NaN where follow-up ends before it."""
    ends = baseline.sets.last_times
    return np.column_stack([np.where(ends < each, np.nan, baseline.cumulative(each)) for each in horizons])
