"""How strongly the table supports a claim, and the intervals that follow."""
