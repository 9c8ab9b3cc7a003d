import numpy as np
import pandas as pd
import pytest

from rvalid import *
from tests.reference import SAMPLE, same

RISK = 1 / (1 + np.exp(1 - 0.3 * SAMPLE.u))
FRAME = pd.DataFrame({"actual": SAMPLE.sick, "predicted": RISK, "row": SAMPLE.index})


def test_net_benefit():
    for row in decision_curve(FRAME, thresholds=[0, 0.4, 0.6, 0.99]).itertuples():
        tp, fp, tn, fn = confusion(FRAME, threshold=row.threshold).n
        odds = row.threshold / (1 - row.threshold)
        same([row.net_benefit, row.treat_all], [(tp - fp * odds) / 70, (tp + fn - (fp + tn) * odds) / 70])


@pytest.mark.parametrize("thresholds", [[1], [20], [], ["a"]])
def test_thresholds_must_be_risks(thresholds):
    with pytest.raises(RvalidError, match="threshold"):
        decision_curve(FRAME, thresholds=thresholds)
