"""R's glm families. Each is one class, with its variance, deviance, likelihood, start and checks."""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from rvalid.arguments import choice
from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.links import LINKS, Link
from rvalid.text import clip, quoted, suggestion

RESIDUALS = ("deviance", "pearson", "working", "response")
UNNAMED_RATIO = "exp(Estimate)"  # The heading where the link gives exponentiated coefficients no name.
_NEAR_LIMIT = 1e-5  # R's iterations carry a separated row's mean at least this near to its limit.
_WHOLE = 1e-7  # R's tolerance for a count.
_OTHER_MODELS = {
    r"neg(ative)?[ ._-]?bin|nbinom|(glm[._])?nb\d?\b": (
        "For a negative binomial use glm_nb(formula, data), which estimates theta as R's glm.nb does."
    ),
    "multinom|categorical": "For three or more classes use multinom(formula, data), or a learner.",
    "ordinal|ordered|cumulative|ocat": "For ordered classes use polr(formula, data).",
    "cox|surv": "For censored times use coxph(formula, data).",
    "logistic|logit|bernoulli": "For a logistic regression the family is binomial.",
}
"""Names that other packages take as a family, with what fits that model here."""


@dataclass(frozen=True, repr=False)
class Family(ABC):
    """An error distribution with a link. Call it for another link: ``binomial(link="probit")``."""

    link: str
    is_quasi: bool = False

    base: ClassVar[str]
    """R's name for the distribution, which a quasi-family shares."""
    statsmodels: ClassVar[str]
    links: ClassVar[tuple[str, ...]] = ("identity", "log", "inverse", "sqrt", "1/mu^2")
    canonical_link: ClassVar[str | None]
    response_kind: ClassVar[str] = "numeric"
    has_own_deviance: ClassVar[bool] = True
    """Whether its deviance is something other than squared error."""
    mean_range: ClassVar[tuple[float, float]] = (0, np.inf)
    is_discrete: ClassVar[bool] = False
    """A discrete response can lie on the edge of the range of the means, and fixes the dispersion at 1."""
    has_predictive: ClassVar[bool] = False
    """Whether rvalid gives the distribution of a new response."""
    _words: ClassVar[str]
    _ratio_names: ClassVar[dict[str, str]] = {"log": "Ratio of means"}

    def __call__(self, link: str | None = None) -> Self:
        return self if link is None else replace(self, link=choice(f"The link of {self.name}", link, self.links))

    def __repr__(self) -> str:
        return f"{self.name}(link={self.link!r})"

    @property
    def name(self) -> str:
        return f"quasi{self.base}" if self.is_quasi else self.base

    @property
    def words(self) -> str:
        """Its name in a sentence."""
        return f"quasi-{self._words}" if self.is_quasi else self._words

    @property
    def ratio_name(self) -> str:
        """The heading of exponentiated coefficients."""
        return self._ratio_names.get(self.link, UNNAMED_RATIO)

    @property
    def plain(self) -> "Family":
        """The family that scores this one's predictions, whatever its link and dispersion."""
        return _FAMILIES[self.base]

    @property
    def statsmodels_arguments(self) -> dict[str, float]:
        return {}

    @property
    def curve(self) -> Link:
        return LINKS[self.link]

    def mean(self, eta: Floats) -> Floats:
        """The inverse of the link, which overflows without warning."""
        with np.errstate(all="ignore"):
            return np.asarray(self.curve.inverse(eta))

    @property
    def is_linear(self) -> bool:
        """Whether it is fitted by least squares."""
        return self == gaussian

    @property
    def is_canonical(self) -> bool:
        """Whether Fisher scoring is Newton's method, and so converges quadratically."""
        return self.link == self.canonical_link

    @property
    def is_bounded(self) -> bool:
        """Whether the link can carry a finite linear predictor out of the range of the means."""
        return self.curve.has_units or self.curve.highest_mean > self.mean_range[1]

    @property
    def predicts_spread(self) -> bool:
        """A quasi-family has a variance, but no distribution."""
        return self.has_predictive and not self.is_quasi

    def skewed_quantiles(self, probabilities: Floats, mean: Floats, dispersion: Floats) -> Floats | None:
        """Of a continuous response, or None where it is normal."""
        return None

    @property
    def has_dispersion(self) -> bool:
        return self.is_quasi or not self.is_discrete

    @abstractmethod
    def variance(self, mu: Floats) -> Floats:
        """The variance of a response with these means, at a dispersion of 1."""

    @abstractmethod
    def unit_deviance(self, y: Floats, mu: Floats) -> Floats:
        """Each case's contribution to the deviance."""

    @abstractmethod
    def _log_likelihood(self, y: Floats, mu: Floats, weights: Floats, trials: Floats) -> Any: ...

    def log_likelihood(self, y: Floats, mu: Floats, weights: Floats, trials: Floats | None = None) -> float:
        """R's log-likelihood, which a quasi-family lacks. Binomial `trials` are the weights, unless given."""
        if self.is_quasi:
            return np.nan
        with np.errstate(all="ignore"):
            return float(self._log_likelihood(y, mu, weights, weights if trials is None else trials))

    def deviance(self, y: Floats, mu: Floats, weights: Floats) -> float:
        return float(weights @ self.unit_deviance(y, mu))

    def residuals(self, y: Floats, eta: Floats, weights: Floats, kind: str) -> Floats:
        """Residuals of one of R's types."""
        choice("type", kind, RESIDUALS)
        with np.errstate(all="ignore"):
            mu: Floats = self.curve.inverse(eta)
            if kind == "deviance":
                return np.sign(y - mu) * np.sqrt(np.maximum(weights * self.unit_deviance(y, mu), 0))
            if kind == "pearson":
                return (y - mu) * np.sqrt(weights / self.variance(mu))
            return y - mu if kind == "response" else (y - mu) / self.curve.slope(eta)

    def check_response(self, name: str, values: Floats) -> None:
        """Refuse values that the family cannot produce."""
        if (values <= 0).any():
            raise RvalidError(
                f"The {self.name} family needs a positive response, but {name!r} is zero or negative in some rows "
                f"({values.min():g})."
            )

    def caution(self, name: str, values: Floats) -> str:
        """A warning about values that can be fitted, but suggest another family."""
        return ""

    def start(self, y: Floats, weights: Floats) -> Floats:
        """R's starting means."""
        return y

    def allows(self, eta: Floats, mu: Floats) -> Any:
        """Which linear predictors and means the family and link admit."""
        low, high = self.mean_range
        return (mu > low) & (mu < high) & (eta > self.curve.lowest_eta)

    def at_limit(self, mu: Floats) -> Any:
        """Which means are so near the edge of their range that the linear predictor may be on its way to infinity."""
        if self.curve.has_units or not self.is_discrete:
            return np.zeros(mu.shape, bool)
        return (mu < _NEAR_LIMIT) | (mu > self.curve.highest_mean - _NEAR_LIMIT)

    def working(self, eta: Floats, y: Floats) -> tuple[Floats, Floats]:
        """For a unit prior weight, the score and the expected information in eta. NaN where eta is not allowed."""
        mu, slope = self.curve.inverse(eta), self.curve.slope(eta)
        ratio = np.where(self.allows(eta, mu), slope / self.variance(mu), np.nan)
        return (y - mu) * ratio, slope * ratio

    def score(self, eta: Floats, y: Floats) -> Floats:
        """The first of `working`. It may overwrite eta, being the inner loop of the shortcuts."""
        return self.working(eta, y)[0]


