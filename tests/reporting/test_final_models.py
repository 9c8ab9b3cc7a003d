"""What a report gives of the final model."""

import re

import numpy as np
import pytest

from rvalid import *

PATIENTS = dataset("patients")[:200]


def validated(model):
    return external(model.fit(PATIENTS[:150]), PATIENTS[150:])


def test_the_printed_equation_gives_the_predictions(read):
    result = validated(glm("died ~ rcs(age, 4) + stage + log(marker)", binomial))
    line = re.search(r"gives the probability of died = 1 as:\n(.*)", read(result)[0])[1]
    found = model_matrix(f"~ 0 + I({line})", PATIENTS[150:]).iloc[:, 0]
    np.testing.assert_allclose(found, predictions(result).predicted, atol=1e-4)


@pytest.mark.parametrize("curve", ["rcs(age, 3)", "poly(age, 2)", "age + I(age^2)", "ns(age, 2)"])
def test_a_curve_is_drawn_and_its_columns_get_no_ratio_or_test(read, captions, curve):
    _, (*_, table) = read(validated(glm(f"died ~ {curve} + log(marker) + stage", binomial)))
    assert table[0][2:] == ["Odds ratio (95% CI)", "p-value"]
    assert [row[0] for row in table[1:] if row[2]] == ["log(marker)", "stageII", "stageIII"]
    assert [row[0] for row in table[1:] if row[3]] == ["(Intercept)", "log(marker)", "stageII", "stageIII"]
    assert captions[-1] == "The effect of each predictor in the final model"


def test_straight_lines_keep_their_ratios_and_need_no_figure(read, captions):
    _, (*_, table) = read(validated(glm("died ~ age * stage", binomial)))
    assert all(row[2] for row in table[2:])
    assert not any("effect" in title for title in captions)


def test_selected_terms_have_no_intervals_or_tests(read):
    _, (*_, table) = read(validated(step(glm("died ~ age + stage + bmi", binomial))))
    assert table[0] == ["Term", "Coefficient", "Odds ratio"]


def test_a_smooth_is_drawn_and_is_no_blank_coefficient(read, captions):
    text, (*_, table) = read(validated(gam("bmi ~ s(age, k = 4) + sex")))
    assert [row[0] for row in table[1:]] == ["(Intercept)", "sexmale"]
    assert "could not be estimated" not in text
    assert captions[-1].startswith("The effect")


def test_a_model_with_no_equation_says_why(read):
    data = PATIENTS.assign(cause=PATIENTS.died * (1 + PATIENTS.index % 2))
    text, (table, *_) = read(holdout(coxph("Surv(years, cause) ~ age", event=1, horizon=3), data, seed=1))
    assert "No equation is given for the final model. A cumulative incidence" in text
    assert "Competing events by time 3" in [row[0] for row in table]


def test_a_saved_model_is_reported_without_its_development_rows(read, tmp_path):
    gaps = PATIENTS.assign(age=PATIENTS.age.mask(PATIENTS.index % 5 == 0))
    fit = impute(glm("died ~ age", binomial), m=2, seed=1, data=gaps[:150])
    assert "In R's notation, and for a row with no gaps, the final model" in read(external(fit, gaps[150:]))[0]
    text, _ = read(external(read_model(write_model(fit, tmp_path / "model.json")), gaps[150:]))
    assert "The analysis used 50 rows" in text
    assert "10 (20%) lacked a predictor (age in 10)" in text
    assert "plogis(" in text
