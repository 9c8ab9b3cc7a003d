import io

import numpy as np
import pandas as pd
import pytest

from rvalid import *
from tests.reference import SAMPLE, same

CELLS = pd.DataFrame({"actual": [0, 1] * 4, "predicted": np.repeat([0.1, 0.35, 0.6, 0.85], 2)})
COUNTS = [90, 10, 70, 30, 30, 70, 10, 90]


def reopened(table):
    return pd.read_csv(io.StringIO(table.to_csv(index=False)))


@pytest.mark.parametrize(
    ("columns", "remedy"),
    [
        ({"weight": COUNTS}, "counts='weight'"),
        ({"weight": COUNTS, "note": "a"}, "counts='weight'"),
        ({"group": ["drug", "placebo"] * 4}, "groups='group'"),
        ({"sampling_weight": 2.5}, "sampling_weights='sampling_weight'"),
        ({"time": range(1, 9), "horizon": 7}, "time='time', horizon='horizon'"),
    ],
)
def test_a_name_alone_gives_a_column_no_role(columns, remedy):
    table = CELLS.assign(**columns)
    with pytest.raises(RvalidError, match=remedy):
        auc(table)
    plain = reopened(predictions(table, actual="actual"))
    assert summary(plain, metrics="auc")[["estimate", "n"]].iloc[0].tolist() == [0.5, 8]
    assert set(columns) <= set(plain.columns)


def test_counts_are_repeated_rows():
    stated = reopened(predictions(CELLS.assign(n=COUNTS, fold=[1, 1, 2, 2] * 2, model="a"), counts="n"))
    repeated = CELLS.loc[CELLS.index.repeat(COUNTS)]
    for table in (stated, reopened(predictions(stated))):
        same(
            summary(table, metrics="brier").iloc[0, 2:6].astype(float),
            summary(repeated, metrics="brier").iloc[0, 2:6].astype(float),
        )


def test_other_columns_are_kept_for_subgroups_even_where_a_role_takes_their_name():
    table = SAMPLE.assign(group=["drug", "placebo"] * 35, risk=0.5 + SAMPLE.u / 100)
    stated = reopened(predictions(table, actual="sick", predicted="risk", groups="site"))
    assert stated.group.tolist() == SAMPLE.site.tolist()
    assert summary(stated, metrics="brier", by="group.1").subgroup.tolist() == ["drug", "placebo"]


def test_censored_times_are_stated_with_one_horizon_or_a_column_of_them():
    patients = dataset("patients")[:120]
    risks = {horizon: predictions(coxph("Surv(years, died) ~ age", patients, horizon=horizon)) for horizon in (2, 5)}
    own = pd.concat(patients.assign(risk=each.predicted, by=horizon) for horizon, each in risks.items())
    roles = {"actual": "died", "predicted": "risk", "time": "years"}
    wanted = [summary(each, metrics="brier").estimate.item() for each in risks.values()]
    same(summary(predictions(own[:120], **roles, horizon=2), metrics="brier").estimate, wanted[:1])
    both = summary(reopened(predictions(own, **roles, horizon="by")), metrics="brier")
    same(both.estimate, wanted)
    assert both.horizon.tolist() == [2, 5]


@pytest.mark.parametrize("model", [lm("mpg ~ year"), glm("I(mpg > 25) ~ year", binomial)])
@pytest.mark.parametrize("joined", [["weight"], ["name", "weight"]])
def test_a_cars_weight_joined_to_a_saved_table_counts_no_cases(model, joined):
    cars = dataset("auto")
    with pytest.raises(RvalidError, match="counts='weight'"):
        summary(reopened(predictions(cv(model, cars, seed=1)).join(cars[joined], on="row")))


def test_a_result_has_no_roles_to_state():
    with pytest.raises(RvalidError, match="knows its own"):
        predictions(cv(lm("y ~ u"), SAMPLE, seed=1), groups="site")


@pytest.mark.parametrize("others", [{"age": 1}, {"prob_glm": 0.5}, {"time": pd.Timestamp("2020"), "horizon": 1}])
def test_a_column_of_the_users_own_is_not_taken_for_weights(others):
    frame = pd.DataFrame({"actual": SAMPLE.sick, "predicted": SAMPLE.u, "weight": SAMPLE.trials, **others})
    with pytest.raises(RvalidError, match="counts='weight'"):
        auc(frame)
    assert auc(predictions(frame, actual="actual")).equals(auc(SAMPLE.sick, SAMPLE.u))
