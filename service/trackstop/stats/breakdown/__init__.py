"""Results beyond the decision: ratios of two totals, and effects within segments.

All of it is asymptotic, and compares two arms only on units that arrived in the same round.
"""
