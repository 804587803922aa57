"""The two confident stops, and the doubts that hold them back."""
