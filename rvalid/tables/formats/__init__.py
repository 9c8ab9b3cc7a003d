"""A table's layout, written in each file format."""
