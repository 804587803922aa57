"""Stops an import whose plain reading is probably wrong, and names the option to pass."""
