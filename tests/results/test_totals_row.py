import pandas as pd
import pytest

from rvalid import *


@pytest.mark.parametrize("model", [lm("mpg ~ weight"), glm("I(mpg > 25) ~ weight", binomial)])
def test_a_row_of_totals_under_a_table_of_predictions_is_refused(model):
    table = predictions(cv(model, dataset("auto"), k=2, seed=1))[["actual", "predicted"]]
    with pytest.raises(RvalidError, match="Row 393 of 393 looks like a row of totals"):
        summary(pd.concat([table, table.sum().to_frame().T], ignore_index=True))
