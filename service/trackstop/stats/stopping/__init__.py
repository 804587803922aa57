"""Stopping rules: how evidence is weighed. `design/parts.py` lists them."""
