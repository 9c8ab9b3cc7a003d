"""Every format, read back by an independent parser."""

import subprocess
import sys
from datetime import datetime
from html.parser import HTMLParser
from io import BytesIO

import docx
import numpy as np
import openpyxl
import pandas as pd
import pytest
from docx.enum.section import WD_ORIENT
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from rvalid import RvalidError
from rvalid.tables.formats.word import WordFile
from rvalid.tables.table import add_table, kable

AWKWARD = [
    "y ~ poly(x, 2) + I(z^2) + a %in% b",
    "007",
    "1e5",
    "=1+1",
    "{=SUM(A1)}",
    "<b>&amp;</b> & <!-- c -->",
    "<r>x</r>",
    "a|b \\| c\\",
    "*a* _b_ c_d __e__ ~~f~~ `g` $h$ [i](j) ![k]",
    "# one",
    "1. two",
    "- three",
    "---",
    "> four",
    "    padded  twice ",
    "two\nlines\tand a tab",
    "é ² ≥ − β 中 😀 \"'",
    "{{ 1 }} {% x %}",
]


class Texts(HTMLParser):
    """The text of each caption, cell and paragraph."""

    TAGS = ("caption", "th", "td", "p")

    def __init__(self, html):
        super().__init__()
        self.texts, self.inside = [], False
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        if tag in self.TAGS:
            self.texts.append("")
            self.inside = True
        elif tag == "br":
            self.handle_data("\n")

    def handle_endtag(self, tag):
        self.inside &= tag not in self.TAGS

    def handle_data(self, data):
        if self.inside:
            self.texts[-1] += data


def read_markdown(path):
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    first, *rest = Texts(parser.render(path.read_text("utf-8"))).texts
    return [first.removeprefix("Table: "), *rest]


def read_word(path):
    document = docx.Document(path)
    caption, *notes = (paragraph.text for paragraph in document.paragraphs)
    return [caption, *(cell.text for row in document.tables[0].rows for cell in row.cells), *notes]


def read_excel(path):
    cells = [cell for row in openpyxl.load_workbook(path).active for cell in row if cell.value is not None]
    assert {cell.data_type for cell in cells} == {"s"}
    return [cell.value for cell in cells]


READERS = {
    ".md": read_markdown,
    ".html": lambda path: Texts(path.read_text("utf-8")).texts,
    ".docx": read_word,
    ".xlsx": read_excel,
}


def assert_read_back(texts, path):
    caption = " ".join(texts)
    table = kable(pd.DataFrame([texts], columns=texts), caption=caption, notes=texts)
    assert READERS[path.suffix](table.save(path)) == [caption, *texts * 3]


@pytest.fixture
def coefficients():
    frame = pd.DataFrame(
        {
            "term": ["a", "b"],
            "estimate": [12.34567891, -0.5],
            "p_value": [1e-9, 0.25],
            "conf_low": [10.0, np.nan],
            "conf_high": [14.5, np.nan],
        }
    )
    frame.attrs["level"] = 0.95
    return frame


@pytest.fixture
def nested():
    return pd.DataFrame([[1, 2]], pd.Index(["r"], name="k"), pd.MultiIndex.from_product([["top"], ["a", "b"]]))


@pytest.mark.parametrize("suffix", READERS)
def test_awkward_text_is_read_back_unchanged(suffix, tmp_path):
    assert_read_back(AWKWARD, tmp_path / f"table{suffix}")


@settings(derandomize=True, max_examples=15, deadline=None, database=None)
@given(st.lists(st.text("ax1 \n\\`*_{}[]()<>#+-.!|~^$&;:=\"'@%é中", min_size=1, max_size=12), min_size=8, max_size=8))
def test_any_text_is_read_back_unchanged(tmp_path_factory, texts):
    for suffix in READERS:
        assert_read_back(texts, tmp_path_factory.getbasetemp() / f"any{suffix}")


@pytest.mark.parametrize("suffix", READERS)
def test_control_characters_are_spelled_out(suffix, tmp_path):
    table = kable(pd.DataFrame({"h\x00": ["c\x1b"]}), caption="t\ud800", notes="n\x0b")
    assert READERS[suffix](table.save(tmp_path / f"t{suffix}")) == [r"t\ud800", r"h\x00", r"c\x1b", r"n\x0b"]


