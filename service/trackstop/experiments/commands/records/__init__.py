"""The commands that record outcomes."""
