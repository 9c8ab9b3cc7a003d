"""The numbers that a report gives, beyond those of the verbs."""
