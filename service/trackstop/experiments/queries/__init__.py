"""Reads. They run in threads beside the writer, never change anything and never enrol."""
