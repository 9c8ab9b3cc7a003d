"""R's values, and how the columns of a frame become them."""
