"""The sheet for a dose-escalation meeting."""
