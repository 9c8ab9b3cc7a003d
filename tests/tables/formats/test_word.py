import tracemalloc
from zipfile import ZipFile

import docx
import numpy as np
import pandas as pd
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import TextPath

from rvalid import kable


def test_a_number_fits_its_column_in_the_font_that_stands_in_for_times(tmp_path):
    frame = pd.DataFrame({f"c{i}": [-12345.678 * 10 ** (i % 3)] for i in range(9)})
    table = docx.Document(kable(frame).save(tmp_path / "t.docx")).tables[0]
    for cell in table.rows[1].cells:
        size = cell.paragraphs[0].runs[0].font.size.pt
        drawn = TextPath((0, 0), cell.text, size, FontProperties(family="DejaVu Serif")).get_extents().x1
        assert drawn + size <= cell.width.pt  # The two margins take one em.


def test_a_long_table_is_never_held_in_memory_as_xml(tmp_path):
    table = kable(pd.DataFrame(np.random.default_rng(1).normal(size=(2000, 8))))
    table.save(tmp_path / "t.docx")
    tracemalloc.start()
    path = table.save(tmp_path / "t.docx")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    with ZipFile(path) as file:
        body = file.read("word/document.xml")
    assert body.count(b"<w:tr>") == 2001
    assert peak < len(body)
