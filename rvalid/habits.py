"""What people type from habit, in R or in statsmodels, and what to type instead."""

import inspect
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, TypeVar, cast

from rvalid.errors import RvalidError
from rvalid.text import quoted, suggestion

Function = TypeVar("Function", bound=Callable[..., Any])

_OWN_METRIC = "Write metrics=, which takes names such as 'mse' or 'error_rate', or a function f(actual, predicted)."
R_ARGUMENTS = {
    **dict.fromkeys(["K", "v", "nfolds", "number", "n_splits"], "Write k= for the number of folds."),
    **dict.fromkeys(["cost", "criterion", "scoring"], _OWN_METRIC),
    **dict.fromkeys(["ncores", "ncpus", "parallel"], "Write n_jobs=."),
    **dict.fromkeys(["clusterVariables", "group", "cluster"], "Write groups=."),
    **dict.fromkeys(["R", "B", "nboot"], "For the number of resamples write bootstrap(model, data, times=)."),
    **dict.fromkeys(["confint", "level"], "The intervals come from summary(result, level=0.95)."),
    **dict.fromkeys(["glmfit", "formula"], "The model comes first, as in cv(lm('y ~ x'), data)."),
    **dict.fromkeys(["family", "weights", "subset"], "Give it to the model, as in lm('y ~ x', weights='w')."),
    "repeats": "Write reps=.",
    "foldid": "Write folds=.",
    "random_state": "Write seed=.",
}

_VERBS = "summary predict coef confint residuals fitted anova drop1 update tidy glance augment AIC BIC vif"
_ATTRIBUTES = {
    **{verb: f"{verb}(fit)" for verb in _VERBS.split()},
    **dict.fromkeys(["coefficients", "params", "coef_"], "coef(fit)"),
    **dict.fromkeys(["pvalues", "bse", "tvalues"], "tidy(fit)"),
    **dict.fromkeys(["rsquared", "r_squared", "deviance", "sigma", "nobs", "df_residual"], "glance(fit)"),
    **dict.fromkeys(["fitted_values", "fittedvalues"], "fitted(fit)"),
    "predict": "predict(fit, newdata)",
    "predict_proba": "predict(fit, newdata, type='response')",
    "resid": "residuals(fit)",
    "conf_int": "confint(fit)",
    "aic": "AIC(fit)",
    "bic": "BIC(fit)",
    "plot": "plot_diagnostics(fit), or plot_fit(fit)",
    "fit": "nothing more: a model that was given data is already fitted",
}


class MissingAttributeError(RvalidError, AttributeError):
    """An `AttributeError` too, so that `hasattr` works."""


def refuse_attribute(name: str) -> None:
    """Say which function to call, if the attribute is one that people expect of a fit."""
    if name in _ATTRIBUTES:
        raise MissingAttributeError(f"A fit has no .{name}. Write {_ATTRIBUTES[name]}.")


def advising(advice: Mapping[str, str]) -> Callable[[Function], Function]:
    """Make a function answer an argument that it lacks with advice, or with the nearest that it has."""

    def decorate(function: Function) -> Function:
        known = list(inspect.signature(function).parameters)

        @wraps(function)
        def checked(*positional: Any, **named: Any) -> Any:
            for name in named:
                if name not in known:
                    remedy = advice.get(name) or suggestion(name, known).strip() or f"It has {quoted(known, 20)}."
                    raise RvalidError(f"{function.__name__} has no argument {name!r}. {remedy}")
            return function(*positional, **named)

        return cast(Function, checked)

    return decorate
