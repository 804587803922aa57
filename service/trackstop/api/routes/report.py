"""The page about an experiment that can be sent to someone who has no key."""

from typing import Annotated

from fastapi import Query, Response

from trackstop.api.call import ThisCall
from trackstop.api.route import EXPERIMENT, Id, needs, router
from trackstop.report.markup import POLICY
from trackstop.report.queries import ReportFormat, report

routes = router("Experiments")
_FORMATS = {name: {"schema": {"type": "string"}} for name in ("text/html", "text/markdown")}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": POLICY,
    "X-Content-Type-Options": "nosniff",
}


@routes.get(
    f"{EXPERIMENT}/report",
    response_class=Response,
    responses={200: {"description": "The report.", "content": _FORMATS}},
    openapi_extra=needs("read"),
)
async def read_report(call: ThisCall, id: Id, query: Annotated[ReportFormat, Query()]) -> Response:
    """One self-contained page to send or print: the question, the verdict, the gain, guardrails,
    segments, the cost and what was assumed. A trial's is the sheet for its safety committee."""
    await call.service.poll(id)
    text = await call.read_heavy(report, id, query)
    return Response(text, headers=_HEADERS, media_type=f"text/{query.format}")
