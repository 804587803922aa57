"""A typed client for a trackstop server. It needs none of the server's libraries."""

from trackstop.client.answers import (
    Allocation,
    ArmStatus,
    Assignment,
    Decision,
    Fix,
    Imported,
    MoveStatus,
    Notice,
    Observed,
    ObservedBatch,
    Status,
)
from trackstop.client.asynchronous import AsyncClient, AsyncExperiment
from trackstop.client.client import Client
from trackstop.client.errors import ApiError, ClientError, UnreachableError
from trackstop.client.experiment import Experiment
from trackstop.client.results import Results

__all__ = [
    "Allocation",
    "ApiError",
    "ArmStatus",
    "Assignment",
    "AsyncClient",
    "AsyncExperiment",
    "Client",
    "ClientError",
    "Decision",
    "Experiment",
    "Fix",
    "Imported",
    "MoveStatus",
    "Notice",
    "Observed",
    "ObservedBatch",
    "Results",
    "Status",
    "UnreachableError",
]
