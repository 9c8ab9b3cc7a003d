"""What each verb and plot must work on. Everything that is not listed here it must refuse."""

import rvalid
from tests.contract import BOOTSTRAP, CLASSES, FIT, NUMBER, RESULT, SCORES, SURVIVAL, TWO_CLASSES, Works
from tests.contract.runs import FILES

WORKS = [
    # Of predictions, whatever made them.
    Works("summary predictions heterogeneity plot_comparison plot_subgroups"),
    Works("confusion plot_confusion", responses=(TWO_CLASSES, SCORES, CLASSES)),
    Works("roc auc pr_curve best_threshold plot_roc plot_pr", responses=(TWO_CLASSES, SCORES, CLASSES, SURVIVAL)),
    Works("calibration plot_calibration", responses=(NUMBER, TWO_CLASSES, CLASSES, SURVIVAL)),
    Works("decision_curve plot_decision_curve", responses=(TWO_CLASSES, CLASSES, SURVIVAL)),
    Works("residuals plot_residuals plot_fit", responses=(NUMBER, TWO_CLASSES, SCORES)),
    # Of a validation.
    Works("final_fit importance plot_importance plot_folds plot_splits", (RESULT,)),
    Works("plot_forecasts", (RESULT,), (NUMBER, TWO_CLASSES)),
    Works("optimism stability plot_stability", (BOOTSTRAP,)),
    Works("tidy confint", (BOOTSTRAP,), needed="coefficients"),
    # Of what a model learned, in a fit or in each fold.
    Works("coef", needed="coefficients"),
    Works("tuning plot_tuning", needed="tuning"),
    Works("inclusion", needed="selection"),
    # Of a fit.
    Works("predict fitted", (FIT,)),
    Works("tidy", (FIT,), needed="coefficients"),
    Works("glance confint", (FIT,), needed="inference"),
    Works("AIC BIC glance", (FIT,), needed="likelihood"),
    Works("anova drop1", (FIT,), needed="term tests"),
    Works("vif", (FIT,), needed="vif"),
    Works("augment", (FIT,), needed="row statistics"),
    Works("residuals plot_residuals", (FIT,), (SURVIVAL,), needed="row statistics"),
    Works("plot_diagnostics", (FIT,), needed="diagnostic plots"),
    Works("ranef", (FIT,), needed="random effects"),
    Works("plot_oob plot_folds", (FIT,), needed="trees"),
]
ARGUMENTS = {
    "heterogeneity": {"by": "kind"},
    "plot_subgroups": {"by": "kind"},
    "importance": {"times": 1},
}
NOT_VERBS = {
    "models": "lm glm glm_nb coxph lmer glmer glmnet multinom polr random_forest learner published",
    "wrappers": "recalibrate step original_scale impute tune update",
    "families": "binomial quasibinomial poisson quasipoisson gaussian Gamma inverse_gaussian",
    "schemes": "cv loocv holdout bootstrap oob rolling_origin external initial_split learning_curve",
    "with contract tests of their own": "compare report",
    "of a table or a formula": "kable plot_learning_curve model_matrix",
    "others": "dataset Validation RvalidError RvalidWarning",
}

WORKS += [works for file in FILES for works in getattr(file, "WORKS", [])]
ARGUMENTS |= {verb: given for file in FILES for verb, given in getattr(file, "ARGUMENTS", {}).items()}
OTHER_NAMES = " ".join([*NOT_VERBS.values(), *(getattr(file, "NOT_VERBS", "") for file in FILES)]).split()
VERBS = list(dict.fromkeys(verb for works in WORKS for verb in works.verbs.split()))


def _lines_for(verb, kinds):
    return [works for works in WORKS if verb in works.verbs.split() and kinds & set(works.on)]


def must_work(verb, case, kinds):
    """`kinds` says what it is called on: {FIT}, {RESULT} or {RESULT, BOOTSTRAP}."""
    return any(
        case.response in works.responses and works.needed in {None, *case.has} for works in _lines_for(verb, kinds)
    )


def asks_the_model(verb, kinds):
    """Whether it reaches the model. The other verbs start from what `predictions` gives."""
    return verb in ("predictions", "summary", "plot_fit") or all(works.needed for works in _lines_for(verb, kinds))


def call(verb, x):
    return getattr(rvalid, verb)(x, **ARGUMENTS.get(verb, {}))
