"""Archiving a stopped experiment: its table, decision and timeline stay, and its units go.

A look needs only the table, so the kinds know nothing of this. The writer closes no window of an
archived experiment, looks up none of its units, and lets through only the commands that leave its
table alone. The units' rows are then removed a step at a time, as a deletion's are.
"""
