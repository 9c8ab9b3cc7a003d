"""A mixed model's random effects, as they are written down."""

from collections.abc import Sequence

from rvalid.arrays import Floats
from rvalid.formula.design import Design
from rvalid.formula.syntax import Node
from rvalid.formula.values.vectors import Factor
from rvalid.models.mixed.design import RandomDesign
from rvalid.models.mixed.grouping import Grouping
from rvalid.rules.designs import SpelledDesign
from rvalid.rules.score import ClusterEffects
from rvalid.rules.spelling import Speller


def cluster_effects(random: RandomDesign, modes: Sequence[Floats]) -> tuple[ClusterEffects, ...]:
    return tuple(
        _of_term(random.groupings[group], design, own) for (group, design), own in zip(random.terms, modes, strict=True)
    )


def _of_term(grouping: Grouping, design: Design, modes: Floats) -> ClusterEffects:
    speller = Speller(design.source, grouping.env, grouping.store)
    groups = tuple(_group(speller, node) for node in grouping.factors.values())
    clusters = [
        tuple(labels[code] for labels, code in zip(grouping.labels, key, strict=True)) for key in grouping.keys.T
    ]
    return ClusterEffects(groups, clusters, SpelledDesign(design).columns, modes[: len(clusters)])


def _group(speller: Speller, node: Node) -> str:
    """Clusters are matched by their labels, so `factor(id)` and a date stay as they are written."""
    learns_breaks = isinstance(speller.value(node), Factor) and speller.is_closed(node)
    return speller.text(node) if learns_breaks else speller.as_given(node)
