import numpy as np
import pandas as pd
import pytest

from rvalid import RvalidWarning
from rvalid.tables.formats.latex_text import escape
from rvalid.tables.table import kable


@pytest.mark.parametrize(
    ("text", "source"),
    [
        ("y ~ I(x^2)", r"y $\sim$ I(x\textasciicircum{}2)"),
        ("5% & $a_b$ #{}", r"5\% \& \$a\_b\$ \#\{\}"),
        ('<a|b> "\\', r"\textless{}a\textbar{}b\textgreater{} \texttt{\char34}\textbackslash{}"),
        ("a---b ''  c", r"a-{}-{}-b '{}' \ c"),
        ("[*]", "{[}{*}{]}"),
        ("éï e\u0301 ß", r"\'{e}\"{\i} \'{e} \ss{}"),
        ("ą", r"{\fontencoding{T1}\selectfont\k{a}}"),
        ("R² x₁ ≥ −1", r"R\textsuperscript{2} x\textsubscript{1} $\geq$ $-$1"),
        ("αΩ β\u0302", r"$\alpha$$\Omega$ $\hat{\beta}$"),
    ],
)
def test_escape(text, source):
    assert escape(text) == source


def test_a_whole_table():
    frame = pd.DataFrame({("", "a_b"): ["[x]", "*"], ("50%", "v"): [-0.5, 0.00042]})
    assert kable(frame, caption="A & B").to_latex().splitlines() == [
        r"\begin{table}[htbp]",
        r"\centering",
        r"\caption{A \& B}\smallskip",
        r"\centerline{%",
        r"\begin{tabular}{lr}",
        r"\toprule",
        r"\multicolumn{1}{c}{} & \multicolumn{1}{c}{50\%} \\",
        r"\cmidrule(lr){2-2}",
        r"a\_b & \multicolumn{1}{c}{v} \\",
        r"\midrule",
        r"{[}x{]} & $-$0.500\phantom{00} \\",
        r"{*} & 0.00042 \\",
        r"\bottomrule",
        r"\end{tabular}%",
        "}",
        r"\end{table}",
    ]


def test_a_long_table_continues_under_the_same_number():
    first, second = kable({"x": range(40)}, caption="Long", notes="5% off").to_latex().split(r"\clearpage")
    assert "35 \\\\\n\\bottomrule" in first
    assert "\\midrule\n36 \\\\" in second
    assert r"\addtocounter{table}{-1}\caption[]{Long (continued)}" in second
    assert (r"5\% off" in first, r"5\% off" in second) == (False, True)


def test_text_without_a_font_is_kept_with_a_warning():
    with pytest.warns(RvalidWarning, match="no font for '中'.*xelatex"):
        assert "中 \\\\" in kable({"x": ["中"]}).to_latex()


def test_a_table_wider_than_the_paper_is_shrunk_with_a_warning():
    with pytest.warns(RvalidWarning, match="40 columns are too wide"):
        assert r"\scriptsize" in kable(pd.DataFrame(np.full((1, 40), 0.5))).to_latex()


def test_wrapped_labels_make_for_fewer_rows_on_a_page():
    # pdflatex sets each of these labels in three lines, and an article's page holds 45.
    labels = [f"Row {i}: a rather long label that wraps over several lines of its narrow column" for i in range(50)]
    rows = [page.count("Row ") for page in kable({"label": labels}).to_latex().split(r"\clearpage")]
    assert sum(rows) == 50
    assert max(rows) <= 14
