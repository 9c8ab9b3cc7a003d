import numpy as np
import pandas as pd
import pytest

from rvalid import *

LEVELS = np.array([1, 2, 100_000])
FORMS = {
    "int": lambda x: x,
    "float": lambda x: x.astype(float),
    "text": lambda x: x.astype(str),
    "text of floats": lambda x: x.astype(float).astype(str),
    "categorical": pd.Categorical,
    "categorical of floats": lambda x: pd.Categorical(x.astype(float)),
    "nullable": lambda x: pd.array(x, "Int64"),
}


@pytest.mark.parametrize("trained", FORMS)
def test_levels_match_by_value_whatever_their_type(trained):
    fit = lm("y ~ factor(g)", {"g": FORMS[trained](np.repeat(LEVELS, 2)), "y": [0, 2, 4, 6, 8, 10]})
    for form in FORMS.values():
        assert predict(fit, {"g": form(LEVELS[::-1])}).tolist() == pytest.approx([9, 5, 1])


@pytest.mark.parametrize("base", [10**15, 202_400_000_000_000_000, 10**25])
def test_long_identifiers_stay_apart(base):
    ids = pd.Series([base + i for i in (1, 1, 2, 2, 3, 3)])
    fit = lm("y ~ 0 + factor(id)", {"id": ids, "y": [0, 2, 4, 6, 8, 10]})
    assert coef(fit).index.tolist() == [f"factor(id){base + i}" for i in (1, 2, 3)]
    for new in (ids, ids.astype(str), ids.astype("category")):
        assert predict(fit, {"id": new[::-2]}).tolist() == pytest.approx([9, 5, 1])
    with pytest.raises(RvalidError, match=f"level '{base + 4}'"):
        predict(fit, {"id": [base + 4]})


def test_identifiers_that_a_float_has_rounded_are_refused():
    with pytest.raises(RvalidError, match="rounded into one"):
        lm("y ~ factor(id)", {"id": 2.024e17 + 64.0 * np.arange(6), "y": range(6)})


def test_codes_that_differ_only_as_text_stay_apart():
    data = {"code": ["1.1", "1.1", "1.10", "1.10"], "y": [0, 2, 4, 6]}
    assert predict(lm("y ~ factor(code)", data), {"code": ["1.10"]}).item() == pytest.approx(5)
    assert model_matrix("~ I(code %in% c('1.10'))", {"code": ["1.1", "2"]}).iloc[:, 1].tolist() == [0, 0]


def test_a_number_is_compared_with_a_level_by_value():
    data = {"g": pd.Categorical(LEVELS)}
    assert model_matrix("~ I(g == 100000)", data).iloc[:, 1].tolist() == [0, 0, 1]
    assert list(model_matrix("~ relevel(g, ref = '2.0')", data))[1].endswith(")1")
