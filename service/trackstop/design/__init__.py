"""A design as a whole: its fields, their defaults, and what is refused."""
