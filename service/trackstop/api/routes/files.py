"""Importing a file of outcomes, and exporting the whole record."""

import asyncio
from collections.abc import AsyncIterator
from functools import partial
from typing import Annotated, Any

from fastapi import Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import Field
from starlette.types import Message, Receive, Scope, Send

from trackstop.api.call import ThisCall, plain
from trackstop.api.limits.body import check_arrived, check_length, too_large
from trackstop.api.problems import ProblemError
from trackstop.api.route import EXPERIMENT, Id, needs, router
from trackstop.experiments.queries.paging import Paging
from trackstop.experiments.schemas.replies import Page
from trackstop.transfer.download import Download
from trackstop.transfer.export import MAIN_COLUMNS, ExportOptions, exported
from trackstop.transfer.files import Layout
from trackstop.transfer.import_list import Imported, ImportRecord, list_imports
from trackstop.transfer.imports import Upload

routes = router("Files")

LARGEST_FILE = 512 * 2**20
# A transfer holds room on disk, which a peer that has gone silent loses.
SILENCE_SECONDS = 60.0
MEDIA_TYPES = {"csv": "text/csv", "jsonl": "application/x-ndjson"}

_FILE = {"type": "string", "format": "binary"}
_BODY = {
    "required": True,
    "description": f"The file itself, of any content type and at most {LARGEST_FILE >> 20} MiB.",
    "content": {
        "text/csv": {"schema": {"type": "string"}, "example": "arm,reward\nblue,0\ngreen,1\n"},
        "application/octet-stream": {"schema": _FILE},
    },
}
_EXPORTED: dict[str, Any] = {
    MEDIA_TYPES["csv"]: {
        "schema": {"type": "string"},
        "example": ",".join(MAIN_COLUMNS)
        + ",…\nobservation,3,2026-03-02T09:30:00.000000Z,order-1,visitor-17,1,green,1,1,,true,…\n",
    },
    MEDIA_TYPES["jsonl"]: {
        "example": '{"record":"observation","sequence":3,"arm":"green","reward":1,"count":1,'
        '"counted":true}\n',
    },
}


class ImportOptions(Layout):
    dry_run: bool = Field(False, description="Answer with the file's totals, and store nothing.")
    split: str | None = Field(
        None,
        description="The share that you meant each arm to have in this file, as in "
        "`blue=0.9,green=0.1` or as a JSON object. Default: the design's `split`.",
    )


@routes.post(
    f"{EXPERIMENT}/imports",
    status_code=201,
    response_model=Imported,
    responses={
        201: {"description": "Committed."},
        200: {"description": "The file already counts, or this was a dry run."},
    },
    openapi_extra=needs("write", idempotent=True) | {"requestBody": _BODY},
)
async def import_file(call: ThisCall, id: Id, query: Annotated[ImportOptions, Query()]) -> Response:
    """Add the outcomes in a CSV, TSV, JSON Lines, Parquet or xlsx file, all or nothing.

    The file has a row for each outcome, rows of totals, or a column for each arm, and may be
    compressed with gzip. **Include only units whose outcome is final.** An error names the line,
    the column and the cause, and its `question` has the options that settle a doubt. The same
    rewards of the same file count once, however the options are spelt, and a correction can void
    the import by its `id`.
    """
    request = call.request
    if request.headers.get("content-type", "").lower().startswith("multipart/"):
        detail = (
            "A multipart form cannot be imported. Send the file itself as the body, as curl "
            "--data-binary does, with any other Content-Type."
        )
        raise ProblemError(415, "unsupported_media_type", detail)
    check_length(request, LARGEST_FILE)
    layout = Layout(**query.model_dump(exclude={"dry_run", "split"}))
    upload = Upload(id, layout, _content(request), query.split)
    command = await upload.prepare(call.service, call.context.room, call.compute)
    if query.dry_run:
        return plain(await call.service.read(command.dry_run))
    return await call.write(command, command.fingerprint.encode())


@routes.get(
    f"{EXPERIMENT}/imports",
    response_model=Page[ImportRecord],
    openapi_extra=needs("read", etag=True),
)
async def read_imports(call: ThisCall, id: Id, query: Annotated[Paging, Query()]) -> Response:
    """The imports so far, oldest first, and whether each is void."""
    return call.conditional(await call.read_json(list_imports, id, query))


@routes.get(
    f"{EXPERIMENT}/export",
    response_class=Response,
    responses={200: {"description": "The audit trail.", "content": _EXPORTED}},
    openapi_extra=needs("read"),
)
async def export_records(
    call: ThisCall, id: Id, query: Annotated[ExportOptions, Query()]
) -> Response:
    """The whole audit trail in order, streamed from one snapshot.

    The rows with `counted` true make up the totals, so an export can be imported into a fresh
    experiment. The last row is always the record `end`.
    """
    await call.service.poll(id)
    headers = {
        "Content-Disposition": f'attachment; filename="{id}.{query.format}"',
        "Cache-Control": "no-store",
    }
    if call.request.method == "HEAD":
        return StreamingResponse((), headers=headers, media_type=MEDIA_TYPES[query.format])
    work = partial(
        call.service.read_access().pieces, partial(exported, experiment_id=id, options=query)
    )
    download = Download(call.service.scheduler, call.context.room, work)
    try:
        await call.while_connected(download.begin())
    except BaseException:
        download.close()
        raise
    return _Download(download, headers, MEDIA_TYPES[query.format])


async def _content(request: Request) -> AsyncIterator[bytes]:
    chunks, size = request.stream(), 0
    while True:
        try:
            async with asyncio.timeout(SILENCE_SECONDS):
                chunk = await anext(chunks, None)
        except TimeoutError:
            detail = f"No part of the file arrived for {SILENCE_SECONDS:g} seconds."
            raise ProblemError(408, "upload_stalled", detail) from None
        if chunk is None:
            check_arrived(request, size)
            return
        size += len(chunk)
        if size > LARGEST_FILE:
            raise too_large(LARGEST_FILE)
        yield chunk


class _Download(StreamingResponse):
    """An error midway drops the connection with no last chunk, which every client reports."""

    def __init__(self, download: Download, headers: dict[str, str], media_type: str) -> None:
        super().__init__(download, headers=headers, media_type=media_type)
        self._download = download

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_or_give_up(message: Message) -> None:
            async with asyncio.timeout(SILENCE_SECONDS):
                await send(message)

        try:
            await super().__call__(scope, receive, send_or_give_up)
        finally:
            self._download.close()
