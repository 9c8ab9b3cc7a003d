"""A model, described in words."""

from rvalid.metrics.catalogue import PRIMARY
from rvalid.models.estimators import Learner
from rvalid.models.forests import Forest
from rvalid.models.linear.regression import Regression
from rvalid.models.model import FormulaModel, Model
from rvalid.procedures.tuner import Tuner
from rvalid.reporting.prose import in_sentence
from rvalid.resampling.record import Record, Run
from rvalid.text import Numerals, named, series_of

_FAMILIES = {
    "gaussian": "Gaussian",
    "poisson": "Poisson",
    "Gamma": "gamma",
    "inverse_gaussian": "inverse Gaussian",
    "quasibinomial": "quasi-binomial",
    "quasipoisson": "quasi-Poisson",
}
_MOST_CANDIDATES = 6


def describe_model(run: Run, record: Record, numerals: Numerals) -> str:
    """The sentences about one model."""
    model, several = run.job.model, len(record.runs) > 1
    has_name = not isinstance(run.label, str) or run.label != model.label
    unnamed = "The model" if not several else "One model" if run is record.runs[0] else "Another"
    subject = f"Model {named(run.label)}" if has_name else unnamed
    if isinstance(model, Tuner):
        return f"{subject} {_tuning(model, run, record, numerals)}"
    return f"{subject} was {_fixed(model, run, numerals)}."


def _fixed(model: Model, run: Run, numerals: Numerals) -> str:
    """A noun phrase that ends with the formula and its settings."""
    assert isinstance(model, FormulaModel)
    details = [f"the formula {model.formula}"]
    details += [f"{name} = {value}" for name, value in model.env.items() if isinstance(value, int | float | str)]
    if model.weights is not None:
        details.append(f"prior weights {named(model.weights)}" if isinstance(model.weights, str) else "prior weights")
    if getattr(model, "seed", None) is not None:
        details.append(f"its own seed of {model.seed}")  # type: ignore[attr-defined]
    return f"{_kind(model, run, numerals)} with {series_of(details)}"


def _kind(model: Model, run: Run, numerals: Numerals) -> str:
    if isinstance(model, Forest):
        binary = run.outcome.kind == "binary"
        usual = "the square root of the number of predictors" if binary else "a third of the predictors"
        return (
            f"a random forest ({numerals.count(model.ntree, 'classification tree' if binary else 'regression tree')}; "
            f"mtry, {model.mtry or usual}; node size, {model.nodesize or (1 if binary else 5)})"
        )
    if isinstance(model, Learner):
        return f"the estimator {' '.join(repr(model.estimator).split())}"
    assert isinstance(model, Regression)
    if model.family is None:
        return "a linear regression, fitted by least squares,"
    family = _FAMILIES.get(model.family.name, model.family.name)
    return f"a generalised linear model ({family} family, {model.family.link} link)"


def _tuning(tuner: Tuner, run: Run, record: Record, numerals: Numerals) -> str:
    metric = tuner.metric.name if tuner.metric else "auc" if tuner.gives_scores else PRIMARY[run.outcome.kind]
    folds = "leave-one-out" if isinstance(tuner.k, str) else f"{int(tuner.k)}-fold"
    inner = [f"repeated {tuner.reps} times"] * (tuner.reps > 1)
    for role, words in (("strata", "stratified"), ("groups", "with groups kept whole"), ("time", "in order of time")):
        own = tuner.structure[role]
        inherited = own is None and role != "strata" and role in record.scheme.respected
        inner += [words] * (inherited or (own is not None and own is not False))
    inner += [f"with its own seed of {tuner.seed}"] * (tuner.seed is not None)
    rule = (
        f"The first candidate whose {in_sentence(metric)} was within one standard error of the best"
        if tuner.rule == "1se"
        else f"The candidate with the best {in_sentence(metric)}"
    )
    return (
        f"was chosen from {numerals.count(len(tuner.candidates), 'candidate')} by {folds} cross-validation"
        f"{f' ({series_of(inner)})' * bool(inner)} within {'the' if run.scheme == 'holdout' else 'each'} training set, "
        f"so that the test rows played no part in the choice. {_candidates(tuner, run, numerals)} {rule} was refitted "
        "to the whole training set."
    )


def _candidates(tuner: Tuner, run: Run, numerals: Numerals) -> str:
    if tuner.settings[0]:
        values = {name: dict.fromkeys(str(each.get(name)) for each in tuner.settings) for name in tuner.settings[0]}
        varied = series_of(f"{name} ({series_of(found)})" for name, found in values.items())
        return f"The grid varied {varied}, starting from {_fixed(tuner.parts()[0], run, numerals)}."
    listed = [
        f"{named(name)}, {_fixed(model, run, numerals)}" if name != model.label else _fixed(model, run, numerals)
        for name, model in tuner.candidates.items()
    ]
    if len(listed) > _MOST_CANDIDATES:
        return f"They ran from {listed[0]}, to {listed[-1]}."
    return f"They were: {'; '.join(listed)}."
