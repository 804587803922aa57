"""Dose escalation in cohorts: what its rules share, and where a trial stands under any of them."""
