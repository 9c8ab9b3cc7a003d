"""The ability of a model that was fitted once to each of several imputations."""

from collections.abc import Sequence

from rvalid.models.base.trained import Trained


class HasImputedFits:
    """What is estimated from each of the `fits` can be pooled by Rubin's rules."""

    fits: Sequence[Trained]
