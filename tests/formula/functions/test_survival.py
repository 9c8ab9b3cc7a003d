"""`Surv` and `strata` give R's values, and other forms of censoring are refused."""

import numpy as np
import pandas as pd
import pytest

from rvalid import RvalidError, binomial, glm
from rvalid.formula.design import evaluate, lay_out
from rvalid.formula.evaluator import Evaluator
from rvalid.formula.parser import parse_expression
from rvalid.formula.reading import read_columns
from rvalid.formula.terms import expand
from rvalid.formula.values.columns import Table
from tests.reference import SAMPLE, answers, same

R = answers("formulas")


def table_for(nodes, frame):
    return Table(read_columns(nodes, frame, {}), len(frame), ())


def value_of(text, frame=SAMPLE, store=None):
    node = parse_expression(text)
    return Evaluator(table_for([node], frame), {}, {} if store is None else store).variable(node)


@pytest.mark.parametrize("text", R["surv"])
def test_the_status_is_coded_as_in_r(text):
    times = value_of(text)
    same(times.time, SAMPLE.y)
    same(times.status, R["surv"][text])


@pytest.mark.parametrize(("trained", "new", "wanted"), [([1, 2], [1, 1], [0, 0]), ([0, 1], [1, 1], [1, 1])])
def test_new_rows_of_ones_keep_the_training_coding(trained, new, wanted):
    store = {}
    value_of("Surv(t, s)", pd.DataFrame({"t": 1, "s": trained}), store)
    same(value_of("Surv(t, s)", pd.DataFrame({"t": 1, "s": new}), store).status, wanted)


def test_new_rows_keep_the_causes_of_the_training_rows():
    store = {}
    assert value_of("Surv(t, s)", pd.DataFrame({"t": 1, "s": [5, 0, 1, 2]}), store).states == ("0", "1", "2", "5")
    same(value_of("Surv(t, s)", pd.DataFrame({"t": 1, "s": [2, 1, np.nan]}), store).status, [2, 1, np.nan])
    with pytest.raises(RvalidError, match="holds '9', where the training rows' holds '0', '1', '2' and '5'"):
        value_of("Surv(t, s)", pd.DataFrame({"t": 1, "s": [0, 9]}), store)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Surv(u, y, sick)", r"\(start, stop\]"),
        ("Surv(u, y, type = 'interval2')", "only right-censored"),
        ("Surv(-y, sick)", "not negative"),
        ("Surv(day, sick)", "not a date"),
        ("Surv(m, y)", "in at most 10 codes"),
        ("Surv(sick, y)", r"order is Surv\(time, status\)"),
    ],
)
def test_other_forms_are_refused(text, message):
    with pytest.raises(RvalidError, match=message):
        value_of(text)


def test_a_glm_does_not_take_times_for_successes():
    with pytest.raises(RvalidError, match="coxph"):
        glm("Surv(m, sick) ~ u", binomial, SAMPLE)


@pytest.mark.parametrize("side", R["strata"])
def test_strata_make_rs_columns_and_groups(side):
    terms = expand(f"Surv(y, sick) ~ {side}", (), ("Surv", "strata"))
    table = table_for(terms.variables.values(), SAMPLE)
    variables, design = lay_out(*evaluate(terms, table, {}), table.n)
    assert list(design.names[1:]) == R["strata"][side]["names"]
    same(design.columns(variables, table.n)[1:].sum(axis=1), R["strata"][side]["sums"])
    codes = design.strata(variables, table.n)
    same(pd.factorize(codes)[0] + 1, R["strata"][side]["strata"])
    rows = np.array([9, 4])
    same(design.strata(design.variables(table.take(rows)), 2), codes[rows])
