"""Claims about two arms, and the sampling proportions that settle them soonest."""
