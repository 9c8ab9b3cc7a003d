import pytest

from rvalid.tables.headings import heading, method_name, metric_name


@pytest.mark.parametrize(
    ("function", "name", "readable"),
    [
        (heading, "r_squared", "R²"),
        (heading, "n_train", "Training n"),
        (heading, "my_column", "my_column"),
        (metric_name, "log_loss", "Log loss"),
        (metric_name, "sigma", "sigma"),
        (method_name, "wilson, clustered", "Wilson, clustered"),
        (method_name, "none, clustered", ""),
    ],
)
def test_readable_names(function, name, readable):
    assert function(name) == readable
