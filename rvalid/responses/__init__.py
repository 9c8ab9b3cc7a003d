"""The kinds of response, a file for each, and the predictions that are made of them."""
