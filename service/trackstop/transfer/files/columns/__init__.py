"""Which columns to read, and how each writes its numbers."""
