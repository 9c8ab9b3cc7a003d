"""Standard errors, confidence intervals and tests for the metrics."""
