"""The lasso, ridge regression and the elastic net between them."""

from collections.abc import Mapping
from typing import Any

from rvalid.errors import RvalidError
from rvalid.families import Family, gaussian
from rvalid.frames import Data, PerRow
from rvalid.models.base.model import Fit, Model, fit_or_specify
from rvalid.models.base.model_functions import family_model_function
from rvalid.models.glmnet.cox_model import CoxNet
from rvalid.models.glmnet.glm import net_family
from rvalid.models.glmnet.model import GlmNet
from rvalid.responses.follow_up import Horizons


@family_model_function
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
    horizon: Horizons | None = None,
) -> Model | Fit:
    """The lasso, ridge regression or an elastic net, with its penalty chosen by cross-validation. In R: ``cv.glmnet``.

    The penalty falls on the standardised columns of the model matrix, of which there may be more than rows. The
    coefficients are in the columns' own units, and one that was dropped is 0. They are R's at a tight ``thresh``.

    Parameters
    ----------
    formula, data, weights, event, subset, offset, env
        As for `glm`.
    family
        `gaussian`, `binomial`, `poisson`, or ``"cox"`` for a response such as ``Surv(time, status)``. A Cox model has
        Efron's ties, which in R is ``cox.ties = "efron"``. It may have ``strata()``, but not competing risks.
    alpha
        1 for the lasso, 0 for ridge regression, and between them for a mixture. scikit-learn calls it ``l1_ratio``.
    s
        The penalty, R's lambda: a number; ``"lambda.min"``, which has the least cross-validated deviance; or
        ``"lambda.1se"``, the largest within one standard error of that. `tuning` shows the path.
    nfolds, seed
        The inner folds, which are those of ``set.seed(seed); cv.glmnet(...)``. In a validation they keep to its
        groups or time, and by default follow from its seed.
    horizon
        For ``"cox"``, the time or times by which risks are predicted, as for `coxph`. The baseline hazard is that of
        the training rows at the penalised coefficients.

    Examples
    --------
    >>> fit = glmnet("mpg ~ cylinders + displacement + weight + year", gaussian, dataset("auto"), s=1)
    >>> coef(fit).round(4).to_dict()
    {'(Intercept)': -1.2529, 'cylinders': 0.0, 'displacement': 0.0, 'weight': -0.0057, 'year': 0.5497}
    >>> fit = glmnet("Surv(years, died) ~ age + stage", "cox", dataset("patients"), s=0.01, horizon=5)
    >>> predict(fit, {"age": [60], "stage": ["II"]}, type="response").round(2).item()
    0.33
    """
    shared: dict[str, Any] = {
        "formula": formula,
        "alpha": alpha,
        "s": s,
        "nfolds": nfolds,
        "seed": seed,
        "weights": weights,
        "event": event,
        "subset": subset,
        "offset": offset,
        "env": env,
    }
    if isinstance(family, str) and family == "cox":
        return fit_or_specify(CoxNet(horizon=horizon, **shared), data)
    model = GlmNet(family=net_family(family), **shared)
    if horizon is not None:
        raise RvalidError(f"horizon is for the family 'cox', not {model.family.name}. Leave it out.")
    return fit_or_specify(model, data)
