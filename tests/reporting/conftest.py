import docx
import pytest

import rvalid as rv
from rvalid.reporting import report as report_module


@pytest.fixture
def captions(monkeypatch):
    """The titles of the figures that a report lists. Drawing them would take most of the time."""
    titles = []
    monkeypatch.setattr(report_module, "picture", lambda figure, number: titles.append(figure.title))
    return titles


@pytest.fixture
def read(tmp_path, captions):
    """The text and the tables of a Word report, with three decimals unless `digits` says otherwise."""

    def read(result, **options):
        document = docx.Document(rv.report(result, tmp_path / "report.docx", **{"digits": 3, **options}))
        tables = [[[cell.text for cell in row.cells] for row in table.rows] for table in document.tables]
        return "\n".join(paragraph.text for paragraph in document.paragraphs), tables

    return read
