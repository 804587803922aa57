"""Importing files and exporting the audit trail."""
