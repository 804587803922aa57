"""Changing, stopping, restarting and removing an experiment."""

from collections.abc import Mapping, Sequence
from types import EllipsisType
from typing import Any, Literal

from trackstop.client.answers import Decision, Status
from trackstop.client.calls.base import ExperimentCalls
from trackstop.client.transport import given


class SteeringCalls(ExperimentCalls):
    def update(
        self,
        *,
        name: str | None = None,
        description: str | None = None,
        paused: bool | None = None,
        accept: Sequence[str] | None = None,
        split: Mapping[str, float] | EllipsisType | None = ...,
        missing: Literal["skip"] | EllipsisType | None = ...,
        totals: Literal["separate"] | EllipsisType | None = ...,
        links: Literal["count"] | EllipsisType | None = ...,
        window: Mapping[str, Any] | None = None,
        covariate: Mapping[str, Any] | None = None,
        resent: bool | None = None,
        serve: str | EllipsisType | None = ...,
        disabled: Sequence[str] | None = None,
        coverage: float | None = None,
        overrides: Mapping[Any, str] | None = None,
        note: str | None = None,
    ) -> Status:
        """Relabel, pause, steer, or answer a warning's question.

        What is left out stays as it is. None takes back `serve`, `split`, `missing`, `totals`
        or `links`.
        """
        body = given(name=name, description=description, paused=paused, accept=accept, note=note)
        body |= given(disabled=disabled, coverage=coverage, window=window, covariate=covariate)
        body |= given(resent=resent)
        if overrides is not None:
            body["overrides"] = {str(unit): arm for unit, arm in overrides.items()}
        revocable = {
            "serve": serve,
            "split": split,
            "missing": missing,
            "totals": totals,
            "links": links,
        }
        body |= {name: value for name, value in revocable.items() if value is not ...}
        return Status._of(self._transport.json("PATCH", self._path, body))

    def stop(
        self,
        note: str | None = None,
        *,
        serve: str | None = None,
        selected: str | None = None,
        idempotency_key: str | None = None,
    ) -> Decision:
        """Stop now, with the current leader and no guarantee. Everyone then gets any `serve`.

        In a dose trial, `selected` records the committee's dose.
        """
        return Decision._of(
            self._post("stop", given(note=note, serve=serve, selected=selected), idempotency_key)
        )

    def reopen(self, note: str, *, idempotency_key: str | None = None) -> Decision:
        """Resume after a stop that was withdrawn or made by hand."""
        return Decision._of(self._post("reopen", {"note": note}, idempotency_key))

    def start_phase(
        self,
        *,
        add_arms: Sequence[str | Mapping[str, Any]] | None = None,
        design: Mapping[str, Any] | None = None,
        redraw: bool = False,
        note: str | None = None,
        idempotency_key: str | None = None,
    ) -> Status:
        """Start the comparison afresh under the same id, with more arms or a mended design."""
        body = given(add_arms=add_arms, design=design, redraw=redraw or None, note=note)
        return Status._of(self._post("phases", body, idempotency_key))

    def archive(self, note: str | None = None) -> Status:
        """Drop a stopped experiment's units, for good. Its totals, decision and timeline stay."""
        return Status._of(self._post("archive", given(note=note), None))

    def delete(self, *, note: str | None = None) -> None:
        """Delete the experiment and all its records, for good. The server logs the `note`."""
        self._transport.delete(self._path, note=note)
