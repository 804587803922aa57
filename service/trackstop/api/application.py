"""Puts the HTTP application together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException
from starlette.routing import Match

from trackstop.api.access.cors import Cors
from trackstop.api.access.keys import KeyCheck, Keys
from trackstop.api.access.origins import Origins
from trackstop.api.access.prefix import Prefix
from trackstop.api.access.rate import RateLimit
from trackstop.api.call import Context
from trackstop.api.limits.body import Bodies
from trackstop.api.monitoring.observer import Observer
from trackstop.api.problems import as_problem
from trackstop.api.reference import openapi
from trackstop.api.route import Route, RouteError
from trackstop.api.routes import (
    events,
    experiments,
    features,
    files,
    health,
    ofrep,
    overview,
    pages,
    phases,
    planning,
    records,
    report,
    teams,
    traffic,
    warehouse,
)
from trackstop.api.webhooks.addresses import Destinations
from trackstop.api.webhooks.dispatcher import Dispatcher
from trackstop.experiments.queries.flags import Flags
from trackstop.experiments.runtime.service import Service
from trackstop.experiments.schemas.clock import Clock, system_clock
from trackstop.kinds.comparison.results import routes as results
from trackstop.kinds.space import routes as spaces
from trackstop.kinds.trial import routes as trials
from trackstop.settings import Settings
from trackstop.storage.database import Database
from trackstop.storage.schema import latest_version
from trackstop.teams.erasure import Erasures
from trackstop.teams.keys import StoredKeys
from trackstop.traffic.events.storing import ForgetMessages
from trackstop.traffic.flags.documents import Documents
from trackstop.transfer.room import Room

# Routes are tried in order, so the busiest come first.
MODULES = (
    features,
    traffic,
    events,
    experiments,
    overview,
    records,
    results,
    phases,
    report,
    spaces,
    trials,
    files,
    warehouse,
    planning,
    ofrep,
    teams,
    health,
    pages,
)
DESCRIPTION = (
    "Adaptive experiments: create one, ask which arm to sample, post the reward, and read whether "
    "to stop and what to choose."
)


def create_app(settings: Settings, clock: Clock = system_clock) -> FastAPI:
    """The application, on a database that has been migrated."""
    database = Database(settings.database, version=latest_version(), keeps_reserve=True)
    service = Service(database, clock, settings.queue_size)
    keys = KeyCheck(Keys(settings.api_keys), StoredKeys(service.database))
    destinations = Destinations(settings.webhook_hosts)
    documents = Documents(database)
    dispatcher = Dispatcher(service, destinations)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        _check_routes(app)
        keys.start()
        await service.start()
        service.keep_doing(ForgetMessages(settings.event_days), "old events cannot be removed")
        dispatcher.start()
        yield
        await dispatcher.close()
        await keys.stored.close()
        await documents.close()
        await service.close()

    app = FastAPI(
        title="trackstop",
        version=version("trackstop"),
        description=DESCRIPTION,
        servers=[{"url": settings.root_path}] if settings.root_path else None,
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False},
        exception_handlers={HTTPException: _unrouted},
    )
    app.state.context = Context(
        service,
        Room(),
        Erasures(service),
        Flags(ofrep.flag_text),
        documents,
        Bodies(),
        keys,
        destinations,
        Origins(settings),
        RateLimit(settings.site_rate),
        settings.root_path,
    )
    # `include_router` would put another layer of matching before every request.
    for module in MODULES:
        app.router.routes.extend(module.routes.routes)
    app.openapi = cache(lambda: openapi.document(app))  # type: ignore[method-assign]
    app.add_middleware(Cors, origins=settings.cors_origins, routes=app.routes, keys=keys)
    app.add_middleware(Prefix, root_path=settings.root_path)
    app.add_middleware(Observer, service=service)
    return app


def _check_routes(app: FastAPI) -> None:
    """Refuse to start with a route that would skip the key check, or a check that never runs."""
    if app.router.dependencies:
        raise RouteError("the application's dependencies would reach no route: give them to one")
    for route in app.routes:
        path = getattr(route, "path", "an included router")
        if not isinstance(route, Route) and path != app.openapi_url:
            raise RouteError(f"{path} checks no key: declare it on a router() in MODULES")


async def _unrouted(request: Request, error: Exception) -> Response:
    problem = as_problem(error)
    if problem.status == 405:
        routes = [route for route in request.app.routes if isinstance(route, Route)]
        near = [route for route in routes if route.matches(request.scope)[0] != Match.NONE]
        if methods := {method for route in near for method in route.methods or ()}:
            problem.headers["Allow"] = ", ".join(sorted(methods))
    return problem.response()
