"""Sampling rules: where the next units go. `design/parts.py` lists them."""
