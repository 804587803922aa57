"""Whatever is asked, posted, corrected or restarted, a trial's safety rules hold."""

from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from scipy.special import betainc

from tests.support.servers import Handle, Threaded, ok

DOSES, TARGET, BUDGET = 4, 0.3, 15
doses, outcomes = st.integers(0, DOSES - 1), st.sampled_from([0, 0, 0, 1])


@dataclass
class Patient:
    names: dict
    dose: int
    cohort: int | None
    outcome: int | None = None
    void: bool = False


class Clinic(RuleBasedStateMachine):
    """Keeps its own list of patients, and judges every assignment against that list."""

    def __init__(self, servers, seen):
        super().__init__()
        self.servers, self.seen, self.patients, self.stopped = servers, seen, [], None

    @property
    def enrolled(self):
        return [patient for patient in self.patients if not patient.void]

    @property
    def waiting(self):
        return [patient for patient in self.enrolled if patient.outcome is None]

    def lowest_too_toxic(self, *, hoping):
        """The lowest dose that must go, even if this many more patients there are spared."""
        for dose in range(DOSES):
            here = [each.outcome for each in self.enrolled if each.dose == dose]
            known = [outcome for outcome in here if outcome is not None]
            toxic, spared = sum(known), len(here) - sum(known) + hoping(dose)
            if len(known) >= 3 and 1 - betainc(1 + toxic, 1 + spared, TARGET) > 0.95:
                return dose
        return DOSES

    @initialize(size=st.integers(1, 3))
    def create(self, size):
        sampling, goal = {"rule": "boin", "cohort_size": size}, {"kind": "dose", "target": TARGET}
        self.size = size
        self.trial = self.servers[0].api.create(
            "0123", goal=goal, sampling=sampling, max_observations=BUDGET
        )

    @rule(count=st.integers(1, 3))
    def ask(self, count):
        shown = self.trial.column("eliminated")
        answer = self.trial.post("assignments/batch", {"count": count})
        if answer.status_code == 409:
            self.seen[answer.json()["code"]] += 1
            return
        assert self.stopped is None
        for each in ok(answer, 201)["assignments"]:
            dose, cohort = int(each["arm"]), each["round"]
            assert dose <= max((patient.dose for patient in self.enrolled), default=-1) + 1
            assert not shown[dose]
            assert dose < self.lowest_too_toxic(
                hoping=lambda at, d=dose: (self.size - 1) * (at == d)
            )
            assert all(patient.cohort == cohort for patient in self.waiting)
            self.patients.append(Patient({"assignment_id": each["id"]}, dose, cohort))
            assert sum(patient.cohort == cohort for patient in self.enrolled) <= self.size
            assert len(self.enrolled) <= BUDGET
            self.seen[f"dose {dose}"] += 1

    @precondition(lambda self: self.waiting)
    @rule(results=st.lists(outcomes, min_size=1, max_size=3))
    def answer(self, results):
        for patient, outcome in zip(self.waiting[::-1], results, strict=False):
            ok(self.trial.post("observations", patient.names | {"reward": outcome}), 201)
            patient.outcome = outcome
            self.note_stop()

    @precondition(lambda self: not self.waiting)
    @rule(dose=doses, results=st.lists(st.integers(0, 1), min_size=1, max_size=3))
    def treat_without_asking(self, dose, results):
        for outcome in results:
            stored = ok(self.trial.post("observations", {"arm": str(dose), "reward": outcome}))
            self.patients.append(Patient({"observation_id": stored["id"]}, dose, None, outcome))

    @precondition(lambda self: self.enrolled)
    @rule(pick=st.integers(0, 99), change=st.sampled_from(["void", "arm", "reward"]), dose=doses)
    def correct(self, pick, change, dose):
        patient = self.enrolled[pick % len(self.enrolled)]
        if change == "void":
            patient.void = value = True
        elif change == "arm":
            patient.dose, value = dose, str(dose)
        else:
            patient.outcome = value = dose % 2
        self.trial.correct(**patient.names, **{change: value})

    @rule(replica=st.integers(0, 1))
    def go_on_at_a_server_that_must_reload(self, replica):
        before = self.trial.read()
        self.trial = Handle(self.servers[replica].api, self.trial.id)
        assert self.trial.read() == before

    def note_stop(self):
        decision = self.trial.decision()
        assert self.stopped in (None, decision["reason"])
        self.stopped = decision["reason"]
        return decision

    @invariant()
    def the_records_agree_and_no_toxic_dose_is_recommended(self):
        decision, arms = self.note_stop(), self.trial.read()["arms"]
        for dose, arm in enumerate(arms):
            here = [each.outcome for each in self.enrolled if each.dose == dose]
            assert (arm["pending"], arm["sum"]) == (here.count(None), here.count(1))
            assert arm["observations"] == len(here) - here.count(None)
        if decision["recommendation"] is not None:
            assert decision["reason"] != "no_safe_dose"
            assert int(decision["recommendation"]) < self.lowest_too_toxic(hoping=lambda at: 0)
        self.seen["eliminated"] += any(arm["eliminated"] for arm in arms)


def test_no_order_of_requests_breaks_a_safety_rule(database):
    """A server that did not make the last write loads the trial afresh, as after a restart."""
    seen = Counter()
    with ExitStack() as stack:
        servers = [stack.enter_context(Threaded(database)) for _ in range(2)]
        quick = settings(
            max_examples=12,
            stateful_step_count=30,
            derandomize=True,
            deadline=None,
            database=None,
            suppress_health_check=list(HealthCheck),
        )
        run_state_machine_as_test(lambda: Clinic(servers, seen), settings=quick)
    assert seen["dose 0"]
    assert seen["eliminated"]
