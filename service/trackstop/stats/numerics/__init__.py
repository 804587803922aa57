"""Array helpers, root finding and certified minima. Nothing here knows of experiments."""
