"""Every way of entering the same patients gives the same trial."""

import pytest
from hypothesis import HealthCheck, Phase, assume, example, given, settings
from hypothesis import strategies as st

from tests.support.doses import create
from tests.support.servers import ok

WAYS = ("ask", "by dose", "cohort", "cohort with the last", "log")


def enter(trial, way, earlier, new):
    """`new` are patients of one cohort, as (unit, dose, toxicity). `earlier` are its others."""
    dose = new[0][1]
    if way == "ask":
        for unit, _, toxicity in new:
            assignment = trial.ask(unit)
            assert assignment["arm"] == dose
            trial.tell(assignment, toxicity)
    elif way == "by dose":
        trial.tell_many([{"arm": dose, "reward": toxicity} for _, _, toxicity in new])
    elif way == "log":
        log = "unit,arm,reward\n" + "".join(f"{unit},{arm},{y}\n" for unit, arm, y in new)
        ok(
            trial.api.post(f"{trial.path}/imports", content=log, params={"repeats": "separate"}),
            201,
        )
    else:
        again = earlier[-1:] if way == "cohort with the last" else []
        listed = [{"unit": unit, "reward": toxicity} for unit, _, toxicity in again + new]
        ok(trial.post("cohorts", {"arm": dose, "patients": listed}), 201)


def course(trial):
    status = trial.read()
    decision = [status["decision"][name] for name in ("next_dose", "reason", "current_selection")]
    return decision, status["cohorts"], status["arms"], sorted(trial.warnings())


@pytest.mark.slow
@pytest.mark.parametrize("rule", ["boin", "crm", "three_plus_three", "tite_boin"])
@settings(
    max_examples=6,
    deadline=None,
    derandomize=True,
    database=None,
    phases=[Phase.explicit, Phase.generate],
    suppress_health_check=list(HealthCheck),
)
@given(
    toxicities=st.lists(st.sampled_from([0, 0, 0, 1]), min_size=12, max_size=12),
    ways=st.lists(st.sampled_from(WAYS), min_size=12, max_size=12),
)
@example(toxicities=[0] * 9 + [1, 0, 0], ways=["ask"] * 10 + ["cohort"] * 2)
@example(toxicities=[0] * 9 + [1, 0, 0], ways=["cohort"] * 10 + ["by dose", "cohort"])
def test_the_trial_does_not_depend_on_how_its_patients_were_entered(server, rule, toxicities, ways):
    """The first trial's patients are all asked for. The second gets them in a mixture of ways."""
    # With a window of a moment, "no toxicity" can be posted at once.
    own = {"window_days": 1e-9} if rule == "tite_boin" else {}
    asked, mixed = (create(server.api, rule, own, 15) for _ in range(2))
    cohorts = {}
    for number, toxicity in enumerate([*toxicities, 0, 0]):
        # A short cohort that is posted whole is closed, so the last one is finished first.
        status = asked.read()
        fills = status["trial"]["open_cohort"] and not status["cohorts"][-1]["next_dose"]
        if status["decision"]["next_dose"] is None or (number >= len(toxicities) and not fills):
            break
        assignment = asked.ask(unit := f"P{number}")
        asked.tell(assignment, toxicity)
        cohorts.setdefault(assignment["round"], []).append((unit, assignment["arm"], toxicity))
    ways = iter(ways + ["log"] * 3)
    for members in cohorts.values():
        parts, named, is_closed = [], [], False
        for patient in members:
            way = next(ways)
            way = "cohort" if way == "ask" and is_closed else way
            is_closed |= way.startswith("cohort") and not parts
            if parts and parts[-1][0] == way:
                parts[-1][1].append(patient)
            else:
                parts.append((way, [patient]))
        for place, (way, new) in enumerate(parts):
            # A short cohort that is posted is closed, and that decision can end the trial.
            assume(not (place and is_closed and mixed.decision()["stop"]))
            enter(mixed, way, named, new)
            named += [] if way == "by dose" else new
    assert course(mixed) == course(asked)
