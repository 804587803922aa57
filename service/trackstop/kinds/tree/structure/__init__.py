"""Game trees: which are accepted, and how values travel up and down them."""
