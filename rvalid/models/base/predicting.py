"""A trained model's predictions, with as much of their distribution as it has and as is wanted."""

from dataclasses import replace

import numpy as np

from rvalid.arrays import Floats
from rvalid.formula.values.columns import Table
from rvalid.models.base.abilities import HasDistribution
from rvalid.models.base.trained import Trained
from rvalid.responses.distribution import Distribution
from rvalid.responses.predicted import Predictions, Scale


def predictions_of(
    trained: Trained, table: Table, means: Floats, scale: Scale, level: float | None = None
) -> Predictions:
    """`means` are what it predicts for the rows. With a `level` they get prediction intervals."""
    predictions = Predictions.of(means, scale, trained.classify(table))
    spread = trained.can(HasDistribution)
    if spread is None:
        return predictions
    dispersion = None if spread.count_dispersion is None else np.full(table.n, spread.count_dispersion)
    bounds = None if level is None else spread.prediction_bounds(trained.inputs(table), level)
    return replace(predictions, distribution=Distribution(dispersion, bounds, level))
