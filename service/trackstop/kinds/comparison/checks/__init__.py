"""Method 2's guards for live data: a second test, and the diagnostics that pick the label."""
