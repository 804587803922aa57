"""Asking for arms, posting rewards and reading the decision."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, Literal

from trackstop.client.answers import Assignment, Decision, Observed, ObservedBatch
from trackstop.client.calls.base import ExperimentCalls, Unit
from trackstop.client.transport import given


class MainLoopCalls(ExperimentCalls):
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
