"""Reading how an experiment stands, and how it came to."""

from collections.abc import Iterator
from typing import Literal

from trackstop.client.answers import Json, Status
from trackstop.client.calls.base import ExperimentCalls
from trackstop.client.results import Results


class ReportCalls(ExperimentCalls):
    def status(self) -> Status:
        """The design, the decision, and each arm's totals and interval."""
        return Status._of(self._transport.json("GET", self._path))

    def results(
        self, by: str | None = None, *, metric: str | None = None, provisional: bool = False
    ) -> Results:
        """Each arm against the reference, in each segment of the attribute `by`.

        `provisional` results include the windows that are still open, and are no evidence.
        """
        answer = self._get("results", by=by, metric=metric, provisional=provisional or None)
        return Results._of(answer)

    def surface(self, x: str | None = None, y: str | None = None) -> Json:
        """A space's modelled mean and band along one or two parameters."""
        return self._get("surface", x=x, y=y)

    def report(self, format: Literal["html", "markdown"] = "html") -> str:
        """One self-contained page about the experiment, or the same as text to paste."""
        return self._transport.send("GET", f"{self._path}/report", query={"format": format}).text

    def history(self) -> list[Json]:
        return list(self._get("history")["items"])

    def timeline(self) -> Iterator[Json]:
        """Every change, import, summary and correction, newest first."""
        return self._pages("timeline")

    def phases(self) -> list[Json]:
        """Oldest first. Pass one's `id` to `Client.experiment` to read it in full."""
        return list(self._get("phases")["items"])