@pytest.mark.parametrize("frame", [pd.DataFrame(), pd.DataFrame({"x": []}), pd.DataFrame(index=[0, 1])])
def test_empty_frames(frame, tmp_path):
    table = kable(frame, caption="Nothing")
    assert repr(table).split()[:2] == ["Nothing", *frame.columns]
    for suffix in (".md", ".html", ".tex"):
        assert "Nothing" in table.save(tmp_path / f"t{suffix}").read_text("utf-8")
    assert docx.Document(table.save(tmp_path / "t.docx")).paragraphs[0].text == "Nothing"
    assert read_excel(table.save(tmp_path / "t.xlsx")) == ["Nothing", *frame.columns]


def test_the_terminal_aligns_decimal_marks(coefficients):
    assert repr(kable(coefficients, digits=3, caption="Fit", notes="Note.")).splitlines() == [
        "Fit",
        "",
        "Term          Estimate (95% CI)    p-value",
        "------  -----------------------  ---------",
        "a       12.346 (10.000, 14.500)     <0.001",
        "b       -0.500                       0.250",
        "",
        "Note.",
    ]


def test_html_sets_minus_signs_powers_and_spanners(nested):
    table = kable(pd.DataFrame({"x": [-0.5, 2e-9]}))
    assert Texts(table._repr_html_()).texts == ["x", "−0.500", "2.0 × 10⁻⁹"]
    assert '<th colspan="2" class="center"><div>top</div></th>' in kable(nested).to_html()


def test_excel_keeps_numbers_whole(coefficients, tmp_path):
    sheet = openpyxl.load_workbook(kable(coefficients, digits=3, decimal=",").save(tmp_path / "t.xlsx")).active
    assert list(sheet.values) == [
        ("Term", "Estimate", "Lower 95% CI", "Upper 95% CI", "p-value"),
        ("a", 12.34567891, 10, 14.5, 1e-9),
        ("b", -0.5, None, None, 0.25),
    ]
    assert [cell.number_format for cell in sheet[2][1:]] == ["0.000"] * 3 + ['[<0.001]"<0,001";0.000']


def test_excel_writes_as_text_what_it_cannot_hold(tmp_path):
    days = pd.to_datetime(["2020-01-02", "1851-06-25"])
    frame = pd.DataFrame({"day": days, "id": [7, 10**17 + 1], "x": [0.5, np.inf]})
    sheet = openpyxl.load_workbook(kable(frame).save(tmp_path / "t.xlsx")).active
    assert list(sheet.values)[1:] == [(datetime(2020, 1, 2), 7, 0.5), ("1851-06-25", "100000000000000001", "Inf")]
    with pytest.raises(RvalidError, match="holds 32,767 characters"):
        kable({"x": ["a" * 40_000]}).save(tmp_path / "t.xlsx")


def test_word_tables_are_native_and_in_order(coefficients, nested):
    file = WordFile()
    add_table(file, kable(nested))
    add_table(file, kable(coefficients, digits=3, caption="Fit", notes="<w:tbl/>"))
    first, gap, caption, second, note = docx.Document(BytesIO(file.to_bytes())).iter_inner_content()
    assert [[cell.text for cell in row.cells] for row in first.rows] == [
        ["", "top", "top"],
        ["k", "a", "b"],
        list("r12"),
    ]
    assert [cell.text for cell in second.rows[1].cells] == ["a", "12.346 (10.000, 14.500)", "<0.001"]
    assert (gap.text, caption.style.name, note.text) == ("", "Caption", "<w:tbl/>")


@pytest.mark.parametrize(("columns", "orientation"), [(3, WD_ORIENT.PORTRAIT), (20, WD_ORIENT.LANDSCAPE)])
def test_word_turns_the_page_for_a_wide_table(columns, orientation, tmp_path):
    path = kable(pd.DataFrame(np.full((1, columns), 0.5))).save(tmp_path / "t.docx")
    assert docx.Document(path).sections[0].orientation == orientation


def test_the_public_surface(coefficients):
    public = [name for name in dir(kable(coefficients)) if not name.startswith("_")]
    assert public == ["save", "to_html", "to_latex", "to_markdown"]


def test_writers_are_imported_only_when_used():
    heavy = "{'docx', 'xlsxwriter', 'jinja2', 'tabulate'}"
    code = f"import sys, rvalid.tables.table; print({heavy} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
