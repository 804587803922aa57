"""Runs a simulated trial and a real one on the same patients, and requires the same course."""

import numpy as np

from tests.support.doses import design_for
from tests.support.servers import ok
from trackstop.design.model import Design
from trackstop.experiments.schemas.clock import DAY
from trackstop.kinds.trial.simulation.awaited import Runs
from trackstop.kinds.trial.simulation.clinic import Clinic
from trackstop.kinds.trial.simulation.timed import TimedTrials
from trackstop.simulation.results import REASONS

# No multiple of the gap between arrivals is a whole window, or the sentinel's wait.
WINDOW, GAP = 28, 8.5
BACKFILL = {"backfill": {"cap": 7}, "window_days": WINDOW}
DESIGNS = {
    "BOIN": ("boin", {}),
    "CRM": ("crm", {}),
    "3+3": ("three_plus_three", {}),
    "BOIN12": ("boin12", {}),
    "TITE-BOIN": ("tite_boin", {"sentinel_days": 10}),
    "TITE-CRM": ("tite_crm", {"cohort_size": 3}),
    "BF-BOIN": ("boin", BACKFILL),
}
CUTS = ("certain", "eliminated", "eager")


def compare(server, rule, settings, rates, budget, seed):
    """Raise AssertionError at the first difference. Give the number of patients."""
    request = design_for(rule, settings | {"doses": len(rates)}, budget)
    protocol, trial = Design(**request).protocol, server.api.create(**request)
    run = _by_arrival if protocol.is_timed or protocol.backfill else _by_patient
    simulated = run(server, trial, protocol, np.array(rates), np.random.default_rng(seed))
    status, (chosen,) = trial.read(), np.nonzero(simulated.answer[0])
    decision, arms = status["decision"], status["arms"]
    assert decision["reason"] == REASONS[simulated.reason[0]]
    assert decision["recommendation"] == (str(chosen[0] + 1) if len(chosen) else None)
    assert [arm["observations"] for arm in arms] == simulated.counts[0].tolist()
    assert [arm["sum"] for arm in arms] == simulated.sums[0].tolist()
    assert "protocol_deviation" not in trial.warnings()
    return decision["observations"]


def _ask(trial, **body):
    """The simulator supposes that a review lets the trial go on."""
    answer = trial.post("assignments", body)
    if answer.status_code == 409 and trial.decision()["held"]:
        ok(trial.post("reopen", {"note": "Reviewed"}))
        answer = trial.post("assignments", body)
    return None if answer.status_code == 409 else ok(answer, 201)


def _by_patient(server, trial, protocol, rates, random):
    run = Runs.starting(protocol, 1)
    while not run.ending[0]:
        asked, dose = _ask(trial), run.dose[0]
        assert asked["arm"] == str(dose + 1)
        toxic, responds = int(random.random() < rates[dose]), int(random.random() < 0.5)
        trial.tell(asked, toxic, response=responds)
        responded = np.array([[responds * (1 - toxic), responds * toxic]])
        run = run.after(protocol, np.array([1]), np.array([toxic]), responded)
    return run.ended(protocol, Clinic())


def _by_arrival(server, trial, protocol, rates, random):
    responses = (0.5,) * len(rates) if protocol.backfill else None
    clinic = Clinic(accrual_rate=1 / GAP, arrivals="fixed", responses=responses)
    run = TimedTrials(protocol, rates, clinic, 1, random)
    ended, size = run.run(), run.enrolled[0]
    places = {round(day / GAP): place for place, day in enumerate(run.started[0, :size])}
    arrival, began, waiting = 0, server.clock(), {}
    while arrival <= max(places) or waiting:
        now, outcomes = arrival * GAP, []
        for place, asked in list(waiting.items()):
            onset, end = run.toxic_at[0, place], run.started[0, place] + WINDOW
            seen = {"assignment_id": asked["id"], "reward": int(onset < np.inf)}
            if now >= end:
                outcomes.append(seen | {"response": int(run.responds[0, place])})
                del waiting[place]
            elif now >= onset:
                outcomes.append(seen)
        if outcomes:
            trial.tell_many(outcomes)
        asked = _ask(trial) or (protocol.backfill and _ask(trial, backfill=True))
        place = places.get(arrival)
        expected = None if place is None else str(run.given[0, place] + 1)
        assert (asked["arm"] if asked else None) == expected, f"on day {now}"
        if asked:
            waiting[place] = asked
        arrival += 1
        server.advance((began + arrival * GAP * DAY - server.clock()) * 86_400 / DAY)
    return ended
