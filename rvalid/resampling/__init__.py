"""A model, data and splits to a record of held-out predictions, and that to a `Validation`."""
