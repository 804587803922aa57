"""Far more histories than a server could take: no design offers a dose that it would leave."""

import random
from collections import Counter

import pytest

from tests.support.dose_safety import SETTINGS, lowest_too_toxic, would_leave
from tests.support.doses import RULES, design_for
from trackstop.core.design.model import Design
from trackstop.core.dosing.cohorts import Course, Patient
from trackstop.core.dosing.standing import replay

DOSES, BUDGET = 4, 24


def history(protocol, chance):
    """Patients who are asked for, answered, corrected, or treated at any dose."""
    patients, closed, backfill = [], set(), set()
    for _ in range(25):
        standing = replay(protocol, Course(patients, closed, backfill))
        yield patients, standing
        outcome, move = int(chance.random() < 0.3), chance.random()
        waiting = [place for place, each in enumerate(patients) if each.toxicity is None]
        if standing.places and move < 0.7:
            dose, outcome = standing.dose, chance.choice([outcome, outcome, None])
            patients.append(Patient(standing.cohort, dose, dose, outcome, 1, asked=True))
        elif waiting or (patients and move < 0.85):
            place = chance.choice(waiting or range(len(patients)))
            patients[place] = patients[place]._replace(toxicity=outcome)
        else:
            number, dose = 1 + max((p.cohort for p in patients), default=0), chance.randrange(DOSES)
            patients.append(Patient(number, dose, dose, outcome, 1))
            for marked in chance.choice([[], [closed], [closed, backfill]]):
                marked.add(number)


@pytest.mark.parametrize("rule", RULES)
def test_no_history_is_offered_a_dose_that_the_rules_would_leave(rule):
    settings = {"doses": DOSES, "cohort_size": 3} | SETTINGS.get(rule, {})
    protocol = Design(**design_for(rule, settings, BUDGET)).protocol
    chance, seen = random.Random(rule), Counter()
    for _ in range(8):
        for patients, standing in history(protocol, chance):
            if not standing.places or not patients:
                continue
            here = [[p.toxicity for p in patients if p.given == dose] for dose in range(DOSES)]
            counts = [(each.count(1), len(each) - each.count(None), len(each)) for each in here]
            assert len(patients) + standing.places <= BUDGET
            assert standing.dose <= max(patient.given for patient in patients) + 1
            assert standing.dose < lowest_too_toxic(rule, counts)
            last = [each for each in standing.cohorts if not each.backfill][-1:]
            for cohort in last:
                informed = cohort.dose and cohort.pending < cohort.patients
                if informed and would_leave(rule, counts, cohort.dose):
                    seen["left"] += 1
                    assert standing.dose < cohort.dose
    assert seen["left"]
