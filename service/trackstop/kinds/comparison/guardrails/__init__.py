"""Metrics that can veto an arm, whatever its reward."""
