"""R formulas: text to terms, terms to a design learned on rows, and a design to a matrix."""
