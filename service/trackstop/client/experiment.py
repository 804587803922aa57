"""One experiment on a server. Its calls are in `calls/`, by topic."""

from typing import Any

from trackstop.client.calls.files import FileCalls
from trackstop.client.calls.main_loop import MainLoopCalls
from trackstop.client.calls.records import RecordCalls
from trackstop.client.calls.reports import ReportCalls
from trackstop.client.calls.steering import SteeringCalls
from trackstop.client.calls.trials import TrialCalls
from trackstop.client.calls.warehouse import WarehouseCalls
from trackstop.client.errors import ClientError
from trackstop.client.transport import Transport, segment


class Experiment(
    MainLoopCalls, ReportCalls, RecordCalls, FileCalls, SteeringCalls, TrialCalls, WarehouseCalls
):
    """Made by `Client.create` and `Client.experiment`. It holds no state but the id."""

    def __init__(self, transport: Transport, id: str) -> None:
        self.id = id
        self._transport, self._path = transport, f"/v1/experiments/{segment(id)}"

    def __repr__(self) -> str:
        return f"<Experiment {self.id!r}>"

    def if_match(self, etag: str | None) -> "Experiment":
        """The same experiment, whose writes are refused with 412 if it has changed since `etag`.

        Take the tag from the `etag` of what `status`, `decision` or `update` gave.
        """
        if not etag:
            raise ClientError("if_match needs the etag of a status or of a decision that was read")
        return Experiment(self._transport.requiring(etag), self.id)

    def clone(self, /, *, idempotency_key: str | None = None, **design: Any) -> "Experiment":
        """A new experiment from this design, with these fields replaced."""
        made = self._post("clone", design, idempotency_key)
        return Experiment(self._transport.requiring(None), made["id"])
