"""Whatever the text, it gives a model or an RvalidError, and never runs as code."""

import random
import re
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rvalid import *
from rvalid.formula.functions.catalogue import FUNCTIONS
from tests.reference import SAMPLE

ATOMS = [
    "u", "v", "u", "site", "flag", "dose", "day", "holes", "m", "y", "0", "1", "2", "3", "-1", "0.5", "1e308", "Inf",
    "NA", "NULL", "TRUE", "FALSE", "'a'", "'2021-05-01'", "''", "pi", ".", "c(2, 5)", "poly(u, 2)", "cbind(u, v)",
    "sum",
]  # fmt: skip
OPERATORS = ["+", "+", "-", "*", "/", "^", ":", "%in%", "%%", "%/%", "==", "<", "&", "|"]
ARGUMENTS = [
    "df",
    "knots",
    "degree",
    "raw",
    "levels",
    "labels",
    "ref",
    "base",
    "na.rm",
    "sep",
    "by",
    "B",
    "x",
    "exclude",
]


def random_expression(rng, depth):
    kind = rng.random()
    if depth == 0 or kind < 0.15:
        return rng.choice(ATOMS)
    if kind < 0.4:
        return f"{random_expression(rng, depth - 1)} {rng.choice(OPERATORS)} {random_expression(rng, depth - 1)}"
    if kind < 0.5:
        return rng.choice(["({})", "-{}", "!{}", "I({})"]).format(random_expression(rng, depth - 1))
    arguments = [
        f"{rng.choice(ARGUMENTS)} = " * (i > 0 and rng.random() < 0.3) + random_expression(rng, rng.randrange(depth))
        for i in range(rng.choice([0, 1, 1, 1, 1, 2, 2, 2, 3]))
    ]
    name = rng.choice(rng.choice([list(FUNCTIONS), ["poly", "ns", "bs", "cut", "factor", "scale", "C", "I", "ifelse"]]))
    return f"{name}({', '.join(arguments)})"


def works_or_is_refused(formula):
    """Whether it works. A fit must predict one of its rows as it fitted it, and a refusal must be in sentences."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RvalidWarning)
        try:
            fit = lm(formula, SAMPLE)
            fitted = predict(fit)
            alone, folds = predict(fit, SAMPLE.loc[fitted.index[:1]]), cv(fit, k=2, seed=1)
        except RvalidError as refusal:
            message = str(refusal)
        else:
            assert alone.item() == pytest.approx(fitted.iloc[0], rel=1e-6, abs=1e-6 * fitted.abs().max()), formula
            assert len(folds) == 2
            return True
    assert re.search(r"\w \w.*[.?](\s|$)", message, re.DOTALL), message
    return False


@pytest.mark.parametrize("seed", range(4))
def test_random_expressions_work_or_are_refused(seed):
    rng = random.Random(seed)
    formulas = [
        f"{rng.choice(['y'] * 9 + [random_expression(rng, 2)])} ~ {random_expression(rng, 3)}" for _ in range(150)
    ]
    assert 10 < sum(map(works_or_is_refused, formulas)) < 150


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.lists(st.one_of(st.text(max_size=2), st.sampled_from([*ATOMS, *OPERATORS, *"()~,=`'\"\\ "]))).map("".join))
def test_any_text_works_or_is_refused(text):
    assert not works_or_is_refused(text.replace("~", ""))
    for formula in (text, f"y ~ {text}"):
        works_or_is_refused(formula)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ u +* v", r"Unexpected '\*' at character 8"),
        ("y ~ log(u", "ends too soon"),
        ("y + u", "has no '~'"),
        ("~ u", "no response"),
        ("y = u", "Use ~ after the response"),
        ("y ~ d$u", r"not data\$x"),
        ("y ~ two words", "backticks"),
        ("y ~ u − 1", "retype"),
        ("y ~ 2 * u", r"I\(2 \* x\)"),
        ("y ~ u^0.5", r"I\(x\^0.5\)"),
        ("y ~ u + (1 | site)", "random effect"),
        ("y ~ I(1 < u < 3)", "cannot be chained"),
        ("y ~ I(m == c(1, 2))", "use %in%"),
        ("y ~ Log(u)", "Did you mean 'log'"),
        ("y ~ np.var(u)", "not a function that formulas know"),
        ("y ~ poly(u, dergee = 2)", "cannot take the argument 'dergee'"),
        ("y ~ poly(m, 4)", "less than the number of distinct values, 4"),
        ("y ~ log(site)", "numeric values are needed"),
        ("y ~ log(m - 1)", r"log\(m - 1\) is infinite"),
        ("y ~ I(holes - mean(holes))", "na.rm = TRUE"),
        ("y ~ mean(u)", "has length 1"),
        ("y ~ relevel(factor(site), 'west')", "must be one of the levels"),
        ("y ~ I(factor(m) > 1)", "not ordered"),
        ("y ~ factor(u > 0)", "only one level"),
        (3, "must be text"),
    ],
)
def test_mistakes_are_named(formula, message):
    with pytest.raises(RvalidError, match=message):
        lm(formula, SAMPLE)


@pytest.mark.parametrize(
    "call", ["open('{}', 'w')", "u.tofile('{}')", "np.save('{}', u)", "I(eval(\"open('{}', 'w')\"))"]
)
def test_a_formula_cannot_run_code(call, tmp_path):
    with pytest.raises(RvalidError, match="not a function that formulas know"):
        lm("y ~ " + call.format((tmp_path / "made").as_posix()), SAMPLE)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ " + "(" * 5000 + "u" + ")" * 5000, "nested more than 100"),
        ("y ~ " + "-" * 5000 + "u", "nested more than 100"),
        ("y ~ " + "abs(" * 99 + "u" + "^1*1+1)" * 99, "nested more than 100"),
        ("y ~ " + " + ".join(["u"] * 40_000), "characters"),
        ("y ~ " + "*".join(f"I(u^{i})" for i in range(40)), "more than 5,000 terms"),
        ("y ~ poly(u, 1e9)", "degree must be"),
        ("y ~ bs(u, df = 1e9)", "df must be"),
        ("y ~ I(u %in% 1:1e12)", "fewer than 100,000"),
        ("y ~ factor(u):factor(v):factor(pop)", "5,000 columns.*identifier"),
    ],
    ids=range(9),
)
def test_limits(formula, message):
    with pytest.raises(RvalidError, match=message):
        lm(formula, SAMPLE)


def test_what_is_within_the_limits_works():
    wide = pd.DataFrame(np.zeros((2, 3000))).add_prefix("x")
    assert model_matrix("~ " + " + ".join(wide), wide).shape == (2, 3001)
    assert len(coef(lm("y ~ " + "abs(" * 95 + "u" + ")" * 95, SAMPLE))) == 2


@pytest.mark.parametrize("n", [200, 100_000])
def test_an_identifier_is_named_as_the_cause(n):
    with pytest.raises(RvalidError, match=r"'id' has .* levels. An identifier"):
        lm("y ~ .", {"y": np.arange(n), "id": [f"p{i}" for i in range(n)]})
