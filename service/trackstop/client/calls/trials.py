"""The calls that only a dose trial has."""

from collections.abc import Iterable, Mapping
from typing import Any

from trackstop.client.answers import Decision, Json, Status
from trackstop.client.calls.base import ExperimentCalls
from trackstop.client.transport import given, several


class TrialCalls(ExperimentCalls):
    def record_cohort(
        self,
        arm: str,
        patients: Iterable[Mapping[str, Any]],
        *,
        backfill: bool = False,
        note: str | None = None,
        idempotency_key: str | None = None,
    ) -> Decision:
        """Record one whole cohort at the dose that was given.

        A patient may have `unit`, `reward`, `response`, `started_at`, `occurred_at`, `evaluable`
        and `stratum`. One with no `reward` is pending.
        """
        listed = [dict(each) for each in patients]
        body = given(arm=arm, patients=listed, backfill=backfill, note=note)
        return Decision._of(self._post("cohorts", body, idempotency_key)["decision"])

    def close_cohort(
        self, note: str | None = None, *, idempotency_key: str | None = None
    ) -> Decision:
        """End the open cohort at its present size."""
        answer = self._post("cohorts/close", given(note=note), idempotency_key)
        return Decision._of(answer["decision"])

    def amend_budget(self, max_observations: int, note: str) -> Status:
        """Change the number of patients, on the record."""
        body = {"max_observations": max_observations, "note": note}
        return Status._of(self._transport.json("PATCH", self._path, body))

    def amend_doses(
        self,
        reason: str,
        *,
        add_dose: Mapping[str, Any] | None = None,
        close_dose: str | None = None,
        idempotency_key: str | None = None,
    ) -> Status:
        """Add a dose, as `{"name", "amount", "after"}`, or close one, on the record."""
        body = given(reason=reason, add_dose=add_dose, close_dose=close_dose)
        return Status._of(self._post("amendments", body, idempotency_key))

    def start_expansion(
        self,
        arms: Iterable[str],
        patients: int,
        reason: str,
        *,
        strata: Iterable[str] = (),
        toxicity_stop: Mapping[str, float] | float | None = None,
        idempotency_key: str | None = None,
    ) -> Status:
        """After the trial has ended, treat more patients at one dose or randomise among several."""
        body = given(kind="expansion", arms=several(arms), patients=patients, reason=reason)
        body |= given(strata=several(strata), toxicity_stop=toxicity_stop)
        return Status._of(self._post("stages", body, idempotency_key))

    def patients(self) -> list[Json]:
        """Each patient, with their dose, outcome, follow-up and corrections."""
        return list(self._get("patients")["items"])

    def pathways(self, cohorts: int = 2) -> list[Json]:
        """The next dose after each possible result of the coming cohorts."""
        return list(self._get("pathways", cohorts=cohorts)["items"])
