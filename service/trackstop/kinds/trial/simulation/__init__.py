"""Planning and simulating dose trials."""
