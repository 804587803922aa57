"""The client for asyncio. Each call is the blocking client's own, with the same arguments."""

from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import httpx

from trackstop.client import bridge
from trackstop.client.client import Client
from trackstop.client.experiment import Experiment

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def _awaited(
    method: Callable[Concatenate[Any, Arguments], Result],
) -> Callable[Concatenate[Any, Arguments], Coroutine[Any, Any, Result]]:
    @wraps(method)
    async def call(self: Any, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        return await bridge.run(method, self._blocking, *args, **kwargs)

    return call


def _opening(
    method: Callable[Concatenate[Any, Arguments], Experiment],
) -> Callable[Concatenate[Any, Arguments], Coroutine[Any, Any, "AsyncExperiment"]]:
    @wraps(method)
    async def call(
        self: Any, /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> "AsyncExperiment":
        return AsyncExperiment(await bridge.run(method, self._blocking, *args, **kwargs))

    return call


def _paged(
    method: Callable[Concatenate[Any, Arguments], Iterator[Result]],
) -> Callable[Concatenate[Any, Arguments], AsyncIterator[Result]]:
    @wraps(method)
    async def call(
        self: Any, /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> AsyncIterator[Result]:
        items = await bridge.run(method, self._blocking, *args, **kwargs)
        while (item := await bridge.run(lambda: next(items, None))) is not None:
            yield item

    return call


class AsyncExperiment:
    """Made by `AsyncClient.create` and `AsyncClient.experiment`."""

    def __init__(self, blocking: Experiment) -> None:
        self.id, self._blocking = blocking.id, blocking

    def __repr__(self) -> str:
        return f"<AsyncExperiment {self.id!r}>"

    def if_match(self, etag: str | None) -> "AsyncExperiment":
        """The same experiment, whose writes are refused with 412 if it has changed since `etag`."""
        return AsyncExperiment(self._blocking.if_match(etag))

    allocation = _awaited(Experiment.allocation)
    amend_budget = _awaited(Experiment.amend_budget)
    amend_doses = _awaited(Experiment.amend_doses)
    archive = _awaited(Experiment.archive)
    assign = _awaited(Experiment.assign)
    assign_batch = _awaited(Experiment.assign_batch)
    clear_warehouse_totals = _awaited(Experiment.clear_warehouse_totals)
    close_cohort = _awaited(Experiment.close_cohort)
    correct = _awaited(Experiment.correct)
    decision = _awaited(Experiment.decision)
    delete = _awaited(Experiment.delete)
    export = _awaited(Experiment.export)
    history = _awaited(Experiment.history)
    import_file = _awaited(Experiment.import_file)
    latest_assignments = _awaited(Experiment.latest_assignments)
    observe = _awaited(Experiment.observe)
    observe_batch = _awaited(Experiment.observe_batch)
    open_round = _awaited(Experiment.open_round)
    pathways = _awaited(Experiment.pathways)
    patients = _awaited(Experiment.patients)
    phases = _awaited(Experiment.phases)
    put_summary = _awaited(Experiment.put_summary)
    put_warehouse_totals = _awaited(Experiment.put_warehouse_totals)
    record_cohort = _awaited(Experiment.record_cohort)
    reopen = _awaited(Experiment.reopen)
    report = _awaited(Experiment.report)
    results = _awaited(Experiment.results)
    start_expansion = _awaited(Experiment.start_expansion)
    start_phase = _awaited(Experiment.start_phase)
    status = _awaited(Experiment.status)
    stop = _awaited(Experiment.stop)
    surface = _awaited(Experiment.surface)
    update = _awaited(Experiment.update)
    warehouse_plan = _awaited(Experiment.warehouse_plan)

    assignments = _paged(Experiment.assignments)
    imports = _paged(Experiment.imports)
    observations = _paged(Experiment.observations)
    timeline = _paged(Experiment.timeline)

    clone = _opening(Experiment.clone)


class AsyncClient:
    """`Client`, for `await`. Lists are read with `async for`. One loop's tasks may share it."""

    def __init__(
        self,
        url: str | None = None,
        *,
        api_key: str | None = None,
        timeout: float | None = 30.0,
        retries: int = 5,
        transport: httpx.AsyncBaseTransport | None = None,
    ) -> None:
        connections = bridge.Connections(transport)
        self._blocking = Client(
            url, api_key=api_key, timeout=timeout, retries=retries, transport=connections
        )
        self._blocking._transport.sleep = bridge.sleep

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.close()

    def experiment(self, id: str) -> AsyncExperiment:
        """An experiment that exists already. Nothing is sent until it is used."""
        return AsyncExperiment(self._blocking.experiment(id))

    close = _awaited(Client.close)
    create_key = _awaited(Client.create_key)
    create_webhook = _awaited(Client.create_webhook)
    delete_key = _awaited(Client.delete_key)
    delete_webhook = _awaited(Client.delete_webhook)
    enable_webhook = _awaited(Client.enable_webhook)
    erase = _awaited(Client.erase)
    event_names = _awaited(Client.event_names)
    exclude = _awaited(Client.exclude)
    features = _awaited(Client.features)
    flag = _awaited(Client.flag)
    flags = _awaited(Client.flags)
    is_alive = _awaited(Client.is_alive)
    is_ready = _awaited(Client.is_ready)
    me = _awaited(Client.me)
    metrics = _awaited(Client.metrics)
    overview = _awaited(Client.overview)
    plan = _awaited(Client.plan)
    readmit = _awaited(Client.readmit)
    rotate_webhook_secret = _awaited(Client.rotate_webhook_secret)
    send = _awaited(Client.send)
    simulate = _awaited(Client.simulate)
    test_webhook = _awaited(Client.test_webhook)
    webhook = _awaited(Client.webhook)

    api_keys = _paged(Client.api_keys)
    deliveries = _paged(Client.deliveries)
    events = _paged(Client.events)
    exclusions = _paged(Client.exclusions)
    experiments = _paged(Client.experiments)
    webhooks = _paged(Client.webhooks)

    create = _opening(Client.create)
