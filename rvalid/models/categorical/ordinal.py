"""Proportional odds (McCullagh 1980): the log odds of a class or any below it are a threshold minus a score."""

from dataclasses import dataclass

import numpy as np

from rvalid.arrays import Floats, Ints


def _logistic(x: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return np.asarray(1 / (1 + np.exp(-x)))


def _log_logistic(x: Floats) -> Floats:
    return np.asarray(np.minimum(x, 0) - np.log1p(np.exp(-np.abs(x))))


def _log_between(low: Floats, high: Floats, gap: Floats) -> Floats:
    """The log of F(high) − F(low), taken as F(high) F(−low) (1 − exp(−gap)) so that the tails keep their digits."""
    return np.asarray(np.log(-np.expm1(-gap)) + _log_logistic(high) + _log_logistic(-low))


def _cuts(thresholds: Floats) -> Floats:
    return np.concatenate([[-np.inf], thresholds, [np.inf]])


def probabilities(score: Floats, thresholds: Floats) -> Floats:
    """A row of probabilities for each class."""
    cuts = _cuts(thresholds)[:, None]
    return np.exp(_log_between(cuts[:-1] - score, cuts[1:] - score, np.diff(cuts, axis=0)))


@dataclass(frozen=True, eq=False)
class ProportionalOdds:
    """The likelihood. `y` numbers the classes from 0, and the parameters are the slopes, then the thresholds."""

    columns: Floats
    y: Ints
    weights: Floats
    classes: int
    offset: Floats

    def _limits(self, parameters: Floats) -> tuple[Floats, Floats, Floats]:
        """The ends of each row's class, measured from its score, and the gap between them."""
        slopes, thresholds = np.split(parameters, [len(self.columns)])
        score = slopes @ self.columns + self.offset
        cuts = _cuts(thresholds)
        return cuts[self.y] - score, cuts[self.y + 1] - score, np.diff(cuts)[self.y]

    def start(self) -> Floats:
        """The classes' shares, with slopes that cancel as much of the offset as they can."""
        slopes = -np.linalg.lstsq(self.columns.T, self.offset - self.offset.mean())[0]
        shares = np.cumsum(np.bincount(self.y, self.weights))[:-1] / self.weights.sum()
        return np.concatenate([slopes, np.log(shares / (1 - shares)) + self.offset.mean()])

    def deviance(self, parameters: Floats) -> float:
        if np.any(np.diff(parameters[len(self.columns) :]) <= 0):
            return np.inf
        return float(-2 * self.weights @ _log_between(*self._limits(parameters)))

    def derivatives(self, parameters: Floats) -> tuple[Floats, Floats]:
        """Each of the three factors in `_log_between` depends on the parameters through one linear function."""
        low, high, gap = self._limits(parameters)
        thresholds = np.arange(self.classes - 1)[:, None]
        of_low = np.vstack([-self.columns, thresholds == self.y - 1])
        of_high = np.vstack([-self.columns, thresholds == self.y])
        below, above = _logistic(low), _logistic(-high)
        squeeze = np.exp(-gap) / -np.expm1(-gap)

        score = np.zeros(len(parameters))
        information = np.zeros((len(parameters), len(parameters)))
        for gradient, slope, curvature in (
            (of_low, -below, below * _logistic(-low)),
            (of_high, above, above * _logistic(high)),
            (of_high - of_low, squeeze, squeeze * (1 + squeeze)),
        ):
            score += gradient @ (self.weights * slope)
            information += (gradient * (self.weights * curvature)) @ gradient.T
        return score, information

    def largest_move(self, step: Floats) -> float:
        slopes, thresholds = np.split(step, [len(self.columns)])
        return float(np.abs(slopes @ self.columns).max() + np.abs(thresholds).max(initial=0))
