"""Looking up assignments and observations."""

from dataclasses import dataclass
from itertools import chain
from typing import Self

from pydantic import Field, model_validator

from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.experiment.serving import of_subject
from trackstop.experiments.queries.experiments import load
from trackstop.experiments.queries.paging import Paging
from trackstop.experiments.records.store import Store
from trackstop.experiments.records.subject import Subject, observation_id
from trackstop.experiments.records.subjects import Wanted
from trackstop.experiments.schemas.clock import as_datetime
from trackstop.experiments.schemas.errors import experiment_archived
from trackstop.experiments.schemas.replies import AssignmentRecord, Notice, ObservationRecord, Page
from trackstop.stats.values import Name

# A filtered page reads at most this many records before it hands back a cursor.
LONGEST_SCAN = 10_000
# A time and a sequence number beyond any record's.
_END = (2**62, 2**62)


class RecordFilter(Paging):
    unit: Name | None = Field(None, description="Only this unit's record.")
    assignment_id: Name | None = Field(None, description="Only this assignment's record.")
    pending: bool | None = Field(None, description="Only those that have not counted, or the rest.")


class AssignmentFilter(RecordFilter):
    latest: bool = Field(
        False, description="Give only the last `limit`, newest first. It takes no other filter."
    )

    @model_validator(mode="after")
    def _stands_alone(self) -> Self:
        if self.latest and self.model_dump(exclude={"latest", "limit"}, exclude_none=True):
            raise ValueError("latest takes no cursor and no other filter")
        return self


@dataclass
class ListAssignments:
    wanted: AssignmentFilter

    def warnings_for(self, subject: Subject) -> list[Notice]:
        return []

    def apply(self, experiment: Experiment) -> Page[AssignmentRecord]:
        subjects, cursor = self._subjects(experiment)
        items = [
            AssignmentRecord(
                **vars(of_subject(experiment.design, experiment.decision, subject))
                | {"warnings": self.warnings_for(subject)},
                at=as_datetime(subject.origin.at),
                pending=_uncounted(experiment, subject),
                reward=subject.reward
                if subject.reward is not None
                else experiment.ledger.counted_reward(subject),
                void=subject.void,
                metrics=dict(subject.metrics),
                covariate=subject.covariate,
                refused=len(subject.aside.refused) if subject.aside else 0,
            )
            for subject in subjects
        ]
        return Page(items=items, next_cursor=cursor)

    def _subjects(self, experiment: Experiment) -> tuple[list[Subject], str | None]:
        if self.wanted.latest:
            return experiment.store.subjects.by_time(experiment.key, _END, -self.wanted.limit), None
        return _page(experiment, self.wanted, observed=False)


def assignments(
    store: Store, experiment_id: str, wanted: AssignmentFilter
) -> Page[AssignmentRecord]:
    return _holder(store, experiment_id, wanted).kind.handle(ListAssignments(wanted))


def observations(store: Store, experiment_id: str, wanted: RecordFilter) -> Page[ObservationRecord]:
    found = _holder(store, experiment_id, wanted)
    subjects, cursor = _page(found, wanted, observed=True)
    items = [
        ObservationRecord(
            id=observation_id(row),
            assignment_id=subject.assignment_id,
            unit=subject.unit,
            arm=found.design.names[subject.arm],
            point=found.design.point(found.design.names[subject.arm]),
            reward=subject.reward,
            at=as_datetime(row.at),
            occurred_at=as_datetime(row.at if row.occurred_at is None else row.occurred_at),
            pending=_uncounted(found, subject),
            corrected=subject.correction is not None,
            metrics=dict(subject.metrics),
            void=subject.void,
        )
        for subject in subjects
        if (row := subject.observation)
    ]
    return Page(items=items, next_cursor=cursor)


def _holder(store: Store, experiment_id: str, wanted: RecordFilter) -> Experiment:
    """The phase to look in. Someone who is asked for by id may be in an earlier one."""
    current = load(store, experiment_id)
    if current.progress.archived:
        raise experiment_archived()
    if current.progress.phase.earlier and (wanted.unit or wanted.assignment_id):
        who = RecordFilter(unit=wanted.unit, assignment_id=wanted.assignment_id)
        earlier = (Experiment.load(store, key) for key in reversed(current.progress.phase.earlier))
        holders = (p for p in chain([current], earlier) if _page(p, who, observed=False)[0])
        return next(holders, current)
    return current


def _uncounted(found: Experiment, subject: Subject) -> bool:
    return not subject.void and found.ledger.counted_reward(subject) is None


def _page(
    found: Experiment, wanted: RecordFilter, *, observed: bool
) -> tuple[list[Subject], str | None]:
    """Subjects in the order of their enrolment, and the cursor to go on from."""
    store, key, after = found.store, found.key, int(wanted.cursor or 0)

    def matches(subject: Subject) -> bool:
        return (
            wanted.pending in (None, _uncounted(found, subject))
            and wanted.unit in (None, subject.unit)
            and wanted.assignment_id in (None, subject.assignment_id)
        )

    if wanted.unit is not None or wanted.assignment_id is not None:
        ids, unit, identifier = Wanted(), wanted.unit or "", wanted.assignment_id or ""
        ids.units.add((key, unit))
        ids.assignment(key, identifier)
        store.subjects.fetch(ids)
        subject = store.subjects.by_unit(key, unit) or store.subjects.by_assignment(key, identifier)
        return [subject] if subject and matches(subject) else [], None

    size = wanted.limit + 1 if wanted.pending is None else LONGEST_SCAN
    if wanted.pending and found.design.window:
        # Assignments come nearly in the order of time, so those before these are closed too.
        oldest = store.subjects.by_time(key, found.progress.closed, LONGEST_SCAN)
        after = max(
            after, min((each.number - 1 for each in oldest), default=found.progress.sequence)
        )
    if observed:
        scanned = store.subjects.of_observations(store.queries.observations_after(key, after, size))
    else:
        scanned = store.subjects.after(key, after, size)
    kept = [subject for subject in scanned if matches(subject)]
    if len(kept) > wanted.limit:
        return kept[: wanted.limit], str(kept[wanted.limit - 1].number)
    return kept, str(scanned[-1].number) if len(scanned) == size else None
