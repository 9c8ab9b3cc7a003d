"""The protocol that every model follows, and the code that models share."""
