"""The multinomial logit: each class has its own log odds against the first."""

from dataclasses import dataclass

import numpy as np

from rvalid.arrays import Floats, Ints


def log_probabilities(log_odds: Floats) -> Floats:
    """From a row of log odds for each later class to a row of log probabilities for every class."""
    scores = np.vstack([np.zeros(log_odds.shape[1]), log_odds])
    scores -= scores.max(axis=0)
    return np.asarray(scores - np.log(np.exp(scores).sum(axis=0)))


@dataclass(frozen=True, eq=False)
class Multinomial:
    """The likelihood. `y` numbers the classes from 0, and the parameters run by class, then by column."""

    columns: Floats
    y: Ints
    weights: Floats
    classes: int

    def _log_odds(self, parameters: Floats) -> Floats:
        return parameters.reshape(self.classes - 1, len(self.columns)) @ self.columns

    def start(self) -> Floats:
        return np.zeros((self.classes - 1) * len(self.columns))

    def deviance(self, parameters: Floats) -> float:
        logs = log_probabilities(self._log_odds(parameters))
        return float(-2 * self.weights @ logs[self.y, np.arange(len(self.y))])

    def derivatives(self, parameters: Floats) -> tuple[Floats, Floats]:
        chances = np.exp(log_probabilities(self._log_odds(parameters)))[1:]
        is_class = self.y == np.arange(1, self.classes)[:, None]
        weighted = self.columns * self.weights
        score = (is_class - chances) @ weighted.T

        later, width = score.shape
        information = np.empty((later, width, later, width))
        for i in range(later):
            for j in range(i + 1):
                covariance = chances[i] * (float(i == j) - chances[j])
                information[i, :, j] = information[j, :, i] = (weighted * covariance) @ self.columns.T
        return score.reshape(-1), information.reshape(score.size, score.size)

    def largest_move(self, step: Floats) -> float:
        return float(np.abs(self._log_odds(step)).max(initial=0))
