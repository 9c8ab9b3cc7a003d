"""What people type from habit, in R or in statsmodels, and what to type instead."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any

from rvalid.errors import RvalidError
from rvalid.text import quoted, suggestion

_RENAMED = {
    "k": "K v nfolds number n_splits",
    "reps": "repeats n_repeats",
    "times": "R B nboot n_resamples nsim",
    "prop": "p train_size",
    "seed": "random_state",
    "groups": "clusterVariables group cluster",
    "folds": "foldid",
    "n_jobs": "ncores ncpus parallel",
    "model": "glmfit",
    "metrics": "cost criterion scoring metric",
    "metric": "cost criterion scoring metrics",
    "level": "conf_level",
    "newdata": "data newx new_data",
    "se_fit": "se",
    "random_effects": "re_form",
    "s": "lambda_ penalty",
    "ntree": "n_estimators num_trees",
}
"""Each of our arguments, with the names that other packages give it."""

_EXPLAINED = {
    "na_action na_rm": "Incomplete rows are always dropped, with a warning. To fill them in see impute.",
    "trace Hess details verbose": "Leave it out: it is not needed.",
    "contrasts": "Choose them in the formula, as in C(x, contr.sum).",
    "family": "It is an argument of glm, gam, glmer and glmnet.",
    "knots sp select gamma optimizer paraPen": "Of mgcv's settings, gam has method, and k, bs and by within s().",
    "nbest force_in force_out really_big": "Of leaps's settings, regsubsets has nvmax and method.",
    "weights subset offset": "It is an argument of the models, as in lm('y ~ x', weights='w', subset='x > 0').",
    "importance": "Write importance(oob(forest)), or importance(cv(model)).",
    "statistic": "tidy(bootstrap(fit)) gives coefficients' intervals. For another statistic see scipy.stats.bootstrap.",
    "confint level": "The intervals of a result come from summary(result, level=0.95).",
    "s": "For another penalty write update(fit, s=...).",
}

_VERBS = "summary predict coef confint residuals fitted anova drop1 update tidy glance augment AIC BIC vif"
_ATTRIBUTES = {
    **{verb: f"{verb}(fit)" for verb in _VERBS.split()},
    **dict.fromkeys(["coefficients", "params", "coef_"], "coef(fit)"),
    **dict.fromkeys(["pvalues", "bse", "tvalues"], "tidy(fit)"),
    **dict.fromkeys(
        ["rsquared", "r_squared", "adj_r_squared", "deviance", "sigma", "nobs", "df_residual"], "glance(fit)"
    ),
    **dict.fromkeys(["fitted_values", "fittedvalues"], "fitted(fit)"),
    "predict": "predict(fit, newdata)",
    "predict_proba": "predict(fit, newdata, type='response')",
    "resid": "residuals(fit)",
    "conf_int": "confint(fit)",
    "aic": "AIC(fit)",
    "bic": "BIC(fit)",
    "plot": "plot_diagnostics(fit), or plot_fit(fit)",
    "fit": "the fit itself, since a model that is given data is fitted at once",
}


class MissingAttributeError(RvalidError, AttributeError):
    """An `AttributeError` too, so that `hasattr` works."""


class UnknownArgumentError(RvalidError, TypeError):
    """A `TypeError` too, as Python's own would be."""


class AdvisesOnAttributes:
    """Says which function to call, in place of an attribute that people expect of a fit."""

    if not TYPE_CHECKING:  # A type checker should still flag a mistaken attribute.

        def __getattr__(self, name: str) -> Any:
            if name in _ATTRIBUTES:
                raise MissingAttributeError(
                    f"There is no .{name} here. With a fit such as lm('y ~ x', data), write {_ATTRIBUTES[name]}."
                )
            return object.__getattribute__(self, name)


def refuse_method_of_result(name: str) -> None:
    if name in ("summary", "predictions", "residuals", "confusion", "roc", "compare", "report"):
        raise MissingAttributeError(f"A result has no .{name}. Write {name}(result).")


def advise_on_arguments(package: dict[str, Any]) -> None:
    """Make each public function in a package's namespace answer an argument that it lacks with what to write."""
    for name in package["__all__"]:
        if inspect.isfunction(package[name]):
            package[name] = _with_advice(package[name], package["__name__"])


def _with_advice(function: Callable[..., Any], module: str) -> Callable[..., Any]:
    parameters = inspect.signature(function).parameters
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())

    @wraps(function)
    def checked(*positional: Any, **named: Any) -> Any:
        for name in named:
            if name not in parameters and not takes_any:
                advice = _advice(name, list(parameters))
                raise UnknownArgumentError(f"{function.__name__} has no argument {name!r}. {advice}")
        return function(*positional, **named)

    checked.__module__ = module  # pickle looks a function up by its module.
    return checked


def _advice(name: str, known: list[str]) -> str:
    for ours, others in _RENAMED.items():
        if ours in known and name in others.split():
            return f"Write {ours}=."
    for names, text in _EXPLAINED.items():
        if name in names.split():
            return text
    return suggestion(name, known).strip() or f"It has {quoted(known, 20)}."
