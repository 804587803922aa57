"""The two stopping rules, and the doubts that hold them back."""
