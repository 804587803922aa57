"""Importing a dose trial's log of patients."""
