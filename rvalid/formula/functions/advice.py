"""What to write in place of a function that formulas do not know."""

from rvalid.formula.functions.catalogue import FUNCTIONS
from rvalid.text import clip, suggestion

_ADVICE = {
    ("s", "lo", "loess", "lowess", "smooth.spline", "pspline", "cr", "cc"): (
        "For a smoother write gam('y ~ s(x)'), which chooses how smooth the curve is. In any other model use a spline "
        "such as ns(x, 4) or rcs(x, 4); tune() can choose its size."
    ),
    ("te", "ti", "t2"): "For a smooth surface write gam('y ~ s(x, z)'). In any other model use ns(x, 3) * ns(z, 3).",
    ("lag", "L", "shift", "diff", "d"): "Write a lag as lag(x, k), and a difference as I(x - lag(x)).",
    ("lead",): "A lead looks into the future. Make the later value the response, and the earlier one its lag().",
    ("cumsum", "cummax", "cummin", "cumprod", "rank", "rev", "sort", "order", "ave", "rowMeans", "rowSums"): (
        "Compute the column in pandas first."
    ),
    ("pol",): "For rms's pol(x, 2) write poly(x, 2, raw = TRUE).",
    ("polym",): "poly() takes several variables, as in poly(x, z, degree = 2).",
    ("lsp",): "For a linear spline write x + pmax(x - knot, 0), or bs(x, knots = ..., degree = 1).",
    ("rcspline.eval", "nsk"): "Use rcs(x, 4) or ns(x, 3).",
    ("strat",): "For rms's strat() write strata().",
    ("catg", "scored", "as_factor", "fct"): "Use factor().",
    ("asis", "identity"): "Use I().",
    ("fct_relevel",): 'Use relevel(factor(x), ref = "b"), or factor(x, levels = c(...)).',
    ("if_else", "case_when"): "Use ifelse().",
    ("cut2", "ntile"): "Use cut(x, quantile(x), include.lowest = TRUE).",
    ("center", "standardize"): "Use scale(x), or scale(x, scale = FALSE) to centre only.",
    ("ln",): "Use log(), which is the natural logarithm.",
    ("logit",): "Use qlogis().",
    ("expit", "inv.logit", "invlogit"): "Use plogis().",
    ("pow", "power"): "Write a power as I(x^2).",
    ("cluster",): "To keep a cluster's rows in one fold, and allow for it in standard errors, pass groups= to cv().",
    ("frailty", "Error", "re"): "Random effects are written (1 | group), in lmer() and glmer().",
    ("tt",): "Effects that change with time are not supported. A variable in strata() needs no proportional hazards.",
    ("Hist", "Event"): (
        "Write a censored response as Surv(time, status). With competing risks, name the event with event=."
    ),
    ("weights",): "Pass the weights to the model, as weights='w'.",
}
_ADVICE_BY_NAME = {name: text for names, text in _ADVICE.items() for name in names}


def advice(name: str) -> str:
    """Advice on a name that is well known in R, or else the nearest known name and the general remedy."""
    short = name.rpartition("::")[2]
    if short in _ADVICE_BY_NAME:
        return _ADVICE_BY_NAME[short]
    remedy = f"Compute the column beforehand, or pass your own function as env={{{clip(name)!r}: ...}}."
    return f"{_nearest(name)} {remedy}".strip()


def _nearest(name: str) -> str:
    """A short name is near many others by chance, so it must match but for its case."""
    if len(name) > 3:
        return suggestion(name, [known for known in FUNCTIONS if len(known) > 2])
    return suggestion(name, [known for known in FUNCTIONS if known.casefold() == name.casefold()])
