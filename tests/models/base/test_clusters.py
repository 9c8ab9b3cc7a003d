import numpy as np
import pandas as pd
import pytest

from rvalid import RvalidError, impute, lm, lmer, tune
from rvalid.models.base.clusters import clusters_to_draw

ROW = np.arange(48)
PUPILS = pd.DataFrame(
    {"y": np.sin(ROW), "x": np.cos(ROW), "school": ROW // 12, "room": ROW // 4, "desk": ROW % 2, "marker": ROW % 3}
)


@pytest.mark.parametrize(
    "model",
    [
        lmer("y ~ x + (1 | school)"),
        lmer("y ~ x + (1 | room) + (x | school)"),
        lmer("y ~ x + (1 | school/desk)"),
        lmer("y ~ x + (1 | school) + (1 | school:desk) + (1 | school:marker)"),
        impute(lmer("y ~ x + (1 | school)")),
        tune([lm("y ~ x"), lmer("y ~ x + (1 | room)"), lmer("y ~ x + (1 | school)")]),
    ],
)
def test_the_outermost_factor_is_drawn(model):
    assert clusters_to_draw([lm("y ~ x"), model], PUPILS) == "school"


def test_independent_rows_have_no_clusters():
    assert clusters_to_draw([lm("y ~ x + factor(school)")], PUPILS) is None


def test_a_factor_that_is_no_column_gives_codes_for_the_whole_frame():
    codes = clusters_to_draw([lmer("y ~ x + (1 | school:desk)")], PUPILS.assign(y=PUPILS.y.mask(ROW == 0)))
    assert codes.tolist() == [-1, *(2 * PUPILS.school + PUPILS.desk)[1:]]


def test_crossed_factors_are_refused_within_a_model_or_between_two():
    for formulas in (["y ~ (1 | school) + (1 | marker)"], ["y ~ (1 | school)", "y ~ (1 | marker)"]):
        with pytest.raises(RvalidError, match=r"'marker' and 'school' are crossed.*groups="):
            clusters_to_draw(map(lmer, formulas), PUPILS)


@pytest.mark.parametrize("filling", [lm("y ~ x"), lmer("y ~ x + (1 | school:desk)")])
def test_incomplete_rows_are_drawn_with_their_clusters(filling):
    models = [impute(filling), lmer("y ~ x + (1 | school:desk)")]
    codes = clusters_to_draw(models, PUPILS.assign(x=PUPILS.x.mask(ROW % 5 == 0)))
    assert pd.factorize(codes)[0].tolist() == pd.factorize(2 * PUPILS.school + PUPILS.desk)[0].tolist()
