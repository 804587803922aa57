"""Taking out of the rewards what a number known before the assignment predicts."""
