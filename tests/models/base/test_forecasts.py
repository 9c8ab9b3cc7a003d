import numpy as np
import pandas as pd
import pytest

from rvalid import *

pytestmark = pytest.mark.filterwarnings("ignore:Dropped")

N, PAST = 60, 48
RNG = np.random.default_rng(3)


def series():
    x = RNG.normal(size=N)
    y = 30 + np.cumsum(RNG.normal(size=N)) + x
    return pd.DataFrame({"t": np.arange(N), "x": x, "y": y, "count": RNG.poisson(y / 3), "size": RNG.uniform(1, 2, N)})


DATA = series()
PANEL = pd.concat([series().assign(site=site) for site in "abc"], ignore_index=True)


def by_hand(model, data=DATA, outcome="y", undo=lambda forecast, rows: forecast, past=PAST, start=0):
    """Refit on columns made by shift(), then write each forecast into the data before making the next."""

    def shifted(frame):
        own = frame.groupby("site")[outcome] if "site" in frame else frame[outcome]
        return frame.assign(y1=own.shift(1), y3=own.shift(3))

    data = data.astype({outcome: float})
    fit = model.fit(shifted(data).query("@start <= t < @past"))
    forecasts = []
    for t in range(past, N):
        rows = shifted(data)[data.t == t]
        forecasts.append(predict(fit, rows, type="response"))
        data.loc[rows.index, outcome] = undo(forecasts[-1], rows)
    return pytest.approx(pd.concat(forecasts).sort_index().tolist(), rel=1e-5)


def forecasts_of(model, data=DATA, **options):
    result = rolling_origin(model, data, time="t", initial=PAST, assess=N - PAST, **options)
    return predictions(result).sort_values("row").predicted.tolist()


@pytest.mark.parametrize(
    ("lagged", "made", "undo"),
    [
        ("y ~ lag(y) + lag(y, 3) + x", "y ~ y1 + y3 + x", lambda f, rows: f),
        ("y ~ poly(lag(y), 2) + lag(lag(y, 2)):x", "y ~ poly(y1, 2) + y3:x", lambda f, rows: f),
        ("y ~ lag(log(y))", "y ~ log(y1)", lambda f, rows: f),
        ("y ~ x + offset(lag(y))", "y ~ x + offset(y1)", lambda f, rows: f),
        ("log(y) ~ lag(log(y))", "log(y) ~ log(y1)", lambda f, rows: np.exp(f)),
        ("log(y) ~ log(lag(y)) + lag(y, 3)", "log(y) ~ log(y1) + y3", lambda f, rows: np.exp(f)),
        ("I(y - lag(y)) ~ lag(y, 3)", "I(y - y1) ~ y3", lambda f, rows: f + rows.y1),
        ("log(y / size) ~ lag(y)", "log(y / size) ~ y1", lambda f, rows: np.exp(f) * rows["size"]),
    ],
)
def test_forecasts_are_fed_back(lagged, made, undo):
    expected = by_hand(lm(made), undo=undo)
    assert forecasts_of(lm(lagged), DATA.sample(frac=1, random_state=0)) == expected
    assert predict(lm(lagged, DATA[:PAST]), DATA[PAST:].drop(columns="y")).tolist() == expected


@pytest.mark.parametrize(
    ("make", "outcome"),
    [
        (lambda right: glm(f"count ~ {right}", poisson), "count"),
        (lambda right: glmnet(f"y ~ {right}", s=0.05), "y"),
        (lambda right: random_forest(f"y ~ {right}", ntree=5, seed=1), "y"),
        (lambda right: impute(lm(f"y ~ {right}", subset="t > 2" if "y1" in right else None)), "y"),
        (lambda right: step(lm(f"y ~ {right}")), "y"),
        (lambda right: original_scale(lm(f"log(y) ~ {right}")), "y"),
    ],
    ids=["poisson", "glmnet", "forest", "impute", "step", "original_scale"],
)
def test_in_other_models_and_wrappers(make, outcome):
    expected = by_hand(make("y1 + y3 + x"), outcome=outcome)
    assert forecasts_of(make(f"lag({outcome}) + lag({outcome}, 3) + x"), seed=1) == expected


def test_each_series_of_a_panel_carries_on_from_its_own_past():
    model, expected = lm("y ~ lag(y, by = site) + x + site"), by_hand(lm("y ~ y1 + x + site"), PANEL)
    assert forecasts_of(model, PANEL.sample(frac=1, random_state=0)) == expected
    assert predict(model.fit(PANEL[PANEL.t < PAST]), PANEL[PANEL.t >= PAST]).tolist() == expected


