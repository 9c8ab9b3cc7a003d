"""The example tables, installed as rvalid.data."""
