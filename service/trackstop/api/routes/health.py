"""Probes and metrics."""

import asyncio

from fastapi import Response
from prometheus_client import CONTENT_TYPE_LATEST

from trackstop.api.call import ThisCall, plain
from trackstop.api.monitoring import metrics
from trackstop.api.route import needs, public, router
from trackstop.experiments.schemas.requests import example
from trackstop.stats.reply import ReplyBody

routes = router("Operations")


class Health(ReplyBody):
    model_config = example({"status": "ok"})

    status: str = "ok"


@routes.get("/healthz", response_model=Health, openapi_extra=public())
async def check_health(call: ThisCall) -> Response:
    """The process is alive. It says nothing of the database."""
    return plain(Health())


@routes.get("/readyz", response_model=Health, openapi_extra=public())
async def check_readiness(call: ThisCall) -> Response:
    """The database answers, has this server's schema and takes writes; otherwise 503."""
    await call.service.check_ready()
    return plain(Health())


@routes.get(
    "/metrics",
    response_class=Response,
    responses={200: {"content": {"text/plain": {"schema": {"type": "string"}}}}},
    openapi_extra=needs("read"),
)
async def read_metrics(call: ThisCall) -> Response:
    """Prometheus metrics, summed over this server's workers."""
    return Response(await asyncio.to_thread(metrics.exposition), media_type=CONTENT_TYPE_LATEST)
