import copy
import json
import pickle
import random

import numpy as np
import pytest

from rvalid import RvalidError, coef, equation, external, predict, read_model, report, summary
from rvalid.publishing.entries import checksum
from rvalid.publishing.read_model import MOST_BYTES
from tests.publishing import fits, samples

pytestmark = pytest.mark.filterwarnings("ignore::rvalid.RvalidWarning")
FUNCTIONS = {"squash": fits.squash}
EXPECTED = dict(line.split(" ", 1) for line in (samples.FOLDER / "expected.txt").read_text().splitlines())
ROWS = samples.rows()


def sample(name):
    return (samples.FOLDER / f"{name}.json").read_bytes()


@pytest.fixture
def read(tmp_path):
    """Reads bytes, or a document, which is given the checksum that it would have been written with."""

    def opened(content, **options):
        if isinstance(content, dict):
            content = json.dumps(content | {"checksum": checksum(content)}).encode()
        (tmp_path / "model.json").write_bytes(content)
        return read_model(tmp_path / "model.json", **options)

    return opened


def with_term(text, **entries):
    document = json.loads(sample("logit")) | entries
    document["rule"]["score"]["terms"][text] = 1
    return document


@pytest.mark.parametrize("name", samples.KINDS)
def test_a_file_of_format_1_predicts_as_its_fit_did(name):
    saved = read_model(samples.FOLDER / f"{name}.json", env=FUNCTIONS)
    np.testing.assert_allclose(samples.predicted(saved, name), json.loads(EXPECTED[name]), rtol=1e-10, atol=1e-12)


def test_it_can_be_printed_sent_to_a_worker_and_reported_on(read, tmp_path, monkeypatch):
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)
    saved = pickle.loads(pickle.dumps(read(sample("logit"))))
    assert repr(saved).startswith("glm('sick ~ x + kind', family=binomial(link='logit')), read from a file\nEvent")
    result = external(saved, fits.LATER)
    assert summary(result).apparent.isna().all()
    assert "a saved model" in report(result, tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: json.dumps(json.loads(text, parse_int=float), sort_keys=True).encode(),
    ],
)
def test_a_file_may_be_saved_again_by_an_editor(resave, read):
    found = predict(read(resave(sample("odd_names").decode())), ROWS)
    np.testing.assert_allclose(found, np.ravel(json.loads(EXPECTED["odd_names"])), rtol=1e-10)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not whole JSON"),
        (pickle.dumps({"format": "rvalid model"}), "not text in UTF-8"),
        (b"[1, 2]", "not a file that write_model wrote"),
        (b'{"format": "other"}', "not a file that write_model wrote"),
        (b'{"format": "rvalid model", "version": 2}', "later rvalid, in format 2.*Upgrade"),
        (b'{"format": "rvalid model", "version": "1"}', "version must be"),
        (b'{"format": "rvalid model", "version": 1}', "lacks response"),
        (b"[" * 200_000, "nested too deeply"),
        (b"9" * 10_000, "too long"),
        (b" " * (MOST_BYTES + 1), "more than 20,000,000 bytes"),
        (sample("logit").replace(b'"x": ', b'"x": 1'), "checksum"),
        (sample("logit").replace(b'"x": ', b'"x": NaN, "z": '), r"rule\.score\.terms\.x must be a finite number"),
        (sample("logit").replace(b'"x": ', b'"x": 1e999, "z": '), "must be a finite number"),
    ],
    ids=range(13),
)
def test_a_file_that_is_foreign_newer_oversized_or_damaged_is_refused(content, cause, read):
    with pytest.raises(RvalidError, match=cause):
        read(content)


def test_rules_nested_without_end_are_refused(read):
    document = json.loads(sample("logit"))
    for _ in range(50):
        document["rule"] = {"kind": "flag", "indicators": {}, "rule": document["rule"]}
    with pytest.raises(RvalidError, match="more than 10 deep"):
        read(document)


def test_a_path_that_is_no_file_is_refused(tmp_path):
    for path in (tmp_path, tmp_path / "absent.json", 3, "a\0b"):
        with pytest.raises(RvalidError, match=r"is not a file|must be a file name"):
            read_model(path)


def test_a_file_that_is_cut_short_or_has_a_byte_changed_is_refused_or_reads_the_same(read):
    rng, content = random.Random(1), sample("cox")
    wanted = predict(read(content), ROWS, "response")
    for _ in range(100):
        place = rng.randrange(len(content) - 1)
        with pytest.raises(RvalidError):
            read(content[:place])
        try:
            saved = read(content[:place] + bytes([rng.randrange(256)]) + content[place + 1 :])
        except RvalidError:
            continue
        assert predict(saved, ROWS, "response").equals(wanted)


TRIALS = 12
ODD_VALUES = [None, True, 0, -1, 3, 1e300, float("nan"), "", "x", "kind", "1 +", "c(1, 2)", [], [[]], [1], ["x"], {}]


def places(item):
    """The ways to each entry, and to the first of each list."""
    for key in list(item) if isinstance(item, dict) else range(min(len(item), 1)) if isinstance(item, list) else ():
        yield item, key
        yield from places(item[key])


def damaged(document, rng):
    document = copy.deepcopy(document)
    holder, key = rng.choice(list(places(document)))
    if rng.random() < 0.15:
        del holder[key]
    elif isinstance(holder, list) and rng.random() < 0.3:
        holder.append(holder[key])
    else:
        holder[key] = rng.choice(ODD_VALUES)
    return document


@pytest.mark.parametrize("name", samples.KINDS)
def test_an_entry_of_the_wrong_type_or_shape_never_crashes(name, read):
    rng, document, refused = random.Random(name), json.loads(sample(name)), 0
    for _ in range(TRIALS):
        try:
            saved = read(damaged(document, rng), env=FUNCTIONS)
            assert len(predict(saved, ROWS)) == len(predict(saved, ROWS, "response")) == len(ROWS)
            assert len(coef(saved))
            assert equation(saved)
        except RvalidError:
            refused += 1
    assert refused > TRIALS / 3


@pytest.mark.parametrize(
    "text",
    ["print(x)", "os.getcwd()", "np.load(x)", "x.__class__", "limit", "x - mean(x)", "lag(x)", "x; x", "(" * 500],
)
def test_arithmetic_reaches_only_the_columns_and_the_functions_of_r(text, read):
    with pytest.raises(RvalidError, match="must be arithmetic"):
        read(with_term(text), env={"print": print, "limit": 1})


def test_a_function_of_the_users_must_be_given_again_and_by_itself(read):
    with pytest.raises(RvalidError, match=r"calls 'squash'.*env=\{'squash': \.\.\.\}"):
        read(sample("own_function"))
    with pytest.raises(RvalidError, match="calls 'print'"):
        read(with_term("print(x)", functions=["print"]))
    with pytest.raises(RvalidError, match=r"With env=globals\(\)"):
        read(sample("own_function"), env=vars(fits))
