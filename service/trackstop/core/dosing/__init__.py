"""Dose escalation in cohorts. A new dose rule is a file here and a line in the sampling union."""
