"""The methods say what was done. Each word that carries meaning is tried where it is true and where it is not."""

import pytest

from rvalid import *
from tests.reference import SAMPLE

pytestmark = pytest.mark.filterwarnings("ignore::rvalid.RvalidWarning")
DATA = SAMPLE.assign(ward=SAMPLE.index % 10, t=SAMPLE.index)
PATIENTS = dataset("patients")[:80].assign(cause=lambda rows: rows.died * (1 + (rows.index % 3 == 0)))
LINE, BOTH = lm("y ~ u"), [lm("y ~ u"), lm("y ~ v")]

STUDIES = {
    "k-fold": lambda: cv(BOTH, DATA, k=3, seed=4),
    "groups": lambda: cv(
        glm("answer ~ u", binomial), DATA, k=3, reps=2, groups="ward", strata="arm", threshold=0.3, seed=4
    ),
    "holdout": lambda: holdout(BOTH, DATA, 0.8, seed=2),
    "external": lambda: external(LINE.fit(DATA[:40]), DATA[40:], groups="ward", sampling_weights="wt"),
    "bootstrap": lambda: bootstrap(LINE, DATA, 5, groups="ward", seed=1),
    "sliding": lambda: rolling_origin(LINE, DATA, time="t", initial=40, assess=5, skip=9, gap=2, cumulative=False),
    "growing": lambda: rolling_origin(lm("y ~ lag(y)"), DATA, initial=60, assess=4, skip=3),
    "survival": lambda: holdout(coxph("Surv(years, died) ~ age", horizon=5), PATIENTS, 0.5, seed=1),
    "competing": lambda: holdout(coxph("Surv(years, cause) ~ age", horizon=5, event=1), PATIENTS, 0.5, seed=1),
}
OPTIONS = {"groups": {"interval": "naive"}}

TRUE_OF = {
    "estimated by 3-fold cross-validation.": "k-fold",
    "estimated by 3-fold cross-validation, repeated 2 times.": "groups",
    "one random split: 56 rows for training and 14 rows for testing.": "holdout",
    "Development used 56 rows. Validation used 14 rows.": "holdout",
    "Development used 40 rows. Validation used 30 rows.": "external",
    "the model as it was fitted, with no refitting.": "external",
    "the bootstrap, with 5 resamples; each was scored on the rows that it left out": "bootstrap",
    "The first fit used the first 40 times, and each fit was tested on the next 5 times, after a gap of 2": "sliding",
    "The first fit used the first 60 rows, and each fit was tested on the next 4 rows.": "growing",
    "The origin moved by 10 times, and the training set kept its length.": "sliding",
    "The origin moved by 4 rows, and the training set kept all earlier rows.": "growing",
    "The predictors of the test rows were taken as known at the origin": "sliding",
    "a lag of the response was the model's own forecast.": "growing",
    "The models were validated on the same rows and splits.": "k-fold",
    "The models were validated on the same rows.": "holdout",
    "The split was stratified by “arm”.": "groups",
    "Groups, defined by “ward”, were never divided between training and testing.": "groups",
    "Whole groups, defined by “ward”, were drawn.": "bootstrap",
    "Standard errors allowed for clustering by “ward”.": "external",
    "by “t”, and every test row was later than the rows that trained for it.": "sliding",
    "The metrics and curves were weighted by sampling weights.": "external",
    "The random seed was 4.": "k-fold groups",
    "The event was answer = “Yes” (against “no”), and a predicted probability of 0.3 or more was classed": "groups",
    "Each estimate pools all the held-out predictions.": "k-fold sliding growing",
    "Each estimate pools the held-out predictions of a repeat, and then averages the repeats.": "groups",
    "For AUC, only pairs of rows that one fit scored were compared.": "groups",
    "the apparent value less its optimism: the mean amount by which a resample's fit did better": "bootstrap",
    "the variance of the held-out errors plus the covariance between folds.": "k-fold",
    "They are for the model fitted to all the rows": "k-fold",
    "the equal-weighted cosine variance": "sliding growing",
    "DeLong's method for AUC;": "groups",
    "They treat the errors of different groups as independent, and so ignore how the fit varies": "groups",
    "They are for the model as it was fitted, and treat different groups as independent.": "external",
    "They are for the model as it was fitted, and treat different cases as independent.": "holdout survival competing",
    "The calibration slope came from a Cox regression censored at the horizon.": "survival",
    "The calibration slope came from a regression of pseudo-values at the horizon.": "competing",
    "the cumulative incidence of event 1 by time 5, with event 2 competing.": "competing",
    "Observed risks were Aalen–Johansen estimates": "competing",
    "predicted the mean response in the training rows.": "k-fold holdout external bootstrap",
    "predicted the event rate in the training rows.": "groups",
    "predicted the observed risk in the training rows.": "survival competing",
    "predicted the last value seen at the origin": "sliding growing",
}
"""Statements, each with all the studies that it is true of."""


@pytest.mark.parametrize("study", STUDIES)
def test_a_report_makes_the_statements_that_are_true_of_its_study_and_no_others(study, read):
    text, _ = read(STUDIES[study](), **OPTIONS.get(study, {}))
    made = {statement for statement in TRUE_OF if statement in text}
    assert made == {statement for statement, studies in TRUE_OF.items() if study in studies.split()}


def test_each_statement_is_of_studies_that_are_tried():
    assert {study for studies in TRUE_OF.values() for study in studies.split()} == set(STUDIES)
