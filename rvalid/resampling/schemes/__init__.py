"""The schemes of validation, a file for each."""
