"""The look and the sampling for a game tree. docs/trees.md has the proof."""
