import pandas as pd
import pytest
from docx import Document
from openpyxl import load_workbook

from rvalid import *


def scores(models, metrics):
    rows = [
        (model, metric, 0.5 + i / 10 + j / 100) for i, model in enumerate(models) for j, metric in enumerate(metrics)
    ]
    table = pd.DataFrame(rows, columns=["model", "metric", "estimate"])
    bounds = {"conf_low": table.estimate - 0.05, "conf_high": table.estimate + 0.05}
    return table.assign(std_error=0.025, **bounds, interval="wilson", n=80)


def cells(table):
    lines = [line for line in table.to_markdown().splitlines() if line.startswith("| ")]
    return [[cell.strip() for cell in line.strip("|").split("|")] for line in lines]


def test_a_few_models_have_a_column_each():
    table = kable(scores(["old", "new"], ["accuracy", "recall"]))
    assert cells(table) == [
        ["Metric", "old", "new"],
        ["Accuracy", "0.500 (0.450, 0.550)", "0.600 (0.550, 0.650)"],
        ["Recall", "0.510 (0.460, 0.560)", "0.610 (0.560, 0.660)"],
    ]
    assert repr(table).endswith("Estimate (CI).\nCI method: Wilson\nn = 80")


def test_many_models_have_a_row_each_in_panels_that_fit_a_page(tmp_path):
    metrics = ["accuracy", "precision", "recall", "specificity", "f1", "auc", "brier", "log_loss"]
    table = kable(scores([f"m{i}" for i in range(9)], metrics), caption="Nine")
    rows = cells(table)
    assert (rows[0], rows[10][1], len(rows)) == (["Model", "Accuracy", "Precision", "Recall", "Specificity"], "F1", 20)
    assert rows[2][:2] == ["m1", "0.600<br>(0.550, 0.650)"]
    assert "scriptsize" not in table.to_latex()
    assert len(Document(table.save(tmp_path / "nine.docx")).tables) == 2
    sheet = load_workbook(table.save(tmp_path / "nine.xlsx")).active
    assert [cell.value for cell in sheet[5][:4]] == ["m1", *map(pytest.approx, (0.6, 0.55, 0.65))]


def test_naming_another_column_keeps_a_row_for_each_estimate():
    assert len(cells(kable(scores(["old", "new"], ["accuracy", "recall"]), labels={"std_error": "SE"}))) == 5


def test_in_word_an_interval_beneath_its_estimate_has_room_for_one_line(tmp_path):
    models = [f"died ~ age + sex + stage + log(marker) + x{i}" for i in range(9)]
    (table,) = Document(kable(scores(models, ["auc", "f1", "kappa", "mcc"])).save(tmp_path / "a.docx")).tables
    size = table.cell(1, 1).paragraphs[0].runs[0].font.size
    # In DejaVu Serif, "(0.450, 0.550)" is 7.1 ems wide, and a cell's margins take one more.
    assert all(cell.width > 8.1 * size for cell in table.rows[1].cells[1:])


def test_a_subgroup_is_named_before_its_estimate():
    table = scores(["a"], ["auc", "auc"]).assign(subgroup=["female", "male"])
    assert [row[1] for row in cells(kable(table))] == ["Subgroup", "female", "male"]
