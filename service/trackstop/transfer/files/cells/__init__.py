"""What one cell means: a number, a name or an arm."""
