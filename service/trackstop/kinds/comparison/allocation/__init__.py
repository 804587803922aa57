"""Where the next observations go."""
