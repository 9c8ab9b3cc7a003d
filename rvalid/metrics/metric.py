"""What a metric declares about itself, so that nothing else need know its name."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from rvalid.arrays import Floats
from rvalid.metrics.cases import Cases

Measure = Callable[[Cases], Floats]
Uses = Literal["values", "threshold", "ranks", "probabilities", "distribution", "bounds"]


@dataclass(frozen=True, eq=False, kw_only=True)
class Metric:
    """A metric. `measure` gives its value in each part of some cases."""

    name: str
    label: str
    suits: str
    """The kind of response that it scores, or nothing for any."""
    uses: Uses
    """What it takes from the predictions: "threshold" means the classes they call, and "bounds" their intervals."""
    measure: Measure
    ideal: float | None
    """Its best value, or None where that is unknown."""
    chance: float | None = None
    """Its value for predictions that are unrelated to the outcomes, if that is always the same."""
    no_information: Callable[[Cases], float] | None = None
    """The same for one part of some cases, where it varies but has a closed form."""
    timing: str = ""
    """The follow-up that it judges, as in "at the horizon"."""
    limits: tuple[float, float] = (0, np.inf)
    influence: Measure | None = None
    """Its derivative by each case's weight, from which its standard error comes."""
    interval: str = "delta"
    """The name of its interval's method."""
    ends: Callable[[Cases, float, float, float], tuple[float, float]] | None = None
    """Its interval, from the estimate, the standard error and the critical value, where that is not symmetric."""
    loss: Measure | None = None
    """Each case's loss, if the metric is their mean, the root of that, or their sum, as `form` says."""
    form: Literal["mean", "root", "sum"] = "mean"
    among: Measure | None = None
    """For a proportion, which then gets Wilson's interval: 1 for each case in its denominator."""
    by_class: bool = False
    """Whether its variance is summed within events and non-events apart, as DeLong's is."""
    compares_pairs: bool = False
    """Whether it is a share of pairs of cases, and so counts only the pairs that one fit scored."""
    quick: Callable[[Cases], tuple[float, float]] | None = None
    """A faster way to its estimate and standard error, for one set of independent, unweighted cases."""
    caution: Callable[[Cases], str] | None = None
    """A warning about its value for some cases, or nothing."""
    remark: Callable[[Cases], str] | None = None
    """What a reader of its value for some cases must be told, or nothing."""
    needs_spread: bool = False
    """Whether it is undefined for a constant prediction, and so is moved by differences between folds."""
    likelihood_error: Callable[[Cases], float] | None = None
    """For a regression coefficient: its standard error from the likelihood of independent cases."""
    clips: bool = False
    """Whether it moves probabilities of exactly 0 or 1 just inside, so that one wrong certainty dominates it."""
    by_family: bool = False
    """Whether its scale depends on the model's family."""
    pooling_scale: Literal["identity", "logit", "log"] = "identity"
    """The scale on which its estimates in subgroups are near normal."""
    has_units: bool = False
    """Whether it is in the response's units, so that a tiny value is no rounding error."""
    is_users: bool = False
    """Whether it is a user's function, of which nothing is known but its values."""
    proper_name: bool = False
    """Whether its label starts with someone's name."""

    @property
    def words(self) -> str:
        """Its label, without the capital that only a heading gives it."""
        if self.proper_name or not self.label[1:2].islower():
            return self.label
        return self.label[0].lower() + self.label[1:]

    def __call__(self, cases: Cases) -> Floats:
        """The value in each part, with NaN where it is undefined."""
        with np.errstate(all="ignore"):
            return self.measure(cases)

    @property
    def is_bounded(self) -> bool:
        """Whether it lies between two limits."""
        return bool(np.isfinite(self.limits).all())

    @property
    def only_limit(self) -> float | None:
        """Its limit, if it has exactly one: 0 for a loss, or 1 for R²."""
        finite = [limit for limit in self.limits if np.isfinite(limit)]
        return finite[0] if len(finite) == 1 else None

    @property
    def is_linear_in_loss(self) -> bool:
        """Whether folds of one row each still average to the whole."""
        return self.loss is not None and self.form != "root"

    def from_mean_loss(self, mean: Any, n: float) -> Any:
        """The metric for n cases with this mean loss."""
        if self.form == "root":
            return np.sqrt(np.maximum(mean, 0))
        return mean * n if self.form == "sum" else mean


def mean_loss(name: str, label: str, suits: str, uses: Uses, loss: Measure, **more: Any) -> Metric:
    """A metric that averages a casewise loss."""

    def measure(cases: Cases) -> Floats:
        return cases.mean(loss(cases))

    def influence(cases: Cases) -> Floats:
        values = loss(cases)
        return np.asarray((values - cases.each(cases.mean(values))) / cases.each(cases.size))

    settings = {"measure": measure, "ideal": 0, "influence": influence, "interval": "normal", **more}
    return Metric(name=name, label=label, suits=suits, uses=uses, loss=loss, **settings)


def with_influence(fit: Callable[[Cases], tuple[Floats, Floats]]) -> dict[str, Any]:
    """The `measure` and `influence` of a metric for which one function finds both."""
    return {"measure": lambda cases: cases.once(fit)[0], "influence": lambda cases: cases.once(fit)[1]}
