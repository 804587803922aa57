"""The search for the best price or setting in a range."""
