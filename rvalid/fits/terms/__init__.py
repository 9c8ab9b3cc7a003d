"""The terms of a fit: tests of them, and how far they overlap."""
