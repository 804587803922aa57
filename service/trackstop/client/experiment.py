"""The calls of one experiment."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from types import EllipsisType
from typing import Any, Literal, TypeAlias
from uuid import UUID

from trackstop.client import transfers
from trackstop.client.answers import (
    Allocation,
    Assignment,
    Decision,
    Imported,
    Json,
    Observed,
    ObservedBatch,
    Status,
)
from trackstop.client.errors import ClientError
from trackstop.client.results import Results
from trackstop.client.transfers import File, Progress
from trackstop.client.transport import Transport, given, segment
from trackstop.client.trials import TrialCalls
from trackstop.client.warehouse import WarehouseCalls

Unit: TypeAlias = str | int | UUID


class Experiment(TrialCalls, WarehouseCalls):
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

    def assign(
        self,
        unit: Unit | None = None,
        *,
        covariate: float | None = None,
        attributes: Mapping[str, Any] | None = None,
        backfill: bool | None = None,
        stratum: str | None = None,
        idempotency_key: str | None = None,
    ) -> Assignment:
        """Ask which arm to serve. A `unit` keeps its arm."""
        body = given(unit=unit, covariate=covariate, attributes=attributes)
        body |= given(backfill=backfill, stratum=stratum)
        return Assignment._of(self._post("assignments", body, idempotency_key))

    def assign_batch(
        self,
        count: int | None = None,
        *,
        units: Sequence[Unit] | None = None,
        covariates: Sequence[float | None] | None = None,
        attributes: Sequence[Mapping[str, Any] | None] | None = None,
        backfill: bool | None = None,
        stratum: str | None = None,
        idempotency_key: str | None = None,
    ) -> list[Assignment]:
        """Ask for `count` assignments, or one for each of `units`."""
        body = given(count=count, units=units, covariates=covariates, attributes=attributes)
        body |= given(backfill=backfill, stratum=stratum)
        answer = self._post("assignments/batch", body, idempotency_key)
        return [Assignment._of(each) for each in answer["assignments"]]

    def observe(
        self,
        reward: float | None = None,
        *,
        assignment_id: str | None = None,
        unit: Unit | None = None,
        arm: str | None = None,
        point: Mapping[str, Any] | None = None,
        id: Unit | None = None,
        occurred_at: datetime | float | None = None,
        metrics: Mapping[str, float] | None = None,
        response: float | None = None,
        failed: bool = False,
        idempotency_key: str | None = None,
    ) -> Observed:
        """Post a reward, metrics or both for one of `assignment_id`, `unit`, `arm` and `point`."""
        # The id is sent even when None, which is how the server knows someone was not enrolled.
        body = {"reward": reward, "assignment_id": assignment_id}
        body |= given(
            unit=unit, arm=arm, point=point, id=id, occurred_at=occurred_at, metrics=metrics
        )
        body |= given(response=response, failed=failed or None)
        return Observed._of(self._post("observations", body, idempotency_key))

    def observe_batch(
        self,
        observations: Iterable[Mapping[str, Any]],
        *,
        on_error: Literal["refuse", "skip"] | None = None,
        idempotency_key: str | None = None,
    ) -> ObservedBatch:
        """Post mappings of the arguments of `observe`: all or none, unless bad ones are skipped."""
        body = given(observations=[dict(each) for each in observations], on_error=on_error)
        return ObservedBatch._of(self._post("observations/batch", body, idempotency_key))

    def decision(self) -> Decision:
        return Decision._of(self._get("decision"))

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
        return self._transport.pages(f"{self._path}/timeline")

    def assignments(
        self,
        *,
        unit: Unit | None = None,
        assignment_id: str | None = None,
        pending: bool | None = None,
    ) -> Iterator[Json]:
        """Look up assignments, oldest first. This enrols nobody."""
        path = f"{self._path}/assignments"
        return self._transport.pages(path, unit=unit, assignment_id=assignment_id, pending=pending)

    def latest_assignments(self, limit: int = 20) -> list[Json]:
        """The last few, newest first."""
        return list(self._get("assignments", latest=True, limit=limit)["items"])

    def observations(
        self,
        *,
        unit: Unit | None = None,
        assignment_id: str | None = None,
        pending: bool | None = None,
    ) -> Iterator[Json]:
        """Look up observations, as they stand after any corrections."""
        path = f"{self._path}/observations"
        return self._transport.pages(path, unit=unit, assignment_id=assignment_id, pending=pending)

    def put_summary(
        self,
        key: str,
        arms: Iterable[Mapping[str, Any]],
        *,
        round: int | None = None,
        final: bool | None = None,
        split: Mapping[str, float] | None = None,
        only_if_new: bool = False,
    ) -> Decision:
        """Replace the totals under a key. Say `final=False` if their outcomes may still change.

        `split` is the share that each arm was meant to have. With `only_if_new`, a key that has
        totals already is refused with 412.
        """
        body = given(arms=[dict(each) for each in arms], round=round, final=final)
        body |= given(split=None if split is None else dict(split))
        path, condition = f"{self._path}/summaries/{segment(key)}", {"If-None-Match": "*"}
        answer = self._transport.json("PUT", path, body, headers=condition if only_if_new else None)
        return Decision._of(answer["decision"])

    def correct(
        self,
        reason: str,
        *,
        observation_id: str | None = None,
        assignment_id: str | None = None,
        reward: float | None = None,
        arm: str | None = None,
        point: Mapping[str, Any] | None = None,
        response: float | None = None,
        started_at: datetime | None = None,
        occurred_at: datetime | None = None,
        evaluable: bool | None = None,
        pending: bool | None = None,
        unit: Unit | None = None,
        void: bool = False,
        author: str | None = None,
        metrics: Mapping[str, float] | None = None,
        idempotency_key: str | None = None,
    ) -> Decision:
        """Change or void a record. An import is voided by its id, as `observation_id`."""
        body = given(reason=reason, observation_id=observation_id, assignment_id=assignment_id)
        body |= given(
            reward=reward, arm=arm, point=point, void=void, author=author, metrics=metrics
        )
        body |= given(response=response, started_at=started_at, occurred_at=occurred_at)
        body |= given(evaluable=evaluable, pending=pending, unit=unit)
        return Decision._of(self._post("corrections", body, idempotency_key)["decision"])

    def allocation(self, round: int | None = None) -> Allocation:
        """The weights by which to split a round's traffic. Default: the current round."""
        return Allocation._of(self._get("allocation", round=round))

    def open_round(self, *, idempotency_key: str | None = None) -> Allocation:
        return Allocation._of(self._post("rounds", None, idempotency_key))

    def import_file(
        self,
        /,
        file: File | bytes,
        *,
        dry_run: bool = False,
        split: Mapping[str, float] | str | None = None,
        progress: Progress | None = None,
        idempotency_key: str | None = None,
        **layout: str | None,
    ) -> Imported:
        """Add a file's outcomes. `layout` takes the route's options, such as `arm_column`.

        A dry run answers with each arm's totals and what would be left out, and stores nothing.
        """
        path, options = f"{self._path}/imports", given(dry_run=dry_run or None, **layout)
        if isinstance(split, str):
            options["split"] = split
        elif split is not None:
            options["split"] = json.dumps({arm: float(share) for arm, share in split.items()})
        return Imported._of(
            transfers.upload(self._transport, path, file, options, progress, idempotency_key)
        )

    def imports(self) -> Iterator[Json]:
        """The imports so far, oldest first, and whether each is void."""
        return self._transport.pages(f"{self._path}/imports")

    def export(
        self,
        file: File,
        *,
        format: Literal["csv", "jsonl"] = "csv",
        progress: Progress | None = None,
    ) -> None:
        """Write the audit trail to a path or a binary stream, only once all of it has arrived."""
        path = f"{self._path}/export"
        transfers.download(self._transport, path, file, {"format": format}, progress)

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

    def phases(self) -> list[Json]:
        """Oldest first. Pass one's `id` to `Client.experiment` to read it in full."""
        return list(self._get("phases")["items"])

    def clone(self, /, *, idempotency_key: str | None = None, **design: Any) -> "Experiment":
        """A new experiment from this design, with these fields replaced."""
        made = self._post("clone", design, idempotency_key)
        return Experiment(self._transport.requiring(None), made["id"])

    def archive(self, note: str | None = None) -> Status:
        """Drop a stopped experiment's units, for good. Its totals, decision and timeline stay."""
        return Status._of(self._post("archive", given(note=note), None))

    def delete(self, *, note: str | None = None) -> None:
        """Delete the experiment and all its records, for good. The server logs the `note`."""
        self._transport.delete(self._path, note=note)

    def _get(self, route: str, **query: Any) -> Json:
        return self._transport.json("GET", f"{self._path}/{route}", query=query)

    def _post(self, route: str, body: Json | None, idempotency_key: str | None) -> Json:
        path = f"{self._path}/{route}"
        return self._transport.json("POST", path, body, idempotency_key=idempotency_key)
