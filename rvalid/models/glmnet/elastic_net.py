"""The lasso, ridge regression and the elastic net between them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, overload

import numpy as np

from rvalid.arguments import choice, data_may_come_second, number, whole
from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.families import Family, as_family, gaussian
from rvalid.formula.values.vectors import Value
from rvalid.frames import Data, PerRow
from rvalid.models.base.formula_model import FormulaModel
from rvalid.models.base.model import Fit, Model, Setting, fit_or_specify
from rvalid.models.base.sample import Sample
from rvalid.models.base.trained import Trained
from rvalid.models.base.traits import Traits
from rvalid.models.glmnet.path import RULES
from rvalid.models.glmnet.training import Training
from rvalid.responses.by_family import check_event, family_response
from rvalid.responses.response import Response
from rvalid.rng import resolve_seed
from rvalid.text import quoted

_RULE_WORDS = {
    "lambda.min": "the one with the least deviance",
    "lambda.1se": "the largest whose deviance was within one standard error of the least",
}


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class ElasticNet(FormulaModel):
    """The specification that `glmnet` makes."""

    family: Family = gaussian
    alpha: float = 1.0
    s: float | str = "lambda.1se"
    nfolds: int = 10
    seed: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "family", as_family(self.family))
        if self.family not in RULES:
            families = quoted((family.name for family in RULES), last="or")
            raise RvalidError(f"glmnet takes the family {families} with its usual link, not {self.family!r}.")
        check_event(self.event, self.family)
        number("alpha, the share of the lasso in the penalty,", self.alpha, 0, 1)
        if isinstance(self.s, str):
            choice("s, if it is not a number,", self.s, _RULE_WORDS)
        elif not np.isfinite(number("s, the penalty,", self.s, 0)):
            raise RvalidError("s, the penalty, must be finite.")
        whole("nfolds", self.nfolds, 3)
        if self.seed is not None:
            resolve_seed(self.seed)

    def __repr__(self) -> str:
        return self.describe("glmnet", f"family={self.family.name}", f"alpha={self.alpha:g}", f"s={self.s!r}")

    @property
    def traits(self) -> Traits:
        if isinstance(self.s, str):
            return Traits(random=True, seed=self.seed, has_coefficients=True, family=self.family)
        return Traits(has_coefficients=True, family=self.family)

    def kind(self, setting: Setting) -> str:
        penalties = {1.0: "a lasso penalty", 0.0: "a ridge penalty"}
        penalty = penalties.get(self.alpha, f"an elastic-net penalty (alpha = {setting.numerals.number(self.alpha)})")
        size = "" if isinstance(self.s, str) else f" of {setting.numerals.number(self.s)}"
        return f"a {self.family.name} regression, with {penalty}{size} on the standardised predictors,"

    def steps(self, setting: Setting) -> list[str]:
        if not isinstance(self.s, str):
            return []
        return [
            f"The penalty was chosen by {int(self.nfolds)}-fold cross-validation within {setting.training_set}, as "
            f"{_RULE_WORDS[self.s]}."
        ]

    def code_response(self, name: str, value: Value, weights: Floats | None) -> Response:
        return family_response(name, value, self.family, self.event, weights)

    def train(self, sample: Sample) -> Trained:
        return self.train_path([self], sample)[0]

    def shares_path(self, other: Model) -> bool:
        if not isinstance(other, ElasticNet) or other.weights_key != self.weights_key:
            return False
        plain = [item.name for item in fields(self) if item.name not in ("s", "weights", "env")]
        return all(getattr(self, name) == getattr(other, name) for name in plain) and _same_env(self.env, other.env)

    def train_path(self, models: Sequence[Model], sample: Sample) -> list[Trained]:
        seed = sample.seed if self.seed is None else self.seed
        training = Training(self, sample, self.family, self.alpha, int(self.nfolds), seed)
        return training.fits([model.s for model in models if isinstance(model, ElasticNet)])


def _same_env(first: Mapping[str, Any], second: Mapping[str, Any]) -> bool:
    return first.keys() == second.keys() and all(np.array_equal(first[name], second[name]) for name in first)


@overload
def glmnet(
    formula: str,
    family: Family | str = gaussian,
    data: None = None,
    *,
    alpha: float = 1,
    s: float | str = "lambda.1se",
    nfolds: int = 10,
    seed: int | None = None,
    weights: PerRow | None = None,
    event: object = None,
    subset: str | None = None,
    offset: str | None = None,
    env: Mapping[str, object] | None = None,
) -> ElasticNet: ...
@overload
def glmnet(
    formula: str,
    family: Family | str = gaussian,
    data: Data = ...,
    *,
    alpha: float = 1,
    s: float | str = "lambda.1se",
    nfolds: int = 10,
    seed: int | None = None,
    weights: PerRow | None = None,
    event: object = None,
    subset: str | None = None,
    offset: str | None = None,
    env: Mapping[str, object] | None = None,
) -> Fit: ...
@data_may_come_second
def glmnet(
    formula: str,
    family: Family | str = gaussian,
    data: Data | None = None,
    *,
    alpha: float = 1,
    s: float | str = "lambda.1se",
    nfolds: int = 10,
    seed: int | None = None,
    weights: PerRow | None = None,
    event: object = None,
    subset: str | None = None,
    offset: str | None = None,
    env: Mapping[str, object] | None = None,
) -> Model | Fit:
    """The lasso, ridge regression or an elastic net, with its penalty chosen by cross-validation. In R: ``cv.glmnet``.

    The penalty falls on the standardised columns of the model matrix, of which there may be more than rows. The
    coefficients are in the columns' own units, and one that was dropped is 0. They are R's at a tight ``thresh``.

    Parameters
    ----------
    formula, data, weights, event, subset, offset, env
        As for `glm`.
    family
        `gaussian`, `binomial` or `poisson`.
    alpha
        1 for the lasso, 0 for ridge regression, and between them for a mixture. scikit-learn calls it ``l1_ratio``.
    s
        The penalty, R's lambda: a number; ``"lambda.min"``, which has the least cross-validated deviance; or
        ``"lambda.1se"``, the largest within one standard error of that. `tuning` shows the path.
    nfolds, seed
        The inner folds, which are those of ``set.seed(seed); cv.glmnet(...)``. In a validation they keep to its
        groups or time, and by default follow from its seed.

    Examples
    --------
    >>> fit = glmnet("mpg ~ cylinders + displacement + weight + year", gaussian, dataset("auto"), s=1)
    >>> coef(fit).round(4).to_dict()
    {'(Intercept)': -1.2529, 'cylinders': 0.0, 'displacement': 0.0, 'weight': -0.0057, 'year': 0.5497}
    """
    model = ElasticNet(
        formula=formula,
        family=as_family(family),
        alpha=alpha,
        s=s,
        nfolds=nfolds,
        seed=seed,
        weights=weights,
        event=event,
        subset=subset,
        offset=offset,
        env={} if env is None else env,
    )
    return fit_or_specify(model, data)
