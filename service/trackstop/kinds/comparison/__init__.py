"""Comparisons of a fixed list of arms, by Track-and-Stop and its relatives."""
