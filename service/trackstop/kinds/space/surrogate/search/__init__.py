"""Finding the leader, its rivals, and the points to sample next."""
