import warnings

import pandas as pd
import pytest

from rvalid import *
from tests.reference.cohorts import COHORTS, FORMULA, NEW, OLD

FIT = lm("mpg ~ weight", OLD)


def test_new_data_that_hold_development_rows_are_called_in_sample():
    with pytest.warns(RvalidWarning, match="100 of these 296 rows are among the data that 'mpg ~ weight' was fitted"):
        external(FIT, pd.concat([OLD[:100], NEW.assign(mpg=NEW.mpg + 0.01)]))


def test_a_recalibration_cannot_be_validated_on_the_rows_of_its_fit():
    with pytest.warns(RvalidWarning, match="These are the data that 'mpg ~ weight' was fitted to"):
        cv(impute(recalibrate(FIT)), OLD, k=2)


def test_rows_that_match_by_chance_and_published_models_raise_no_warning():
    score = published(FORMULA, COHORTS["coefficients"], binomial)
    with warnings.catch_warnings(action="error"):
        external(glm("frugal ~ factor(origin)", binomial, OLD), NEW)
        external(impute(score, data=NEW), NEW)
        cv(score, NEW, k=2)
