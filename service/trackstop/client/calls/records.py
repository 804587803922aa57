"""Looking up and correcting records, and the calls of those who split traffic themselves."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

from trackstop.client.answers import Allocation, Decision, Json
from trackstop.client.calls.base import ExperimentCalls, Unit
from trackstop.client.transport import given, segment


class RecordCalls(ExperimentCalls):
    def assignments(
        self,
        *,
        unit: Unit | None = None,
        assignment_id: str | None = None,
        pending: bool | None = None,
    ) -> Iterator[Json]:
        """Look up assignments, oldest first. This enrols nobody."""
        return self._pages("assignments", unit=unit, assignment_id=assignment_id, pending=pending)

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
        return self._pages("observations", unit=unit, assignment_id=assignment_id, pending=pending)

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
        body = given(arms=[dict(each) for each in arms], round=round, final=final, split=split)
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
