"""No held-out value reaches what a procedure learns, and no new row reaches another's prediction."""

import numpy as np
import pandas as pd
import pytest

from rvalid import *
from tests.contract import DATA, PREDICTORS, RESPONSES
from tests.contract.cases.procedures import MODELS

pytestmark = pytest.mark.filterwarnings("ignore::rvalid.RvalidWarning")
every_procedure = pytest.mark.parametrize("case", MODELS, ids=lambda case: case.name)


@every_procedure
def test_wrecking_the_test_rows_changes_nothing_that_was_learned(case):
    before = holdout(case.model, DATA, seed=1)
    rows = predictions(before).row.to_numpy()
    wrecked = DATA.copy()
    wrecked.loc[rows, [*PREDICTORS, "y"]] *= 50
    wrecked.loc[rows, "sick"] = np.where(DATA.sick[rows] == "yes", "no", "yes")
    wrecked.loc[rows[::2], PREDICTORS] = np.nan
    after = holdout(case.model, wrecked, seed=1)
    assert predictions(after).row.tolist() == rows.tolist()
    pd.testing.assert_frame_equal(coef(after), coef(before), check_exact=True)
    assert predict(final_fit(after), DATA).equals(predict(final_fit(before), DATA))


@every_procedure
def test_a_test_rows_gaps_are_filled_from_its_own_predictors_alone(case):
    new = DATA[DATA.gappy.isna() | (DATA.index < 3)]
    result = holdout(case.model, DATA.drop(new.index), test=new)
    fit = final_fit(result)
    alone = [predict(fit, new.drop(columns=RESPONSES).loc[[row]], type="response").item() for row in new.index]
    np.testing.assert_allclose(predictions(result).predicted, alone, rtol=case.tolerance)
