"""What the data show: the look, intervals and diagnostics."""
