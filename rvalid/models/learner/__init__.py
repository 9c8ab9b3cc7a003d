"""Any scikit-learn estimator behind a formula, behaving as it does in scikit-learn."""
