"""Prior weights that enter a model's fit but not its metrics."""

import numpy as np

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.models.base.model import Model
from rvalid.models.base.sample import Sample


def weights_stay_out(model: Model, sample: Sample) -> bool:
    """Whether the model's fit weights the rows unequally, while the metrics count them alike."""
    if sample.sampling_weights is not None or sample.response.needs_weights:
        return False
    given = (part.prior_weights(sample.table) for part in model.parts())
    return any(weights is not None and np.ptp(weights) > 0 for weights in given)


def refuse_frequency_weights(model: Model, sample: Sample) -> None:
    """Whole weights on classes or counts may say how many cases a row stands for, or may balance the classes."""
    if not weights_stay_out(model, sample):
        return
    parts = (part for part in model.parts() if sample.response.is_discrete or part.weights_are_frequencies)
    given = (part.prior_weights(sample.table) for part in parts)
    if any(_may_count_cases(weights) for weights in given if weights is not None):
        raise RvalidError(
            "The model's weights are whole numbers, so they may count cases, or may only weight the fit. If a row "
            "stands for several cases, repeat it and drop the weights, as in data.loc[data.index.repeat(data.n)]. "
            "To score each row once, validate with sampling_weights=1; for a survey, pass its weights there."
        )


def _may_count_cases(weights: Floats) -> bool:
    positive = weights[weights > 0]
    return bool(np.all(positive == np.rint(positive)) and np.any(positive != positive[:1]))
