"""The elastic net: its solver, its path of penalties, and the choice among them."""
