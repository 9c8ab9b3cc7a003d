"""Validate statistical models from R formulas, with R's numbers."""

import inspect

from rvalid import habits
from rvalid.assess.best_threshold import best_threshold
from rvalid.assess.calibration import calibration
from rvalid.assess.compare import compare
from rvalid.assess.curves import confusion, pr_curve, roc
from rvalid.assess.decision_curve import decision_curve
from rvalid.assess.heterogeneity import heterogeneity
from rvalid.assess.importance import importance
from rvalid.assess.learning_curve import learning_curve
from rvalid.assess.optimism import optimism
from rvalid.assess.predictions import predictions, residuals
from rvalid.assess.stability import stability
from rvalid.assess.summary import auc, summary
from rvalid.datasets import dataset
from rvalid.errors import RvalidError, RvalidWarning
from rvalid.families import Gamma, binomial, gaussian, inverse_gaussian, poisson, quasibinomial, quasipoisson
from rvalid.fits.aic import AIC, BIC
from rvalid.fits.predict import fitted, predict
from rvalid.fits.ranef import ranef
from rvalid.fits.terms.anova import anova, drop1
from rvalid.fits.terms.by_covariance import vif
from rvalid.fits.tidy import augment, coef, confint, glance, tidy
from rvalid.fits.vcov import vcov
from rvalid.formula.matrices import model_matrix
from rvalid.models.categorical.regressions import multinom, polr
from rvalid.models.cox.regression import coxph
from rvalid.models.forest.random_forest import random_forest
from rvalid.models.gam.model import gam
from rvalid.models.glmnet.elastic_net import glmnet
from rvalid.models.learner.model import learner
from rvalid.models.linear.negative_binomial import glm_nb
from rvalid.models.linear.regression import glm, lm
from rvalid.models.mixed.functions import glmer, lmer
from rvalid.models.published.published import published
from rvalid.models.regsubsets.model import regsubsets
from rvalid.models.update import update
from rvalid.plots.calibration import plot_calibration
from rvalid.plots.comparison import plot_comparison, plot_subgroups
from rvalid.plots.confusion import plot_confusion
from rvalid.plots.decision_curve import plot_decision_curve
from rvalid.plots.diagnostics import plot_diagnostics
from rvalid.plots.effects import plot_effects
from rvalid.plots.fits import plot_fit
from rvalid.plots.folds import plot_folds, plot_oob
from rvalid.plots.forecasts import plot_forecasts
from rvalid.plots.importance import plot_importance, plot_learning_curve
from rvalid.plots.path import plot_path
from rvalid.plots.residuals import plot_residuals
from rvalid.plots.roc import plot_pr, plot_roc
from rvalid.plots.splits import plot_splits
from rvalid.plots.stability import plot_stability
from rvalid.plots.tuning import plot_tuning
from rvalid.procedures.chosen import inclusion, tuning
from rvalid.procedures.imputation.impute import impute
from rvalid.procedures.original_scale import original_scale
from rvalid.procedures.recalibrate import recalibrate
from rvalid.procedures.stepwise.step import step
from rvalid.procedures.tune import tune
from rvalid.publishing.equation import equation
from rvalid.publishing.read_model import read_model
from rvalid.publishing.write_model import write_model
from rvalid.reporting.report import report
from rvalid.resampling.final_fit import final_fit
from rvalid.resampling.schemes.bootstrap import bootstrap, oob
from rvalid.resampling.schemes.cv import cv, loocv
from rvalid.resampling.schemes.external import external
from rvalid.resampling.schemes.holdout import holdout, initial_split
from rvalid.resampling.schemes.rolling_origin import rolling_origin
from rvalid.results.validation import Validation
from rvalid.splits.spatial import spatial_folds
from rvalid.tables.result_frame import returning_results
from rvalid.tables.table import kable

__version__ = "0.3.0"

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
    "equation",
    "external",
    "final_fit",
    "fitted",
    "gam",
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
    "plot_effects",
    "plot_fit",
    "plot_folds",
    "plot_forecasts",
    "plot_importance",
    "plot_learning_curve",
    "plot_oob",
    "plot_path",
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
    "read_model",
    "recalibrate",
    "regsubsets",
    "report",
    "residuals",
    "roc",
    "rolling_origin",
    "spatial_folds",
    "stability",
    "step",
    "summary",
    "tidy",
    "tune",
    "tuning",
    "update",
    "vcov",
    "vif",
    "write_model",
]

for _name in set(__all__) - {"dataset", "model_matrix"}:  # Those two return the user's data.
    if inspect.isfunction(globals()[_name]):
        globals()[_name] = returning_results(globals()[_name])
habits.advise_on_arguments(globals())
