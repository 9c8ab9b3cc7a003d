"""From the results of a statsmodels formula to a fit. What cannot be reproduced exactly is refused."""

import ast
import re
from typing import Any

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Mask
from rvalid.errors import RvalidError
from rvalid.families import Family, Gamma, binomial, gaussian, inverse_gaussian, poisson
from rvalid.formula.syntax import Name, deparse
from rvalid.formula.values.columns import to_value
from rvalid.formula.values.vectors import Factor, labels_of
from rvalid.frames import as_frame, column
from rvalid.models.base.model import Fit
from rvalid.models.statsmodels.model import StatsmodelsModel
from rvalid.models.statsmodels.patsy_terms import categorical, check_row_wise
from rvalid.text import clip, listing
from rvalid.threads import captured_warnings

_RESPONSES = {
    "OLS": gaussian,
    "WLS": gaussian,
    "RLM": gaussian,
    "QuantReg": gaussian,
    "GLM": gaussian,
    "Logit": binomial,
    "Probit": binomial,
    "Poisson": poisson,
    "NegativeBinomial": poisson,
}
"""The models that can be fitted again, with the family by which each one's predictions are scored."""
_GLM_RESPONSES = {
    "Binomial": binomial,
    "Poisson": poisson,
    "NegativeBinomial": poisson,
    "Gamma": Gamma,
    "InverseGaussian": inverse_gaussian,
}
_SETTINGS = {"GLM": ["family"], "RLM": ["M"], "NegativeBinomial": ["loglike_method"]}
_PRINT_PROGRESS = ("Logit", "Probit", "Poisson", "NegativeBinomial")
_MOST_ITERATIONS = 200
_SAME_COLUMN = 1e-12
"""An exposure comes back from its log with a relative error below this."""
_AGREEMENT = 1e-4
"""Two converged runs of statsmodels' optimisers agree to this share of the predictions."""


def is_statsmodels(item: Any) -> bool:
    return type(item).__module__.startswith("statsmodels.")


def fit_of(results: Any) -> Fit:
    source = _model_of(results)
    frame = as_frame(source.data.frame)
    used = np.ones(len(frame), bool)
    used[getattr(source.data, "missing_row_idx", [])] = False
    kind = type(source).__name__
    factors = source.data.model_spec if hasattr(source.data, "model_spec") else source.data.design_info
    if not hasattr(factors, "factor_infos"):
        raise RvalidError("The statsmodels fit must have read its formula with patsy, which is the default.")
    check_row_wise(factors, frame[used])

    per_row = {name: _column_for(name, values, frame, used) for name, values in _per_row(source).items()}
    shifts: dict[str, str] = {name: per_row.pop(name) for name in ("offset", "exposure") if name in per_row}
    weights_argument, weights = next(iter(per_row.items()), ("", None))
    predictors = [name for factor in factors.factor_infos for name in _columns_in(factor.code, frame)]
    response = _response_in_r(source.formula)
    right = " + ".join(deparse(Name(name)) for name in dict.fromkeys([*predictors, *shifts.values()])) or "1"
    family = _GLM_RESPONSES.get(type(getattr(source, "family", None)).__name__, _RESPONSES[kind])
    arguments = {name: getattr(source, name) for name in _SETTINGS.get(kind, ())}
    model = StatsmodelsModel(
        formula=f"{response} ~ {right}",
        written=" ".join(source.formula.split()),
        engine=type(source),
        names=_callers_names(factors),
        arguments=arguments,
        fit_arguments=_fit_arguments(results, kind),
        shifts=shifts,
        weights=weights,
        weights_argument=weights_argument,
        originals=_originals(frame, [*predictors, *_columns_in(_left_side(source.formula), frame)]),
        numeric_factors=_wrapped_in_c(factors, frame),
        family=family,
        event=_event(source, frame[used], family),
    )
    return _checked(model, frame, results)


def _model_of(results: Any) -> Any:
    if not hasattr(results, "params"):
        raise RvalidError(f"The statsmodels {type(results).__name__} has not been fitted. Call .fit() on it.")
    source = results.model
    if type(source).__name__ not in _RESPONSES:
        raise RvalidError(
            f"statsmodels' {type(source).__name__} cannot be validated here; {listing(_RESPONSES, 12)} can. For "
            "others see lmer, glmer, coxph, multinom and polr."
        )
    if not isinstance(getattr(source, "formula", None), str):
        raise RvalidError("The statsmodels fit must come from a formula, as in smf.ols('y ~ x', data).fit().")
    return source


def _per_row(source: Any) -> dict[str, Floats]:
    """The arguments that had a value for each row. statsmodels keeps the log of an exposure, and fills in weights."""
    found = {}
    for name in ("offset", "exposure", "weights", "freq_weights", "var_weights"):
        values = getattr(source, name, None) if name in source._init_keys else None
        if values is not None and (name in ("offset", "exposure") or np.any(values != 1)):
            found[name] = np.exp(values) if name == "exposure" else np.asarray(values, float)
    return found


