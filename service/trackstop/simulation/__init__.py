"""What every kind's simulator shares: supposed worlds, traffic and results."""
