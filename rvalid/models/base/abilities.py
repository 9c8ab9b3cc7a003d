"""What a trained model may be able to do besides predicting. A verb asks with `trained.can(HasLink)`."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints, Mask
from rvalid.formula.values.columns import Table
from rvalid.models.base.sample import Sample
from rvalid.models.base.trained import Trained
from rvalid.splits.folds import Splits
from rvalid.text import Numerals

_SAME = 1e-9
"""The share of a residual standard deviation within which two predictions are the same."""


class HasCoefficients(ABC):
    @abstractmethod
    def coefficients(self) -> pd.Series:
        """Named "estimate", on an index named "term"."""

    def rest_of_equation(self, numerals: Numerals) -> str:
        """A sentence with what else a reader needs to predict from the coefficients, if anything."""
        return ""


class HasInference(ABC):
    """The tables of broom, and R's printed summary."""

    @property
    @abstractmethod
    def ratio_name(self) -> str:
        """What an exponentiated coefficient is called."""

    @abstractmethod
    def tidy(self, level: float | None) -> pd.DataFrame:
        """`term`, `estimate`, `std_error`, `statistic` and `p_value`; given a level, `conf_low` and `conf_high`."""

    @abstractmethod
    def glance(self) -> dict[str, Any]:
        """The statistics of the whole fit."""

    @abstractmethod
    def covariance(self) -> pd.DataFrame:
        """Of the coefficients that could be estimated, with their names on both sides."""

    @abstractmethod
    def printout(self, coefficients: pd.DataFrame, deleted: list[str]) -> list[list[str]]:
        """The blocks of lines below the call, given the table of `tidy` and any line on incomplete rows."""


class HasProfile(ABC):
    """A model for which R's `confint` profiles the likelihood, though `tidy` gives Wald's intervals."""

    @abstractmethod
    def profile_limits(self, terms: Sequence[str], level: float) -> Floats:
        """A row of two limits for each of these coefficients."""


class LogLikelihood(NamedTuple):
    """As R's logLik: the `parameters` that AIC counts, and the `n` that BIC takes the log of."""

    value: float
    parameters: float
    n: float

    @property
    def aic(self) -> float:
        return 2 * self.parameters - 2 * self.value

    @property
    def bic(self) -> float:
        return math.log(self.n) * self.parameters - 2 * self.value

    def columns(self) -> dict[str, float]:
        """For `glance`."""
        return {"log_lik": self.value, "aic": self.aic, "bic": self.bic}


class HasLikelihood(ABC):
    @abstractmethod
    def log_likelihood(self) -> LogLikelihood: ...


class HasLink(ABC):
    @abstractmethod
    def link(self, table: Table) -> Floats:
        """The linear predictor, which `predict` then gives by default, as in R."""

    def fitted_link(self) -> Floats | None:
        """That of the training rows, for a model whose `fitted` in R is not on the scale of the response."""
        return None


class HasIntervals(ABC):
    @abstractmethod
    def std_errors(self, table: Table, on_link: bool) -> Floats:
        """Of each row's predicted mean, or of its linear predictor."""

    @abstractmethod
    def intervals(self, table: Table, kind: str, level: float, on_link: bool) -> dict[str, Floats]:
        """`fit`, `lwr` and `upr`. `kind` is "confidence" or "prediction"."""


class HasDistribution(ABC):
    """It says how a new response is spread about its prediction."""

    @property
    def count_dispersion(self) -> float | None:
        """For a count, 1 / theta, which is 0 for a Poisson count. That and the mean give its whole distribution."""
        return None

    @abstractmethod
    def prediction_bounds(self, table: Table, level: float) -> Floats:
        """A row for each row, with the two ends of its prediction interval."""


class LeaveOneOut(NamedTuple):
    """The fits without each training row: a column of `coefficients` for each, and what each predicts for its row.

    `variances` are those of a new response there about that prediction, on `df` degrees of freedom.
    """

    coefficients: Floats
    predicted: Floats
    variances: Floats
    df: int

    def reproduces(self, rows: Ints, predicted: Floats) -> Mask:
        """Whether these are its predictions for those rows, but for rounding."""
        return np.asarray(np.abs(self.predicted[rows] - predicted) <= _SAME * np.sqrt(self.variances[rows]))


class HasLeaveOneOut(ABC):
    @abstractmethod
    def leave_one_out(self) -> LeaveOneOut | None:
        """With the columns held as they are, or None where there is no closed form."""

    @abstractmethod
    def fixed_columns(self, table: Table) -> tuple[Floats, Floats]:
        """The columns that the coefficients multiply, and the offset."""


class HasResiduals(ABC):
    @property
    @abstractmethod
    def usual_residual(self) -> str:
        """R's default type."""

    @abstractmethod
    def residuals(self, kind: str) -> Floats:
        """Of the training rows."""


class HasDiagnostics(ABC):
    @abstractmethod
    def diagnostics(self) -> dict[str, Floats]:
        """The columns that `augment` adds to the training rows."""


class HasRandomEffects(ABC):
    @abstractmethod
    def fixed_part(self, within: Sample | None = None) -> Trained:
        """The model that predicts with random effects of 0: all, or those of clusters `within` a sample's groups."""

    @abstractmethod
    def random_parameters(self) -> pd.DataFrame:
        """The standard deviations and correlations, for `tidy`."""

    @abstractmethod
    def modes(self) -> pd.DataFrame:
        """The random effects, for `ranef`."""


class HasOutOfBag(ABC):
    @abstractmethod
    def out_of_bag(self, table: Table) -> tuple[Splits, Floats]:
        """A fold for each tree, and each tree's predictions for the training rows that it never drew."""


class HasImputedFits:
    """It was fitted once to each of several imputations, and Rubin's rules pool what the `fits` estimate."""

    fits: Sequence[Trained]


class PenaltyPath(NamedTuple):
    """`slopes` has a row for each of the falling `penalties` and a column for each name, in the columns' own units.

    `chosen` is the fit's own penalty.
    """

    penalties: Floats
    slopes: Floats
    names: tuple[str, ...]
    chosen: float


class HasPenaltyPath(ABC):
    @abstractmethod
    def penalty_path(self) -> PenaltyPath: ...


class WrapsOutOfBag(ABC):
    """A wrapper that changes or pools predictions, so that a forest's trees are not its own."""

    @abstractmethod
    def out_of_bag_means(self, table: Table) -> Floats | None:
        """Its predictions for the training rows from the trees that never drew them, or None if it holds no forest."""
