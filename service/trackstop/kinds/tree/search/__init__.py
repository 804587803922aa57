"""The look and the sampling for a game tree. docs/reference/trees.md has the proof."""
