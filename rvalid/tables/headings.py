"""Readable names for rvalid's metrics, columns and interval methods."""

from rvalid.metrics import catalogue

METRICS = {name: metric.label for name, metric in catalogue.METRICS.items()}

# Columns that are on a continuous scale even when every value happens to be whole.
STATISTICS = METRICS | {
    "estimate": "Estimate",
    "std_error": "SE",
    "conf_low": "Lower CI",
    "conf_high": "Upper CI",
    "fold_mean": "Fold mean",
    "fold_sd": "Fold SD",
    "apparent": "Apparent",
    "yardstick": "Yardstick",
    "adjusted": "Adjusted",
    "difference": "Difference",
    "statistic": "Statistic",
    "p_value": "p-value",
    "optimism": "Optimism",
    "corrected": "Corrected",
    "oob": "Out-of-bag",
    "boot632": ".632",
    "boot632plus": ".632+",
    "adj_r_squared": "Adjusted R²",
    "sigma": "Residual SD",
    "log_lik": "Log-likelihood",
    "aic": "AIC",
    "bic": "BIC",
    "null_deviance": "Null deviance",
    "threshold": "Threshold",
    "fpr": "False positive rate",
    "net_benefit": "Net benefit",
    "treat_all": "Treat all",
    "cv_sensitivity": "Cross-validated sensitivity",
    "cv_specificity": "Cross-validated specificity",
    "pooled_difference": "Pooled difference",
    "pred_low": "Lower prediction limit",
    "pred_high": "Upper prediction limit",
    "tau2": "τ²",
    "i2": "I²",
    "low": "Lower limit",
    "high": "Upper limit",
    "mean_change": "Mean absolute change",
    "share": "Share of fits",
    "importance": "Importance",
    "theta": "θ",
    "ref_df": "Ref. df",
    "deviance_explained": "Deviance explained",
    "dispersion": "Dispersion",
    "cp": "Cp",
    "vif": "VIF",
    "fit": "Fit",
    "se_fit": "SE of fit",
    "rss": "Residual sum of squares",
    "sum_sq": "Sum of squares",
    "mean_sq": "Mean square",
    "residual_deviance": "Residual deviance",
    "r_squared_max": "Largest possible R²",
    "std_error_concordance": "SE of concordance",
    "statistic_log": "Likelihood ratio test",
    "statistic_sc": "Score test",
    "statistic_wald": "Wald test",
}

COLUMNS = STATISTICS | {
    "model": "Model",
    "rep": "Repeat",
    "fold": "Fold",
    "row": "Row",
    "n": "n",
    "n_train": "Training n",
    "n_test": "Test n",
    "size": "Size",
    "nobs": "n",
    "metric": "Metric",
    "term": "Term",
    "interval": "CI method",
    "method": "Method",
    "reference": "Reference",
    "actual": "Actual",
    "predicted": "Predicted",
    "residual": "Residual",
    "weight": "Weight",
    "outcome": "Outcome",
    "group": "Group",
    "resamples": "Resamples",
    "failed": "Failed",
    "bin": "Bin",
    "candidate": "Candidate",
    "chosen": "Chosen",
    "df": "df",
    "df_null": "Null df",
    "df_residual": "Residual df",
    "reml_criterion": "REML criterion",
    "level": "Level",
    "subgroup": "Subgroup",
    "subgroups": "Subgroups",
    "event": "Event",
    "events": "Events",
    "class": "Class",
    "time": "Time",
    "horizon": "Horizon",
    "family": "Family",
    "sampling_weight": "Sampling weight",
    "penalty": "Penalty",
    "nonzero": "Non-zero coefficients",
    "variable": "Variable",
    "parameters": "Parameters",
    "bias": "Bias",
    "y_level": "Class",
    "coef_type": "Kind",
    "nevent": "Events",
    "edf": "Parameters",
    "p_value_log": "Likelihood ratio p-value",
    "p_value_sc": "Score p-value",
    "p_value_wald": "Wald p-value",
}

# These have no units, so a tiny value is rounding error. A tiny MSE or coefficient may be all there is.
UNITLESS = {
    "r_squared",
    "adj_r_squared",
    "nagelkerke_r2",
    "scaled_brier",
    "kappa",
    "weighted_kappa",
    "mcc",
    "dxy",
    "calibration_intercept",
    "net_benefit",
    "treat_all",
    "i2",
}

_METHODS = {
    "normal": "Normal",
    "wilson": "Wilson",
    "delong": "DeLong",
    "delta": "Delta",
    "nested": "Nested CV",
    "full": "Full",
    "serial": "Serial",
    "optimism": "Optimism",
    "out of bag": "Out of bag",
    "bootstrap": "Bootstrap",
    "corrected t": "Corrected t",
    "paired t": "Paired t",
    "none": "",
}


def heading(name: str) -> str:
    """The readable name of a column or metric. A name that is not rvalid's comes back as typed."""
    if name.startswith("prob_"):
        return f"P({name.removeprefix('prob_')})"
    return COLUMNS.get(name, name)


def term_name(name: str) -> str:
    """'sd__(Intercept)' as 'SD: (Intercept)', and any other term as it is."""
    for prefix, words in (("sd__", "SD"), ("cor__", "Correlation")):
        if name.startswith(prefix):
            return f"{words}: {name.removeprefix(prefix)}"
    return name


def metric_name(name: str) -> str:
    """The readable name of a metric. A user's own metric keeps its name, even one such as 'sigma'."""
    return METRICS.get(name, name)


def method_name(name: str) -> str:
    """'delong, clustered' as 'DeLong, clustered', and 'none' as nothing."""
    method, comma, rest = name.partition(",")
    readable = _METHODS.get(method, method)
    return readable + comma + rest if readable else ""
