"""Several rows of one unit: finding them, and making one outcome of them."""
