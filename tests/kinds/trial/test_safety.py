"""Whatever is asked, posted, corrected or restarted, a trial's safety rules hold."""

from collections import Counter
from dataclasses import dataclass
from uuid import uuid4

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from tests.support.dose_safety import SETTINGS, lowest_too_toxic, must_suspend, would_leave
from tests.support.doses import RULES, create, patients
from tests.support.records import assert_verified
from tests.support.servers import Handle, Threaded, ok, problem

DOSES, BUDGET, DAY, WINDOW = 4, 24, 86_400, 28
doses, outcomes = st.integers(0, DOSES - 1), st.sampled_from([0, 0, 0, 1])


@dataclass
class Patient:
    names: dict
    dose: int
    cohort: int | None
    outcome: int | None = None
    void: bool = False
    days: int = 0


class Clinic(RuleBasedStateMachine):
    """Keeps its own list of patients, and judges every assignment against that list."""

    def __init__(self, servers, rule, seen):
        super().__init__()
        self.servers, self.seen, self.patients, self.stopped = servers, seen, [], None
        self.rule, self.timed = rule, rule.startswith("tite")
        self.response = 1 if rule == "boin12" else None
        self.news, self.backfilled = False, set()

    @property
    def enrolled(self):
        return [patient for patient in self.patients if not patient.void]

    @property
    def waiting(self):
        return [patient for patient in self.enrolled if patient.outcome is None]

    def counts(self, dose):
        here = [each.outcome for each in self.enrolled if each.dose == dose]
        return here.count(1), len(here) - here.count(None), len(here)

    @initialize(size=st.integers(1, 3))
    def create(self, size):
        self.size = 3 if self.rule == "three_plus_three" else size
        settings = {"doses": DOSES, "cohort_size": self.size, "cut": "eager"} | SETTINGS.get(
            self.rule, {}
        )
        self.trial = create(self.servers[0].api, self.rule, settings, BUDGET)

    @rule(count=st.integers(1, 3))
    def ask(self, count):
        before = self.trial.read()
        answer = self.trial.post("assignments/batch", {"count": count})
        if answer.status_code == 409:
            self.seen[answer.json()["code"]] += 1
            return
        assert self.stopped is None
        self.news, self.backfilled = False, set()
        for each in ok(answer, 201)["assignments"]:
            dose, cohort = int(each["arm"]) - 1, each["round"]
            assert dose <= max((patient.dose for patient in self.enrolled), default=-1) + 1
            assert not before["arms"][dose]["eliminated"]
            assert "warnings" not in each
            self.patients.append(Patient({"assignment_id": each["id"]}, dose, cohort))
            assert sum(patient.cohort == cohort for patient in self.enrolled) <= self.size
            assert len(self.enrolled) <= BUDGET
            self.seen["assigned"] += 1
        joins = any(cohort == each["number"] for each in before["cohorts"])
        assert self.timed or joins or not before["decision"]["pending"]

    @precondition(lambda self: self.waiting)
    @rule(results=st.lists(outcomes, min_size=1, max_size=3))
    def answer(self, results):
        for patient, outcome in zip(self.waiting[::-1], results, strict=False):
            sent = patient.names | {"reward": outcome, "response": self.response}
            answer = self.trial.post("observations", sent)
            if self.timed and not outcome and patient.days < WINDOW:
                problem(answer, 422, "follow_up_incomplete")
                continue
            ok(answer, 201)
            patient.outcome, self.news = outcome, self.news or bool(outcome)
            self.note_stop()

    @precondition(lambda self: self.timed and self.waiting)
    @rule(days=st.sampled_from([10, 30]))
    def wait(self, days):
        for server in self.servers:
            server.advance(days * DAY)
        for patient in self.patients:
            patient.days += days

    @precondition(lambda self: not self.waiting and self.response is None)
    @rule(dose=doses, results=st.lists(st.integers(0, 1), min_size=1, max_size=3))
    def treat_without_asking(self, dose, results):
        self.news, self.backfilled = False, set()
        for outcome in results:
            stored = ok(self.trial.post("observations", {"arm": str(dose + 1), "reward": outcome}))
            self.patients.append(Patient({"observation_id": stored["id"]}, dose, None, outcome))

    @rule(
        dose=doses,
        results=st.lists(st.sampled_from([0, 1, None]), min_size=1, max_size=4),
        backfill=st.booleans(),
    )
    def record_a_cohort(self, dose, results, backfill):
        listed = [{"reward": y, "response": self.response, "unit": uuid4().hex} for y in results]
        cohort = {"arm": str(dose + 1), "patients": listed, "backfill": backfill}
        ok(self.trial.post("cohorts", cohort), 201)
        self.news = self.news and backfill
        self.backfilled = (
            self.backfilled | ({dose} if 1 in results else set()) if backfill else set()
        )
        ids = {each["unit"]: each["assignment_id"] for each in patients(self.trial)}
        for each in listed:
            names = {"assignment_id": ids[each["unit"]]}
            self.patients.append(Patient(names, dose, None, each["reward"]))

    @rule()
    def close_the_cohort(self):
        assert self.trial.post("cohorts/close").status_code in (200, 409)

    @precondition(lambda self: self.enrolled)
    @rule(pick=st.integers(0, 99), change=st.sampled_from(["void", "arm", "reward"]), dose=doses)
    def correct(self, pick, change, dose):
        patient = self.enrolled[pick % len(self.enrolled)]
        if change == "void":
            patient.void = value = True
        elif change == "arm":
            patient.dose, value = dose, str(dose + 1)
        else:
            # "No toxicity" is refused inside the window.
            patient.outcome = value = dose % 2 or int(self.timed and patient.days < WINDOW)
        response = self.response if change == "reward" else None
        self.trial.correct(**patient.names, **{change: value}, response=response)
        self.news, self.backfilled = True, set()

    @rule(replica=st.integers(0, 1))
    def go_on_at_a_server_that_must_reload(self, replica):
        before = self.trial.decision()
        self.trial = Handle(self.servers[replica].api, self.trial.id)
        assert self.trial.read()["decision"]["next_dose"] == before["next_dose"]

    def note_stop(self):
        decision = self.trial.decision()
        assert self.stopped in (None, decision["reason"])
        self.stopped = decision["reason"]
        return decision

    @invariant()
    def the_records_agree_and_no_toxic_dose_is_offered(self):
        decision, status = self.note_stop(), self.trial.read()
        counts = [self.counts(dose) for dose in range(DOSES)]
        for arm, (toxic, known, treated) in zip(status["arms"], counts, strict=True):
            assert (arm["sum"], arm["observations"], arm["pending"]) == (
                toxic,
                known,
                treated - known,
            )
        following, chosen = decision["next_dose"], decision["recommendation"]
        ceiling = lowest_too_toxic(self.rule, counts)
        assert all(int(dose) <= ceiling for dose in (following, chosen) if dose)
        moving = [each for each in status["cohorts"] if not each["backfill"]]
        if not (following and moving):
            return
        current, dose = int(moving[-1]["dose"]) - 1, int(following) - 1
        if dose in self.backfilled - {0, current}:
            assert not would_leave(self.rule, counts, dose)
        if self.rule == "tite_crm" and not status["trial"]["open_cohort"]:
            assert all(patient.days < WINDOW for patient in self.waiting)
        if self.news or moving[-1]["pending"] < moving[-1]["patients"]:
            assert not must_suspend(self.rule, counts, current)
            if current and would_leave(self.rule, counts, current):
                self.seen["left"] += 1
                assert dose < current


@pytest.mark.parametrize("rule", RULES)
def test_no_order_of_requests_breaks_a_safety_rule(replicas, rule):
    """A server that did not make the last write loads the trial afresh, as after a restart."""
    seen = Counter()
    quick = settings(
        max_examples=3,
        stateful_step_count=15,
        derandomize=True,
        deadline=None,
        phases=[Phase.generate],
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(lambda: Clinic(replicas, rule, seen), settings=quick)
    assert seen
    assert_verified(replicas[0].database)


@pytest.fixture(scope="module")
def replicas(server):
    with Threaded(server.database) as other:
        yield server, other
