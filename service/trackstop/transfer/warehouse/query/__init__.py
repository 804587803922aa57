"""The one query that counts an experiment, and each engine's way of writing it."""
