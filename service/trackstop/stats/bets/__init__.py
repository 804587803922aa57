"""The prior over bets, and how bets are laid out along a claim."""
