"""The search for the best move of a game tree."""
