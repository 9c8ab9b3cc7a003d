"""Data in the forms that people have it, and files that were badly read."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from rvalid import *
from tests.reference import SAMPLE, STORM, STORMS, same

MODEL = glm("answer ~ u + site + flag + day + holes + m", binomial)
CLEAN = SAMPLE[["answer", "u", "site", "flag", "day", "holes", "m"]]
FORMS = {
    "nullable": lambda d: d.convert_dtypes(),
    "arrow": lambda d: d.convert_dtypes(dtype_backend="pyarrow"),
    "arrow dates": lambda d: d.astype({"day": "date32[pyarrow]"}),
    "object": lambda d: d.astype(object),
    "object with pd.NA": lambda d: d.convert_dtypes().astype(object),
    "python dates": lambda d: d.assign(day=d.day.dt.date),
    "time zone": lambda d: d.assign(day=d.day.dt.tz_localize("UTC")),
    "periods": lambda d: d.assign(day=d.day.dt.to_period("D")),
    "small integers": lambda d: d.astype({"m": "uint8"}),
    "float32": lambda d: d.astype({"u": "float32", "holes": "Float32"}),
    "arrow views": lambda d: d.assign(site=pd.arrays.ArrowExtensionArray(pa.array(list(d.site), pa.string_view()))),
    "sparse": lambda d: d.astype({"holes": pd.SparseDtype(float)}),
    "categorical": lambda d: d.astype({"site": pd.CategoricalDtype(["unused", "east", "north", "South"])}),
    "boolean response": lambda d: d.assign(answer=d.answer == "Yes"),
    "repeated index": lambda d: d.set_axis([0] * len(d)),
    "multi-level index": lambda d: d.set_index([d.site.rename("a"), d.index]),
    "empty rows": lambda d: d.reindex(range(-2, 75)),
    "dict": lambda d: d.to_dict("list"),
    "records": lambda d: d.to_dict("records"),
    "polars": pl.from_pandas,
    "polars enum": lambda d: pl.from_pandas(d).with_columns(pl.col("site").cast(pl.Enum(["east", "north", "South"]))),
}


@pytest.mark.filterwarnings("ignore:Dropped")
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_what_the_clean_frame_gives(form):
    data = FORMS[form](CLEAN)
    fit = MODEL.fit(data)
    pd.testing.assert_series_equal(coef(fit), coef(MODEL.fit(CLEAN)), rtol=1e-9)
    same(predictions(cv(MODEL, data, seed=1)).predicted, predictions(cv(MODEL, CLEAN, seed=1)).predicted)
    same(predict(MODEL.fit(CLEAN), data).dropna(), predict(fit).dropna())


@pytest.mark.filterwarnings("ignore:Dropped")
@pytest.mark.parametrize("seed", range(8))
def test_row_order_and_dtypes_do_not_change_a_fit(seed):
    rng = np.random.default_rng(seed)
    terms = ["poly(u, 2)", "ns(v, 3)", "site * arm", "factor(m)", "dose", "I(pop^3)", "scale(holes)", "flag:u", "day"]
    model = glm("y ~ " + " + ".join(rng.choice(terms, 3, replace=False)), [gaussian, Gamma("log")][seed % 2])
    shuffled = SAMPLE.sample(frac=1, random_state=seed)
    forms = [
        shuffled,
        shuffled.convert_dtypes(),
        shuffled.convert_dtypes(dtype_backend="pyarrow"),
        shuffled.astype(object),
    ]
    mixed = pd.DataFrame({name: forms[0 if name == "dose" else rng.integers(4)][name] for name in SAMPLE})
    pd.testing.assert_series_equal(coef(model.fit(mixed)), coef(model.fit(SAMPLE)), rtol=1e-7)


def test_the_data_are_never_changed_and_later_changes_do_not_reach_a_result():
    data = STORMS.copy()
    result = cv(STORM, data, seed=1)
    assert data.equals(STORMS)
    data.loc[:, ["temp", "hurricane"]] = 0
    same(coef(final_fit(result)), coef(STORM.fit(STORMS)))
    assert predictions(result).actual.tolist() == STORMS.hurricane.tolist()


TEXT = STORMS.head(40).to_csv(index=False)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TEXT.replace(",", ";"), "A whole line seems to sit in one column.*sep=';'"),
        (TEXT.replace(",", "\t"), r"sep='\\t'"),
        (TEXT.replace(",", ";").replace(".", ","), "sep=';'"),
        (TEXT.replace(",", ", "), "There is ' hurricane'.*strip"),
        ("Atlantic storms,,,,,\n" + TEXT, "row 1.*'Atlantic storms'.*skiprows"),
        ("Atlantic storms\n" + TEXT, "title.*skiprows"),
        (TEXT.replace("temp", "Temp"), "no column 'temp'.*Did you mean 'Temp'"),
        (TEXT.replace("18.8,", "n.d.,"), r"'temp'.*except for 'n.d.'.*na_values=\['n.d.'\]"),
        (TEXT + TEXT, "repeat of the header"),
        (TEXT.splitlines()[0], "no rows"),
    ],
    ids=range(10),
)
def test_a_badly_read_file_is_named_with_its_remedy(text, message):
    with pytest.raises(RvalidError, match=message):
        cv(STORM, pd.read_csv(io.StringIO(text)))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("storms.csv", "not a table.*read_csv"),
        (None, "There is no data"),
        (3, "must be a DataFrame"),
        ({"temp": [1, 2], "hurricane": [1]}, "cannot be made into a table"),
        (pd.concat([STORMS, STORMS.temp], axis=1), "2 columns named 'temp'"),
        (STORMS.set_index("temp"), "reset_index"),
        (pd.concat({"a": STORMS}, axis=1), "2 rows of column names"),
        (STORMS.assign(temp=[[1]] * 408), r"'temp' holds values such as \[1\]"),
    ],
    ids=range(8),
)
def test_what_is_no_usable_table_is_refused(data, message):
    with pytest.raises(RvalidError, match=message):
        cv(STORM, data)


def test_a_series_in_another_order_is_not_paired_by_position():
    with pytest.raises(RvalidError, match="different order"):
        lm("y ~ u", SAMPLE, weights=SAMPLE.wt.sort_values())


def test_rs_dotted_spelling_of_a_name_points_to_backticks():
    with pytest.raises(RvalidError, match="write `two words`"):
        lm("y ~ two.words", SAMPLE)


def test_columns_shifted_by_a_trailing_separator_are_refused():
    header, *lines = STORMS[["year", "temp", "enso", "hurricanes"]].to_csv(index=False).splitlines()
    shifted = pd.read_csv(io.StringIO("\n".join([header, *(line + "," for line in lines)])))
    with pytest.raises(RvalidError, match=r"'hurricanes', is empty.*index_col=False"):
        lm("temp ~ enso", shifted)


def test_a_stray_space_is_pointed_out():
    data = STORMS.assign(period=STORMS.period.mask(STORMS.index == 0, "Jan-Feb "))
    with pytest.warns(RvalidWarning, match="case or spaces"):
        cv(lm("temp ~ period"), data)


def test_an_arrow_dictionary_is_a_categorical():
    data = pa.Table.from_pandas(SAMPLE[["y", "dose"]]).to_pandas(types_mapper=pd.ArrowDtype)
    assert coef(lm("y ~ dose", data)).equals(coef(lm("y ~ dose", SAMPLE)))


def test_one_row_may_come_as_a_series_or_as_scalars():
    fit = lm("y ~ u + site", SAMPLE)
    row = SAMPLE.iloc[0]
    assert predict(fit, row).item() == predict(fit, {"u": row.u, "site": row.site}).item() == predict(fit)[0]


def test_editing_the_array_under_a_large_frame_never_changes_a_result(monkeypatch):
    monkeypatch.setattr("rvalid.frames._MOST_CELLS_COPIED", 0)
    array = np.random.default_rng(0).integers(0, 3, (60, 3)).astype(float)
    result = cv(lm("y ~ x"), pd.DataFrame(array, columns=["y", "x", "site"], copy=False), seed=1)
    before = predictions(result).copy(), coef(final_fit(result)), summary(result, by="site")
    array[7] += 1
    pd.testing.assert_frame_equal(predictions(result), before[0])
    pd.testing.assert_series_equal(coef(final_fit(result)), before[1])
    if pd.__version__.startswith("2."):  # Without copy-on-write, the whole frame is copied.
        pd.testing.assert_frame_equal(summary(result, by="site"), before[2])
        return
    for call in (lambda: summary(result, by="site"), lambda: cv(final_fit(result))):
        with pytest.raises(RvalidError, match="has changed since"):
            call()
