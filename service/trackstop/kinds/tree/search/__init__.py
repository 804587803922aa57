"""The look and the sampling for a game tree. docs/proofs/tree-search.md has the proof."""
