"""Plans and simulations for callers of the service."""