def _column_for(argument: str, values: Floats, frame: pd.DataFrame, used: Mask) -> str:
    """The column that holds the values. If there is none, one is added to the frame."""
    for name, series in frame.select_dtypes("number").items():
        if np.allclose(series.to_numpy(float, na_value=np.nan)[used], values, rtol=_SAME_COLUMN, atol=0):
            return str(name)
    spread = np.full(len(frame), np.nan)
    spread[used] = values
    frame[f"({argument})"] = spread
    return f"({argument})"


def _columns_in(code: str, frame: pd.DataFrame) -> list[str]:
    """The columns that some Python names, plainly or as in Q("two words")."""
    names = []
    for node in ast.walk(ast.parse(code.strip())):
        if isinstance(node, ast.Name):
            names.append(node.id)
        elif isinstance(node, ast.Call) and ast.unparse(node.func) == "Q":
            names.append(ast.literal_eval(node.args[0]))
    return [name for name in names if name in frame.columns]


def _wrapped_in_c(factors: Any, frame: pd.DataFrame) -> tuple[str, ...]:
    """The columns that are themselves the first argument of a C()."""
    calls = [ast.parse(factor.factor.code.strip(), mode="eval").body for factor in categorical(factors)]
    firsts = [call.args[0] for call in calls if isinstance(call, ast.Call) and ast.unparse(call.func) == "C"]
    plain = [node for node in firsts if isinstance(node, ast.Name) or ast.unparse(node).startswith("Q(")]
    return tuple(name for node in plain for name in _columns_in(ast.unparse(node), frame))


def _left_side(formula: str) -> str:
    return " ".join(formula.partition("~")[0].split())


def _response_in_r(formula: str) -> str:
    """patsy's `a + b` is R's cbind(a, b), and numpy's common functions have R's names."""
    from patsy import ModelDesc

    columns = []
    for term in ModelDesc.from_formula(formula).lhs_termlist:
        code = re.sub(r"\b(np|numpy)\.", "", term.name())
        columns.append(re.sub(r"""\bQ\((['"])(.*?)\1\)""", r"`\2`", code))
    return columns[0] if len(columns) == 1 else f"cbind({', '.join(columns)})"


def _callers_names(factors: Any) -> dict[str, Any]:
    """patsy keeps the functions and constants that each term names."""
    names = {"np": np, "numpy": np}
    for info in factors.factor_infos.values():
        for namespace in info.state["eval_env"]._namespaces:
            names.update({name: value for name, value in namespace.items() if not name.startswith("_")})
    return names


def _fit_arguments(results: Any, kind: str) -> dict[str, Any]:
    if kind == "QuantReg":
        return {"q": results.q}
    if kind in _PRINT_PROGRESS:
        return {"disp": 0, "maxiter": _MOST_ITERATIONS}
    return {}


def _originals(frame: pd.DataFrame, names: list[str]) -> dict[str, pd.Series]:
    found = {}
    for name in names:
        value = to_value(column(frame, name), name)
        if frame[name].dtype == "category":
            declared = pd.Series(frame[name].cat.categories).astype(frame[name].dtype)
            labels = to_value(declared, name)
            found[name] = declared[~labels.missing()].set_axis(labels_of(labels))
        elif isinstance(value, Factor):
            codes, rows = np.unique(value.codes, return_index=True)
            found[name] = frame[name].iloc[rows[codes >= 0]].set_axis([value.levels[c] for c in codes[codes >= 0]])
    return found


def _event(source: Any, frame: pd.DataFrame, family: Family) -> Any:
    """Of text or True and False, statsmodels models the first level, which is the opposite of R."""
    name = _response_in_r(source.formula).strip("`")
    if family != binomial or name not in frame.columns or frame[name].dtype.kind in "iuf":
        return None
    return frame[name][source.endog == 1].tolist()[0]


def _checked(model: StatsmodelsModel, frame: pd.DataFrame, results: Any) -> Fit:
    """statsmodels does not keep every setting of a fit, so the proof is that fitting again gives the same."""
    with captured_warnings():
        fit = model.fit(frame)
    actual = results.model.endog
    if len(fit.rows) != len(actual):
        raise RvalidError(
            f"statsmodels used {len(actual):,} rows, but {len(fit.rows):,} are complete. Drop those that are blank or "
            "that make a term undefined, and fit again."
        )
    if not np.allclose(fit.sample.response.values, actual):
        raise RvalidError(f"The response {clip(_left_side(model.written))!r} cannot be read. Make it a column first.")
    wanted = np.asarray(results.predict())
    if not np.allclose(fit.in_sample().numbers, wanted, rtol=_AGREEMENT, atol=_AGREEMENT * np.std(wanted)):
        raise RvalidError(
            f"Fitting {clip(model.written)!r} again gives other predictions, so the fit was penalised, constrained or "
            "unconverged, or had settings that cannot be repeated. Use glm, glmnet or learner."
        )
    return fit
