"""Spaces: a Gaussian process stands in for the function whose best point is sought."""
