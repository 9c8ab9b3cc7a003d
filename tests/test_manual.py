import re

import pytest
from PIL import Image

import rvalid
from rvalid.formula.functions.catalogue import FUNCTIONS
from rvalid.metrics.catalogue import METRICS
from tests.manual import PAGES, ROOT, fingerprint, refreshed

STALE = "is stale: run python tests/manual.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_outputs_and_figures_are_todays(page):
    def check(figure, path):
        with Image.open(path) as image:
            assert image.text["Source"] == fingerprint(figure), f"{path.name} {STALE}"

    assert refreshed(page, check) == page.read_text(encoding="utf-8"), f"{page.name} {STALE}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([\w./-]+)(?:#[\w-]+)?\)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize(
    ("page", "names"),
    [("reference.md", rvalid.__all__), ("reference.md", METRICS), ("from-r.md", set(FUNCTIONS) - {"["})],
)
def test_every_name_is_listed(page, names):
    words = set(re.findall(r"[\w.]+", (ROOT / "vignettes" / page).read_text(encoding="utf-8")))
    assert [name for name in names if name not in words] == []