class Gaussian(Family):
    base = "gaussian"
    has_predictive = True
    statsmodels = "Gaussian"
    _words = "Gaussian"
    canonical_link = "identity"
    has_own_deviance = False
    mean_range = (-np.inf, np.inf)

    def variance(self, mu: Floats) -> Floats:
        return np.ones_like(mu)

    def unit_deviance(self, y: Floats, mu: Floats) -> Floats:
        return (y - mu) ** 2

    def _log_likelihood(self, y: Floats, mu: Floats, weights: Floats, trials: Floats) -> Any:
        variance = self.deviance(y, mu, weights) / len(y)
        return (np.log(weights).sum() - len(y) * (np.log(2 * np.pi * variance) + 1)) / 2

    def check_response(self, name: str, values: Floats) -> None:
        """Any number will do."""


class Binomial(Family):
    base = "binomial"
    statsmodels = "Binomial"
    _words = "binomial"
    links = ("logit", "probit", "cloglog", "cauchit", "log", "identity")
    canonical_link = "logit"
    response_kind = "binary"
    mean_range = (0, 1)
    is_discrete = True
    _ratio_names: ClassVar = {"logit": "Odds ratio", "log": "Risk ratio", "cloglog": "Hazard ratio"}

    def variance(self, mu: Floats) -> Floats:
        return mu * (1 - mu)

    def unit_deviance(self, y: Floats, mu: Floats) -> Floats:
        if np.all((y == 0) | (y == 1)):
            return 2 * np.log(1 / (1 - y + (2 * y - 1) * mu))  # The probability of the class that came about.
        return 2 * (_y_log_ratio(y, mu) + _y_log_ratio(1 - y, 1 - mu))

    def _log_likelihood(self, y: Floats, mu: Floats, weights: Floats, trials: Floats) -> Any:
        from scipy.stats import binom

        return (weights / trials) @ binom.logpmf(np.rint(trials * y), np.rint(trials), mu)

    def check_response(self, name: str, values: Floats) -> None:
        if ((values < 0) | (values > 1)).any():
            raise RvalidError(f"The response {name!r} must lie between 0 and 1.")

    def start(self, y: Floats, weights: Floats) -> Floats:
        return (weights * y + 0.5) / (weights + 1)

    def working(self, eta: Floats, y: Floats) -> tuple[Floats, Floats]:
        if not self.is_canonical:
            return super().working(eta, y)
        mu = 1 / (1 + np.exp(-eta))
        return y - mu, mu * (1 - mu)

    def score(self, eta: Floats, y: Floats) -> Floats:
        if not self.is_canonical:
            return super().score(eta, y)
        np.exp(np.negative(eta, out=eta), out=eta)
        eta += 1
        return np.subtract(y, np.divide(1, eta, out=eta), out=eta)


