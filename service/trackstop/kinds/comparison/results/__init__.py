"""Results by segment, and results to date. They are reported, and never decide anything."""
