"""The route class of the main loop, which calls an endpoint without FastAPI's handler.

A posted reward spends 67 µs in the HTTP layer this way, and 175 µs through FastAPI's handler
(processor time over ASGI, with the writer left out). No other route is called often enough to care.
"""

import inspect
from typing import Any

from fastapi import Request, Response
from starlette.types import Receive, Scope, Send

from trackstop.api.call import Call, this_call
from trackstop.api.route import Route, RouteError


class FastRoute(Route):
    """Passes an endpoint its `call`, its path parameters as text, and its `body`. Nothing else."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        if [each.call for each in self.dependant.dependencies] != [this_call]:
            raise RouteError(f"{self.path} is a fast route, which runs no dependency but ThisCall")
        passed = {"call", *self.param_convertors, *(["body"] if self.body_field else [])}
        if (taken := inspect.signature(self.endpoint).parameters.keys()) != passed:
            names = ", ".join(sorted(taken ^ passed))
            raise RouteError(f"{self.path} is a fast route, which cannot match up: {names}")
        handle = self.get_route_handler()

        # FastAPI's own wrapper prepares for dependencies.
        async def app(scope: Scope, receive: Receive, send: Send) -> None:
            response = await handle(Request(scope, receive, send))
            await response(scope, receive, send)

        self.app = app

    async def answer(self, call: Call, body: Any) -> Response:
        arguments = call.request.path_params
        if self.body_field is not None:
            arguments = arguments | {"body": body}
        response: Response = await self.endpoint(call=call, **arguments)
        return response