class Poisson(Family):
    base = "poisson"
    has_predictive = True
    statsmodels = "Poisson"
    _words = "Poisson"
    canonical_link: ClassVar[str | None] = "log"
    response_kind = "count"
    is_discrete = True
    _ratio_names: ClassVar = {"log": "Rate ratio"}

    def variance(self, mu: Floats) -> Floats:
        return mu

    def unit_deviance(self, y: Floats, mu: Floats) -> Floats:
        return 2 * (_y_log_ratio(y, mu) - (y - mu))

    def _log_likelihood(self, y: Floats, mu: Floats, weights: Floats, trials: Floats) -> Any:
        from scipy import stats

        return weights @ stats.poisson.logpmf(np.where(_is_whole(y), np.rint(y), y), mu)

    def check_response(self, name: str, values: Floats) -> None:
        if (values < 0).any():
            raise RvalidError(
                f"The response {name!r} has negative values, such as {values.min():g}, so it is no count."
            )

    def caution(self, name: str, values: Floats) -> str:
        if self.is_quasi or _is_whole(values).all():
            return ""
        return f"The response {name!r} is not whole counts. For rates use an offset(), or family=quasipoisson."

    def start(self, y: Floats, weights: Floats) -> Floats:
        return y + 0.1

    def score(self, eta: Floats, y: Floats) -> Floats:
        if not self.is_canonical:
            return super().score(eta, y)
        return np.subtract(y, np.exp(eta, out=eta), out=eta)


