"""Goals: what an experiment should find. `design/parts.py` lists them."""
