"""Counting an experiment in a warehouse, so that only sums come to the service.

`trackstop sync` builds one query (`query/`), runs it, and turns its rows into totals (`results`).
The server puts those in the place of the last ones (`replace`). `totals` is what passes between.
"""
