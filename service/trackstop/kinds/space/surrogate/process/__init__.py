"""The Gaussian process: its data, its posterior, its kernels and its paths."""
