"""Prior weights that enter a model's fit but not its metrics."""

import numpy as np

from rvalid.models.base.model import Model
from rvalid.models.base.sample import Sample


def weights_stay_out(model: Model, sample: Sample) -> bool:
    """Whether the model's fit weights the rows unequally, while the metrics count them alike."""
    if sample.sampling_weights is not None or sample.response.needs_weights:
        return False
    given = (part.prior_weights(sample.table) for part in model.parts())
    return any(weights is not None and np.ptp(weights) > 0 for weights in given)


def unscored_weights(model: Model, sample: Sample) -> list[str]:
    """The weights of a model of classes often count cases, and then every figure is wrong without them."""
    if not sample.response.classes or not weights_stay_out(model, sample):
        return []
    return [
        "The model's weights enter its fit, but the metrics count every row once. If a row stands for several "
        "cases, repeat it, as in data.loc[data.index.repeat(data.n)], or in a glm use cbind(events, others) ~ ...; "
        "if the rows are a weighted sample, validate with sampling_weights= as well."
    ]
