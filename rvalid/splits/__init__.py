"""Which rows train and which are tested in each fold. A seed picks the same rows in every release."""
