"""Simulating the search of a space."""
