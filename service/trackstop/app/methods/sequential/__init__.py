"""Sampling until the evidence is enough: Track-and-Stop and its relatives."""
