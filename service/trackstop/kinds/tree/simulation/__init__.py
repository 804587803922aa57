"""Plans and simulated runs for a game tree."""
