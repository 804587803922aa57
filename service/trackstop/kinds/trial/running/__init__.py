"""Treating patients in cohorts, under a dose rule."""
