NOT_VERBS = "equation write_model read_model"
"""They have a contract test of their own, test_publishing.py."""
