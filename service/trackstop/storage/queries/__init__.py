"""Reads. None of them grows with an experiment's history, except `stream`."""

from trackstop.storage.queries.experiments import ExperimentReads, Head, Listed, starts_with
from trackstop.storage.queries.subjects import SubjectReads
from trackstop.storage.queries.tables import AnyRow, Keys

__all__ = ["AnyRow", "Head", "Keys", "Listed", "Queries", "starts_with"]


class Queries(ExperimentReads, SubjectReads):
    """Every read that one connection can make. A `Transaction` adds the writes."""
