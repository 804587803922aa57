"""Dose-escalation trials."""
