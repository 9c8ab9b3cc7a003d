import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import haversine_distances

from rvalid import *
from tests.reference import same

COORDS = ["east", "north"]


def places(seed, n=300):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.uniform(0, 100, (n, 2)), columns=COORDS)
    return table.assign(y=np.sin(table.east / 9) + np.cos(table.north / 7) + rng.normal(0, 0.1, n))


@pytest.mark.parametrize("seed", range(5))
def test_blocks_stay_whole_in_even_folds_and_the_buffer_is_exact(seed):
    data = places(seed)
    folds = spatial_folds(data, COORDS, 4, size=15, buffer=seed * 2, seed=seed)
    cells = ((data[COORDS] - data[COORDS].min()) // 15).apply(tuple, axis=1)
    assert pd.Series(folds.fold).groupby(cells).nunique().max() == 1
    assert len(set(zip(cells, folds.block, strict=True))) == cells.nunique() == folds.block.max()
    assert np.ptp(np.bincount(folds.fold)[1:]) <= 5
    assert sorted(row for _, test in folds for row in test) == list(range(300))
    for train, test in folds:
        assert (
            train.tolist()
            == np.flatnonzero(cdist(data[COORDS], data[COORDS].iloc[test]).min(axis=1) > seed * 2).tolist()
        )


def test_a_seed_gives_one_dealing_and_another_seed_another():
    first, again, other = (spatial_folds(places(1), COORDS, size=20, seed=seed).fold.tolist() for seed in (1, 1, 2))
    assert first == again != other


def test_degrees_are_measured_along_the_globe_across_the_date_line():
    rng = np.random.default_rng(1)
    data = pd.DataFrame({"lat": rng.uniform(60, 70, 400), "lon": (rng.uniform(170, 190, 400) + 180) % 360 - 180})
    folds = spatial_folds(data, ["lat", "lon"], size=200, buffer=50, seed=1, degrees=True)
    kilometres = 6371.0088 * haversine_distances(np.radians(data))
    for train, test in folds:
        assert train.tolist() == np.flatnonzero(kilometres[:, test].min(axis=1) > 50).tolist()
    assert 200 < kilometres[folds.block[:, None] == folds.block].max() < 200 * 1.5


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (places(1).set_axis(["longitude", "latitude", "y"], axis=1) / 2, {}, "look like degrees"),
        (places(1).set_axis(["x", "z", "y"], axis=1) / 20 + [-120, 35, 0], {}, "look like degrees"),
        (places(1), {"degrees": True}, "'north' reaches"),
        (places(1), {"size": 200}, "1 block, too few for 5 folds"),
        (places(1), {"size": 0}, "size must be the side"),
        (places(1), {"buffer": 200}, "no training rows"),
        (places(1).mask(places(1) > 99), {}, "'east' is missing in"),
        (places(1).round(1).astype(str).replace(r"\.", ",", regex=True), {}, "decimal comma"),
    ],
)
def test_refusals_name_their_cause(data, options, cause):
    with pytest.raises(RvalidError, match=cause):
        spatial_folds(data, list(data.columns[:2]), **{"size": 20, **options})


@pytest.mark.parametrize("buffer", [0, 6])
def test_cv_trains_on_each_pair_and_takes_the_blocks_as_groups(buffer):
    data = places(2)
    folds = spatial_folds(data, COORDS, size=20, buffer=buffer, seed=1)
    result = cv(lm("y ~ east"), data, folds=folds)
    table = predictions(result)
    for number, (train, test) in enumerate(folds, 1):
        same(table.query(f"fold == {number}").predicted, predict(lm("y ~ east", data.iloc[train]), data.iloc[test]))
    assert table.group.tolist() == folds.block.tolist()
    errors = [summary(each, metrics="mse").std_error.item() for each in (result, cv(lm("y ~ east"), data, seed=1))]
    assert errors[0] > 1.5 * errors[1]
    assert "25 blocks of side 20" in repr(result)


def test_folds_made_for_other_rows_are_refused():
    folds = spatial_folds(places(1), COORDS, size=20)
    with pytest.raises(RvalidError, match="another order"):
        cv(lm("y ~ east"), places(1)[::-1], folds=folds)


def test_the_map_shows_every_fold_or_the_parts_of_one():
    data = places(1)
    folds = spatial_folds(data, COORDS, 3, size=20, buffer=5, seed=1)
    drawn = {line.get_label(): line.get_xydata() for line in plot_splits(cv(lm("y ~ east"), data, folds=folds)).lines}
    same(drawn["Fold 2"], data[COORDS][folds.fold == 2])
    drawn = {line.get_label(): line.get_xydata() for line in plot_splits(folds, fold=3).lines}
    same(drawn["Training"], data[COORDS].iloc[folds[2][0]])
    assert sum(len(drawn[part]) for part in ("Training", "Buffer", "Test")) == 300


def test_the_true_skill_statistic():
    table = {"actual": [1, 1, 1, 1, 0, 0, 0, 0, 0], "predicted": [0.9, 0.8, 0.7, 0.1, 0.6, 0.6, 0.2, 0.1, 0.3]}
    assert summary(table, metrics="tss").estimate.item() == pytest.approx(3 / 4 + 3 / 5 - 1)