@dataclass(frozen=True, repr=False)
class NegativeBinomial(Poisson):
    """Counts whose variance is mu + mu² / theta. They are checked and scored as Poisson counts are."""

    theta: float = 1.0

    base = "negative_binomial"
    statsmodels = "NegativeBinomial"
    _words = "negative binomial"
    links = ("log", "sqrt", "identity")
    canonical_link = None

    @property
    def plain(self) -> Family:
        return poisson

    @property
    def statsmodels_arguments(self) -> dict[str, float]:
        return {"alpha": 1 / self.theta}

    def variance(self, mu: Floats) -> Floats:
        return mu + mu**2 / self.theta

    def unit_deviance(self, y: Floats, mu: Floats) -> Floats:
        return np.asarray(2 * (_y_log_ratio(y, mu) - (y + self.theta) * np.log1p((y - mu) / (mu + self.theta))))

    def _log_likelihood(self, y: Floats, mu: Floats, weights: Floats, trials: Floats) -> Any:
        from scipy.special import betaln, xlogy

        theta = self.theta
        log_ways = -betaln(theta, y + 1) - np.log(theta + y)
        return weights @ (log_ways - theta * np.log1p(mu / theta) + xlogy(y, mu / (mu + theta)))


class GammaFamily(Family):
    base = "Gamma"
    has_predictive = True
    statsmodels = "Gamma"
    _words = "gamma"
    canonical_link = "inverse"

    def skewed_quantiles(self, probabilities: Floats, mean: Floats, dispersion: Floats) -> Floats:
        from scipy.special import gammaincinv

        return np.asarray(gammaincinv(1 / dispersion, probabilities) * dispersion * mean)

    def variance(self, mu: Floats) -> Floats:
        return mu**2

    def unit_deviance(self, y: Floats, mu: Floats) -> Floats:
        return 2 * ((y - mu) / mu - np.log(y / mu))

    def _log_likelihood(self, y: Floats, mu: Floats, weights: Floats, trials: Floats) -> Any:
        from scipy.stats import gamma

        dispersion = self.deviance(y, mu, weights) / weights.sum()
        return weights @ gamma.logpdf(y, 1 / dispersion, scale=mu * dispersion)


class InverseGaussian(Family):
    base = "inverse_gaussian"
    statsmodels = "InverseGaussian"
    _words = "inverse Gaussian"
    canonical_link = "1/mu^2"

    def variance(self, mu: Floats) -> Floats:
        return mu**3

    def unit_deviance(self, y: Floats, mu: Floats) -> Floats:
        return (y - mu) ** 2 / (y * mu**2)

    def _log_likelihood(self, y: Floats, mu: Floats, weights: Floats, trials: Floats) -> Any:
        dispersion = self.deviance(y, mu, weights) / weights.sum()
        return -(weights.sum() * (np.log(2 * np.pi * dispersion) + 1) + 3 * weights @ np.log(y)) / 2


def _y_log_ratio(y: Floats, mu: Floats) -> Floats:
    return y * np.log(np.where(y > 0, y / mu, 1))


def _is_whole(values: Floats) -> Any:
    return np.abs(values - np.rint(values)) <= _WHOLE


gaussian: Family = Gaussian("identity")
binomial: Family = Binomial("logit")
poisson: Family = Poisson("log")
Gamma: Family = GammaFamily("inverse")
inverse_gaussian: Family = InverseGaussian("1/mu^2")
quasibinomial: Family = Binomial("logit", is_quasi=True)
quasipoisson: Family = Poisson("log", is_quasi=True)
_FAMILIES = {f.name: f for f in (gaussian, binomial, poisson, Gamma, inverse_gaussian, quasibinomial, quasipoisson)}


def as_family(family: Any) -> Family:
    """A family, from itself or its name."""
    if isinstance(family, Family):
        return family
    if hasattr(family, "columns") or isinstance(family, dict):
        raise RvalidError("The second argument is the family, as in R. Pass the table as data=.")
    if np.ndim(family) == 1:
        raise RvalidError("The second argument is the family. Models take a formula, as in glmnet('y ~ .', data=data).")
    written = family if isinstance(family, str) else getattr(family, "__name__", type(family).__name__)
    for pattern, advice in _OTHER_MODELS.items():
        if re.match(pattern, written, re.IGNORECASE):
            raise RvalidError(f"There is no family {clip(written)!r}. {advice}")
    if isinstance(family, str) and family.replace(".", "_") in _FAMILIES:
        return _FAMILIES[family.replace(".", "_")]
    raise RvalidError(
        f"family must be one of rvalid's {quoted(_FAMILIES, last='or')}, not {clip(repr(family))}."
        f"{suggestion(str(family), list(_FAMILIES))}"
    )
