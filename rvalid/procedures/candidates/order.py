"""The one-standard-error rule takes the first good candidate, so the simplest must come first."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from numbers import Real
from typing import Any

from rvalid.models.base.model import Model

_SIMPLER_WHEN_LARGER = {
    "alpha",
    "ccp_alpha",
    "l2_regularization",
    "min_child_samples",
    "min_child_weight",
    "min_impurity_decrease",
    "min_samples_leaf",
    "min_samples_split",
    "n_neighbors",
    "nodesize",
    "reg_alpha",
    "reg_lambda",
    "s",
}
_SIMPLER_WHEN_SMALLER = {
    "C",
    "degree",
    "df",
    "max_depth",
    "max_leaf_nodes",
    "maxnodes",
    "n_components",
    "n_knots",
    "num_leaves",
}


def misordered(settings: Sequence[Mapping[str, Any]], model: Model) -> list[str]:
    """A warning for each well-known argument whose values in the grid run from complex to simple."""
    part = model.parts()[0]
    messages = []
    for name in dict.fromkeys(name for each in settings for name in each):
        values = list(dict.fromkeys(each[name] for each in settings if isinstance(each.get(name), Real)))
        argument = str(name).split("__")[-1]
        # glmnet's own alpha is a mixture, and a constant in a formula can mean anything.
        is_penalty = argument in _SIMPLER_WHEN_LARGER and name not in part.env
        if is_penalty and not (name == "alpha" and hasattr(part, "alpha")):
            simplest, wrong = "largest", any(a < b for a, b in pairwise(values))
        elif argument in _SIMPLER_WHEN_SMALLER:
            simplest, wrong = "smallest", any(a > b for a, b in pairwise(values))
        else:
            continue
        if wrong:
            messages.append(
                f"rule='1se' takes the first candidate that is good enough, and the {simplest} {name} gives the "
                f"simplest model. The grid is in another order, so a more complex model may win. List {name} from "
                f"the {simplest}."
            )
    return messages
