"""A model or a fit with some of its arguments changed."""

from collections.abc import Mapping

from rvalid.errors import RvalidError
from rvalid.formula.writing import update_formula
from rvalid.frames import Data, as_frame
from rvalid.models.base.model import Fit, Model, fit_or_specify
from rvalid.models.base.term_tests import HasTerms
from rvalid.text import clip


def update(
    model: Model | Fit, formula: str | None = None, *, data: Data | None = None, **arguments: object
) -> Model | Fit:
    """The same model with another formula, other data or other arguments. In R: ``update``.

    Parameters
    ----------
    model
        A specification, or a fit, which gives a fit.
    formula
        A ``.`` stands for the same side of the old formula, as in ``". ~ . - x"`` or ``"log(.) ~ ."``. As in R, for
        a fit of `step` that is the formula it selected, and nothing is selected again.
    data
        Other rows to fit.
    arguments
        Any of the model's own, such as ``subset=`` or ``family=``.

    Examples
    --------
    >>> fit = lm("mpg ~ weight + year", dataset("auto"))
    >>> list(coef(update(fit, ". ~ . - year + horsepower")).index)
    ['(Intercept)', 'weight', 'horsepower']
    """
    if not isinstance(model, Model | Fit):
        raise RvalidError(f"update takes a model or a fit, such as lm('y ~ x', data), not {type(model).__name__}.")
    if not isinstance(formula, str | None):
        raise RvalidError(
            f"formula must be text such as '. ~ . - x', not {type(formula).__name__}. Pass other data as data=."
        )
    frame = None if data is None else as_frame(data)
    header = () if frame is None else tuple(frame.columns)
    if isinstance(model, Fit):
        if len(model.rows) == 0:
            raise RvalidError(
                "A saved or published model has no data to be fitted to again. To adjust it use recalibrate."
            )
        header = tuple(model.frame.columns)
        frame = model.frame if frame is None else frame
        model = model.model if formula is None else _as_chosen(model)
    if formula is not None:
        arguments["formula"] = update_formula(model.parts()[0].formula, formula, header)
    if isinstance(env := arguments.get("env"), Mapping):
        arguments["env"] = {**model.parts()[0].env, **env}
    return fit_or_specify(model.with_arguments(arguments) if arguments else model, frame)


def _as_chosen(fit: Fit) -> Model:
    """The model that a fit's selection or tuning ended in, or else the fit's own."""
    chosen = fit.trained.can(HasTerms)
    if chosen is None or not fit.trained.choices:
        return fit.model
    if chosen.sample.table is not fit.sample.table:
        raise RvalidError(
            f"This fit chose {clip(chosen.model.formula)!r} within other steps, so its formula cannot be updated. "
            "Make the model again with the formula that you want."
        )
    return chosen.model
