"""Checking the stored totals against the records."""
