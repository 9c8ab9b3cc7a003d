"""The verbs on predictions: summary, compare, roc and the like."""
