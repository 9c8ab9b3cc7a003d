"""Arithmetic on censored times, which the survival response, its metrics and the Cox model share."""
