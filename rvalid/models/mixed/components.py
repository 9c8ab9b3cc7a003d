"""The random part of a fit, as tables: its standard deviations and correlations, and its modes."""

from collections import Counter
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from rvalid.arrays import Floats
from rvalid.models.mixed.design import RandomDesign
from rvalid.models.mixed.estimates import MixedEstimates


class VarianceComponent(NamedTuple):
    """One term's standard deviations and correlations. A correlation with an effect that does not vary is NaN."""

    group: str
    names: tuple[str, ...]
    deviations: Floats
    correlations: Floats


def components(estimates: MixedEstimates) -> list[VarianceComponent]:
    """As in lme4, a second term of the factor g is called g.1."""
    found = []
    earlier = Counter[str]()
    for term, root in zip(estimates.inputs.terms, estimates.roots, strict=True):
        covariance = estimates.solution.sigma**2 * root @ root.T
        deviations = np.sqrt(covariance.diagonal())
        with np.errstate(invalid="ignore"):
            correlations = np.clip(covariance / np.outer(deviations, deviations), -1, 1)
        group = f"{term.group}.{earlier[term.group]}" if earlier[term.group] else term.group
        earlier[term.group] += 1
        found.append(VarianceComponent(group, term.names, deviations, correlations))
    return found


def parameter_table(estimates: MixedEstimates) -> pd.DataFrame:
    """With broom.mixed's names."""
    rows = []
    for group, names, deviations, correlations in components(estimates):
        rows += [(group, f"sd__{name}", deviation) for name, deviation in zip(names, deviations, strict=True)]
        pairs = combinations(range(len(names)), 2)
        rows += [(group, f"cor__{names[i]}.{names[j]}", correlations[i, j]) for i, j in pairs]
    if estimates.inputs.family.has_dispersion:
        rows.append(("Residual", "sd__Observation", estimates.solution.sigma))
    return pd.DataFrame(rows, columns=["group", "term", "estimate"])


def mode_table(estimates: MixedEstimates, random: RandomDesign) -> pd.DataFrame:
    """By grouping factor, then effect, then level."""
    by_group: dict[str, list[pd.DataFrame]] = {}
    for term, modes, variances in zip(estimates.inputs.terms, estimates.modes, estimates.mode_variances(), strict=True):
        levels = random.groupings[term.group].names()
        columns = {
            "group": term.group,
            "level": levels * len(term.names),
            "term": np.repeat(term.names, len(levels)),
            "estimate": modes.T.ravel(),
            "std_error": np.sqrt(variances.T.ravel()),
        }
        by_group.setdefault(term.group, []).append(pd.DataFrame(columns))
    return pd.concat([table for tables in by_group.values() for table in tables], ignore_index=True)
