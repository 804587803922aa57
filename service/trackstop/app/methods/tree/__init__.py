"""The search for the best move in a game tree."""
