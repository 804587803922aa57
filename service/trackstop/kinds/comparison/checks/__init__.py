"""Tests of what a decision assumes. Each file holds one, with its warning."""
