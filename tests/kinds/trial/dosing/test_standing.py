"""Far more histories than a server could take: no design offers a dose that it would leave."""

import random
from collections import Counter

import pytest

from tests.support.dose_safety import SETTINGS, lowest_too_toxic, must_suspend, would_leave
from tests.support.doses import RULES, design_for
from trackstop.design.model import Design
from trackstop.kinds.trial.dosing.cohorts import Course, Patient
from trackstop.kinds.trial.dosing.replay import replay

DOSES, BUDGET = 4, 24


def history(protocol, chance):
    """Patients who are asked for, answered late, corrected, or treated at any dose."""
    patients, closed, backfill, turns, news = [], set(), set(), [], 0
    for record in range(1, 31):
        course = Course(patients, closed, backfill, last_news=news, reviewed=True)
        standing = replay(protocol, course, turns)
        assert repr(standing) == repr(replay(protocol, course)), "kept turns changed the result"
        yield course, standing
        outcome, move = int(chance.random() < 0.3), chance.random()
        waiting = [place for place, each in enumerate(patients) if each.toxicity is None]
        if standing.places and move < 0.55:
            dose, outcome = standing.dose, chance.choice([outcome, outcome, None])
            patients.append(
                Patient(standing.cohort, dose, dose, outcome, 1, asked=True, number=record)
            )
        elif waiting and move < 0.62:
            patients = [each._replace(started=each.started - 15) for each in patients]
        elif patients and move < 0.85:
            place = chance.choice(waiting if waiting and move < 0.8 else range(len(patients)))
            given = chance.randrange(DOSES) if move > 0.83 else patients[place].given
            patients[place] = patients[place]._replace(toxicity=outcome, given=given)
            if outcome or place not in waiting:
                news = record
        else:
            number, dose = 1 + max((p.cohort for p in patients), default=0), chance.randrange(DOSES)
            patients.append(
                Patient(number, dose, dose, int(chance.random() < 0.5), 1, number=record)
            )
            for marked in chance.choice([[], [closed], [closed, backfill], [closed, backfill]]):
                marked.add(number)


def check(rule, cut, course, standing, seen):
    patients = course.patients
    here = [[p.toxicity for p in patients if p.given == dose] for dose in range(DOSES)]
    counts = [(each.count(1), len(each) - each.count(None), len(each)) for each in here]
    assert len(patients) + standing.places <= BUDGET
    assert standing.dose <= max(patient.given for patient in patients) + 1
    # Elimination is judged at the planned size of a cohort that is open or was cut short.
    empty = standing.data.unfilled[0].copy()
    empty[standing.dose] += standing.room * (standing.open == standing.cohort and cut != "eager")
    planned = [
        (y, known + more, n + more) for (y, known, n), more in zip(counts, empty, strict=True)
    ]
    assert standing.dose < lowest_too_toxic(rule, planned)
    moving = [each for each in standing.cohorts if not each.backfill]
    if not moving:
        return
    last = moving[-1]
    news = any(each.number < course.last_news for each in patients if each.cohort == last.number)
    decides = cut == "eager" or standing.step is not None
    if decides and (news or last.pending < last.patients):
        assert not must_suspend(rule, counts, last.dose)
        if last.dose and would_leave(rule, counts, last.dose):
            seen["left"] += 1
            assert standing.dose < last.dose
    strays = {each.given for each in patients if each.toxicity and each.cohort >= last.number}
    for dose in strays - {0, last.dose}:
        if would_leave(rule, counts, dose):
            seen["avoided"] += 1
            assert standing.dose != dose
    if rule == "tite_crm" and standing.open is None:
        assert all(each.started > -28 for each in patients if each.toxicity is None)


@pytest.mark.slow
@pytest.mark.parametrize("cut", ["certain", "eliminated", "eager"])
@pytest.mark.parametrize("rule", RULES)
def test_no_history_is_offered_a_dose_that_the_rules_would_leave(rule, cut):
    settings = {"doses": DOSES, "cohort_size": 3, "cut": cut} | SETTINGS.get(rule, {})
    protocol = Design(**design_for(rule, settings, BUDGET)).protocol
    chance, seen = random.Random(rule), Counter()
    for _ in range(12):
        for course, standing in history(protocol, chance):
            if standing.places and course.patients:
                check(rule, cut, course, standing, seen)
    assert seen.keys() == {"left", "avoided"}
