import re

import rvalid as rv


def test_the_baseline_has_four_digits_where_the_estimate_has_fewer(tmp_path):
    seasons = rv.dataset("seasons")
    result, empty = (rv.cv(rv.glm(f"storms ~ {terms}", "poisson"), seasons, seed=1) for terms in ("temp", "1"))
    text = re.sub(r"\s*<[^>]*>\s*", " ", rv.report(result, tmp_path / "report.html").read_text(encoding="utf-8"))
    log_loss = rv.summary(empty, metrics="log_loss").estimate.item()
    assert re.search(rf"Log loss +\d\.\d\d \(.*?\) +{log_loss:.3f} ", text)
