"""R's glm families and links."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from rvalid.arguments import choice
from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.metrics.losses import unit_deviance
from rvalid.text import clip, quoted, suggestion

_EPS = float(np.finfo(float).eps)


@dataclass(frozen=True)
class Link:
    """A link, its inverse and the inverse's slope, each kept off the boundary where R keeps it off."""

    apply: Callable[[Any], Any]
    inverse: Callable[[Any], Any]
    slope: Callable[[Any], Any]
    statsmodels: str
    has_units: bool = False


def _special() -> Any:
    import scipy.special

    return scipy.special


def _expit(eta: Floats) -> Floats:
    odds: Floats = np.where(eta < -30, _EPS, np.where(eta > 30, 1 / _EPS, np.exp(eta)))
    return odds / (1 + odds)


def _expit_slope(eta: Floats) -> Floats:
    odds = np.exp(-np.abs(eta))
    return np.where(np.abs(eta) > 30, _EPS, odds / (1 + odds) ** 2)


def _inside(mu: Floats) -> Floats:
    return np.clip(mu, _EPS, 1 - _EPS)


def _exp(eta: Floats) -> Floats:
    return np.maximum(np.exp(eta), _EPS)


LINKS = {
    "identity": Link(lambda mu: mu, lambda eta: eta, np.ones_like, "Identity", True),
    "log": Link(np.log, _exp, _exp, "Log"),
    "sqrt": Link(np.sqrt, np.square, lambda eta: 2 * eta, "Sqrt", True),
    "inverse": Link(lambda mu: 1 / mu, lambda eta: 1 / eta, lambda eta: -1 / eta**2, "InversePower", True),
    "1/mu^2": Link(lambda mu: mu**-2.0, lambda eta: eta**-0.5, lambda eta: -(eta**-1.5) / 2, "InverseSquared", True),
    "logit": Link(lambda mu: np.log(mu / (1 - mu)), _expit, _expit_slope, "Logit"),
    "probit": Link(
        lambda mu: _special().ndtri(mu),
        lambda eta: _inside(_special().ndtr(eta)),
        lambda eta: np.maximum(np.exp(-(eta**2) / 2) / np.sqrt(2 * np.pi), _EPS),
        "Probit",
    ),
    "cloglog": Link(
        lambda mu: np.log(-np.log1p(-mu)),
        lambda eta: _inside(-np.expm1(-np.exp(eta))),
        lambda eta: _exp(eta - np.exp(eta)),
        "CLogLog",
    ),
    "cauchit": Link(
        lambda mu: np.tan(np.pi * (mu - 0.5)),
        lambda eta: _inside(np.arctan2(1, -eta) / np.pi),
        lambda eta: np.maximum(1 / (np.pi * (1 + eta**2)), _EPS),
        "Cauchy",
    ),
}
_POWER = {"gaussian": 0, "poisson": 1, "Gamma": 2, "inverse_gaussian": 3}
_FOR_MEANS = ("identity", "log", "inverse", "sqrt", "1/mu^2")
_FOR_PROBABILITIES = ("logit", "probit", "cloglog", "cauchit", "log", "identity")


@dataclass(frozen=True)
class Family:
    """An error distribution with a link. Call it for another link: ``binomial(link="probit")``."""

    name: str
    link: str

    def __call__(self, link: str | None = None) -> "Family":
        options = _FOR_PROBABILITIES if self.base == "binomial" else _FOR_MEANS
        return self if link is None else Family(self.name, choice(f"The link of {self.name}", link, options))

    def __repr__(self) -> str:
        return f"{self.name}(link={self.link!r})"

    @property
    def base(self) -> str:
        """The family whose variance and deviance this one has."""
        return self.name.removeprefix("quasi")

    @property
    def curve(self) -> Link:
        return LINKS[self.link]

    @property
    def is_linear(self) -> bool:
        return (self.name, self.link) == ("gaussian", "identity")

    @property
    def is_canonical(self) -> bool:
        """Whether Fisher scoring is Newton's method, and so converges quadratically."""
        return self.link == _FAMILIES[self.name].link

    @property
    def is_bounded(self) -> bool:
        """Whether the link can carry a finite linear predictor out of the range of the means."""
        return self.curve.has_units or (self.base, self.link) == ("binomial", "log")

    @property
    def has_dispersion(self) -> bool:
        return self.name not in ("binomial", "poisson")

    def variance(self, mu: Floats) -> Floats:
        return mu * (1 - mu) if self.base == "binomial" else mu ** _POWER[self.base]

    def deviance(self, y: Floats, mu: Floats, weights: Floats) -> float:
        return float(weights @ unit_deviance(self.base, y, mu))

    def start(self, y: Floats, weights: Floats) -> Floats:
        """R's starting means."""
        return (weights * y + 0.5) / (weights + 1) if self.base == "binomial" else y + 0.1 * (self.base == "poisson")

    def allows(self, eta: Floats, mu: Floats) -> Any:
        """Which linear predictors and means the family and link admit."""
        fine = np.isfinite(mu) & (eta > 0 if self.link == "sqrt" else True)
        return fine if self.base == "gaussian" else fine & (mu > 0) & (mu < (1 if self.base == "binomial" else np.inf))

    def working(self, eta: Floats, y: Floats) -> tuple[Floats, Floats]:
        """For a unit prior weight, the score and the expected information in eta. NaN where eta is not allowed."""
        if self.link == "logit":
            mu = 1 / (1 + np.exp(-eta))
            return y - mu, mu * (1 - mu)
        mu, slope = self.curve.inverse(eta), self.curve.slope(eta)
        ratio = np.where(self.allows(eta, mu), slope / self.variance(mu), np.nan)
        return (y - mu) * ratio, slope * ratio

    def score(self, eta: Floats, y: Floats) -> Floats:
        """The first of `working`. It may overwrite eta, being the inner loop of the shortcuts."""
        if self.link == "logit":
            np.exp(np.negative(eta, out=eta), out=eta)
            eta += 1
            return np.subtract(y, np.divide(1, eta, out=eta), out=eta)
        if (self.base, self.link) == ("poisson", "log"):
            return np.subtract(y, np.exp(eta, out=eta), out=eta)
        return self.working(eta, y)[0]


gaussian = Family("gaussian", "identity")
binomial = Family("binomial", "logit")
poisson = Family("poisson", "log")
Gamma = Family("Gamma", "inverse")
inverse_gaussian = Family("inverse_gaussian", "1/mu^2")
quasibinomial = Family("quasibinomial", "logit")
quasipoisson = Family("quasipoisson", "log")
_FAMILIES = {f.name: f for f in (gaussian, binomial, poisson, Gamma, inverse_gaussian, quasibinomial, quasipoisson)}


def as_family(family: Any) -> Family:
    """A family, from itself or its name."""
    if isinstance(family, Family):
        return family
    if hasattr(family, "columns") or isinstance(family, dict):
        raise RvalidError("The second argument of glm is the family, as in R. Pass the table as data=.")
    if isinstance(family, str) and family.replace(".", "_") in _FAMILIES:
        return _FAMILIES[family.replace(".", "_")]
    raise RvalidError(
        f"family must be one of rvalid's {quoted(_FAMILIES, last='or')}, not {clip(repr(family))}."
        f"{suggestion(str(family), list(_FAMILIES))}"
    )