def test_every_way_forward_in_time_agrees():
    model, expected = lm("y ~ lag(y) + lag(y, 3) + x"), by_hand(lm("y ~ y1 + y3 + x"))
    old, new = DATA[:PAST], DATA[PAST:]
    split = holdout(model, DATA, prop=0.79, time="t")  # 45 of the 57 complete rows
    for result in (
        split,
        holdout(model, old, test=new),
        holdout(model, old.sample(frac=1, random_state=0), test=new[::-1], time="t"),
        external(model.fit(old), new),
        cv(model, DATA, folds=[(np.arange(PAST), np.arange(PAST, N))]),
        rolling_origin(model, DATA, initial=PAST, assess=N - PAST),
    ):
        assert predictions(result).sort_values("row").predicted.tolist() == expected
    assert predict(final_fit(split), new).tolist() == expected
    assert predictions(split).ahead.tolist() == list(range(1, N - PAST + 1))


def test_a_gap_is_forecast_through_and_a_moving_window_keeps_its_lags():
    result = rolling_origin(lm("y ~ lag(y) + x"), DATA, initial=20, assess=9, gap=3, skip=27, cumulative=False)
    last = predictions(result).query("fold == 2")
    assert last.ahead.tolist() == list(range(4, 13))
    assert last.predicted.tolist() == pytest.approx(by_hand(lm("y ~ y1 + x"), start=28).expected[3:])


def test_predict_tells_the_training_rows_from_later_ones():
    fit = lm("y ~ lag(y) + x", DATA[:PAST])
    whole = predict(fit, DATA)
    assert whole[:PAST].tolist() == pytest.approx(predict(fit).tolist(), nan_ok=True)
    assert whole[PAST:].tolist() == by_hand(lm("y ~ y1 + x"))
    assert predict(fit, DATA[PAST:].reset_index(drop=True)).tolist() == by_hand(lm("y ~ y1 + x"))


def test_a_missing_last_value_is_bridged_by_a_forecast():
    fit = lm("y ~ lag(y) + x", DATA[: PAST + 1].assign(y=DATA.y.mask(DATA.t == PAST)))
    assert predict(fit, DATA[PAST + 1 :]).tolist() == pytest.approx(by_hand(lm("y ~ y1 + x")).expected[1:])


def test_inner_folds_forecast_too():
    grid = {"s": [0.01, 0.5]}
    tuned = tuning(tune(glmnet("y ~ lag(y) + x"), grid, k=3, time="t", data=DATA))
    alone = [summary(cv(glmnet("y ~ lag(y) + x", s=s), DATA, k=3, time="t"), metrics="mse") for s in grid["s"]]
    assert tuned.estimate.tolist() == pytest.approx([each.estimate.item() for each in alone], rel=1e-4)


def test_a_class_can_be_lagged_as_far_as_is_observed():
    data = DATA.assign(up=(DATA.x > 0).astype(int), before=(DATA.x > 0).shift(2).astype(float))
    made, lagged = (
        rolling_origin(glm(f"up ~ {x}", binomial), data, initial=40, assess=2) for x in ("before", "lag(up, 2)")
    )
    assert lagged.brier.tolist() == pytest.approx(made.brier.tolist())
    with pytest.raises(RvalidError, match=r"gives a probability.*no more than 2 steps ahead"):
        rolling_origin(glm("up ~ lag(up, 2)", binomial), data, initial=40, assess=3, errors="skip")


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: forecasts_of(lm("pmax(y, 28) ~ lag(y)")), "does not give 'y' back"),
        (lambda: forecasts_of(lm("count ~ factor(lag(count))")), "no level of a factor"),
        (lambda: forecasts_of(lm("y ~ lag(y) + x"), DATA.assign(x=DATA.x.mask(DATA.t == 50))), "every step since"),
        (lambda: predict(lm("y ~ lag(y)", DATA[:PAST]), DATA[PAST:], interval="prediction"), "itself a forecast"),
        (lambda: holdout(lm("y ~ lag(y)"), DATA[PAST:], test=DATA[:PAST].reset_index(), time="t"), "must be later"),
    ],
)
def test_refusals(call, words):
    with pytest.raises(RvalidError, match=words):
        call()
