"""What a model declares about itself, so that nothing else need know its class."""

from collections.abc import Iterable
from dataclasses import dataclass

from rvalid.families import UNNAMED_RATIO, Family


@dataclass(frozen=True, kw_only=True)
class Traits:
    random: bool = False
    """Whether training draws random numbers."""
    seed: int | None = None
    """Its own seed, which then replaces the sample's."""
    gives_scores: bool = False
    """Whether it classifies by the sign of a score, having no probabilities."""
    only_calls: bool = False
    """Whether it has no score either. Of two classes, its call then stands as a probability of 0 or 1."""
    flexible: bool = False
    """Whether it can follow its training rows so closely that in-sample figures mean little."""
    blurs_ties: bool = False
    """Whether predictions that are equal in truth can differ by its solver's rounding."""
    is_fixed: bool = False
    """Whether it learns nothing from the response, as a published equation does not."""
    pretrained: bool = False
    """Whether it holds an estimator that was fitted beforehand, to unknown rows. Only another table can test it."""
    has_coefficients: bool = False
    has_distribution: bool = False
    """Whether it says how a new response is spread, and so has prediction intervals."""
    has_out_of_bag: bool = False
    trees: int = 0
    """The number of trees that `oob` would score."""
    family: Family | None = None
    """The family whose link turns its linear predictor into its predictions."""
    proportional_hazards: bool = False
    libraries: tuple[str, ...] = ()
    """The packages that fit it, for a report to cite."""

    @property
    def ratio_name(self) -> str:
        """What the exponential of a coefficient is called."""
        if self.proportional_hazards:
            return "Hazard ratio"
        return self.family.ratio_name if self.family else UNNAMED_RATIO


def common_traits(alternatives: Iterable[Traits]) -> Traits:
    """The traits of a model that may turn out to be any one of several."""
    every = list(alternatives)
    families = {each.family for each in every}
    return Traits(
        random=any(each.random for each in every),
        gives_scores=any(each.gives_scores for each in every),
        only_calls=all(each.only_calls for each in every),
        flexible=any(each.flexible for each in every),
        blurs_ties=all(each.blurs_ties for each in every),
        pretrained=any(each.pretrained for each in every),
        has_coefficients=all(each.has_coefficients for each in every),
        has_distribution=all(each.has_distribution for each in every),
        has_out_of_bag=all(each.has_out_of_bag for each in every),
        trees=max(each.trees for each in every),
        family=families.pop() if len(families) == 1 else None,
        proportional_hazards=all(each.proportional_hazards for each in every),
        libraries=tuple(dict.fromkeys(name for each in every for name in each.libraries)),
    )
