"""Validate statistical models from R formulas, with R's numbers."""

from rvalid import habits
from rvalid.assess.broom import augment, coef, confint, glance, tidy
from rvalid.assess.calibrating import calibration
from rvalid.assess.casewise import predictions, residuals
from rvalid.assess.comparisons import compare
from rvalid.assess.corrections import optimism
from rvalid.assess.criteria import AIC, BIC
from rvalid.assess.curves import best_threshold, confusion, pr_curve, roc
from rvalid.assess.decisions import decision_curve
from rvalid.assess.learning import learning_curve
from rvalid.assess.meta_analysis import heterogeneity
from rvalid.assess.permuting import importance
from rvalid.assess.predicting import fitted, predict
from rvalid.assess.random_effects import ranef
from rvalid.assess.steadiness import stability
from rvalid.assess.summaries import auc, summary
from rvalid.assess.terms.by_covariance import vif
from rvalid.assess.terms.testing import anova, drop1
from rvalid.datasets import dataset
from rvalid.errors import RvalidError, RvalidWarning
from rvalid.families import Gamma, binomial, gaussian, inverse_gaussian, poisson, quasibinomial, quasipoisson
from rvalid.formula.matrices import model_matrix
from rvalid.models.categorical.regressions import multinom, polr
from rvalid.models.cox.regression import coxph
from rvalid.models.forests import random_forest
from rvalid.models.learners.model import learner
from rvalid.models.linear.negative_binomial import glm_nb
from rvalid.models.linear.regression import glm, lm
from rvalid.models.mixed.functions import glmer, lmer
from rvalid.models.penalised.elastic_net import glmnet
from rvalid.models.publications import published
from rvalid.models.updating import update
from rvalid.plots.calibration_curves import plot_calibration
from rvalid.plots.candidates import plot_tuning
from rvalid.plots.confusion_table import plot_confusion
from rvalid.plots.decisions import plot_decision_curve
from rvalid.plots.diagnostics import plot_diagnostics
from rvalid.plots.fits import plot_fit
from rvalid.plots.folds import plot_folds, plot_oob
from rvalid.plots.forecasts import plot_forecasts
from rvalid.plots.instability import plot_stability
from rvalid.plots.intervals import plot_comparison, plot_subgroups
from rvalid.plots.ranking import plot_pr, plot_roc
from rvalid.plots.reliance import plot_importance, plot_learning_curve
from rvalid.plots.residual_trends import plot_residuals
from rvalid.plots.splits import plot_splits
from rvalid.procedures.chosen import inclusion, tuning
from rvalid.procedures.imputation.filling import impute
from rvalid.procedures.recalibration import recalibrate
from rvalid.procedures.scales.back_transform import original_scale
from rvalid.procedures.stepwise.selection import step
from rvalid.procedures.tuner import tune
from rvalid.reporting.reports import report
from rvalid.resampling.bagging import bootstrap, oob
from rvalid.resampling.crossvalidation import cv, loocv
from rvalid.resampling.final import final_fit
from rvalid.resampling.holdouts import holdout, initial_split
from rvalid.resampling.new_cohorts import external
from rvalid.resampling.rolling import rolling_origin
from rvalid.resampling.validation import Validation
from rvalid.tables.table import kable

__version__ = "0.2.0"

__all__ = [
    "AIC",
    "BIC",
    "Gamma",
    "RvalidError",
    "RvalidWarning",
    "Validation",
    "anova",
    "auc",
    "augment",
    "best_threshold",
    "binomial",
    "bootstrap",
    "calibration",
    "coef",
    "compare",
    "confint",
    "confusion",
    "coxph",
    "cv",
    "dataset",
    "decision_curve",
    "drop1",
    "external",
    "final_fit",
    "fitted",
    "gaussian",
    "glance",
    "glm",
    "glm_nb",
    "glmer",
    "glmnet",
    "heterogeneity",
    "holdout",
    "importance",
    "impute",
    "inclusion",
    "initial_split",
    "inverse_gaussian",
    "kable",
    "learner",
    "learning_curve",
    "lm",
    "lmer",
    "loocv",
    "model_matrix",
    "multinom",
    "oob",
    "optimism",
    "original_scale",
    "plot_calibration",
    "plot_comparison",
    "plot_confusion",
    "plot_decision_curve",
    "plot_diagnostics",
    "plot_fit",
    "plot_folds",
    "plot_forecasts",
    "plot_importance",
    "plot_learning_curve",
    "plot_oob",
    "plot_pr",
    "plot_residuals",
    "plot_roc",
    "plot_splits",
    "plot_stability",
    "plot_subgroups",
    "plot_tuning",
    "poisson",
    "polr",
    "pr_curve",
    "predict",
    "predictions",
    "published",
    "quasibinomial",
    "quasipoisson",
    "random_forest",
    "ranef",
    "recalibrate",
    "report",
    "residuals",
    "roc",
    "rolling_origin",
    "stability",
    "step",
    "summary",
    "tidy",
    "tune",
    "tuning",
    "update",
    "vif",
]

habits.advise_on_arguments(globals())
