"""Trials in the notation of the field, and the R packages' settings as designs.

`1NNN 2TEB` is two cohorts: the dose from 1, then a letter for each patient. N is neither, T a
toxicity, E a response, B both, and ? is pending.
"""

import json
from pathlib import Path

from tests.support.servers import ok
from trackstop.experiments.schemas.clock import DAY, as_datetime

REFERENCE = json.loads((Path(__file__).parents[1] / "reference" / "doses.json").read_text())
BF_BOIN = json.loads((Path(__file__).parents[1] / "reference" / "bfboin.json").read_text())
RULES = {
    "boin": {},
    "tite_boin": {"window_days": 28},
    "crm": {},
    "tite_crm": {"window_days": 28},
    "three_plus_three": {},
    "boin12": {},
}
# The settings under which each rule is the published one, and under which trials ran before the
# defaults became more cautious.
_BY_MODEL = {"elimination_cutoff": None, "select_among": "all"}
PUBLISHED = {
    rule: {"cut": "eliminated", "min_evaluable": 0}
    | (_BY_MODEL if "crm" in rule else {"pool_conflicts": False} if "boin" in rule else {})
    for rule in RULES
}
EAGER = {rule: settings | {"cut": "eager"} for rule, settings in PUBLISHED.items()}
_FIELDS = {
    "extrasafe": "extra_safe",
    "offset": "extra_safe_offset",
    "cutoff.eli": "elimination_cutoff",
    "p.saf": "p_safe",
    "p.tox": "p_toxic",
    "boundMTD": "bound_selection",
    "n.earlystop": "converge_at",
    "window": "window_days",
    "eff_limit": "min_response",
    "u_neither": "utility_neither",
    "u_both": "utility_both",
    "c_tox": "toxicity_cutoff",
    "c_eff": "futility_cutoff",
}


def design_for(section, settings=None, budget=90):
    """The request for a rule, or for a section of the reference file."""
    rule = section.removesuffix("_options")
    own = RULES[rule] | {_FIELDS.get(name, name): v for name, v in (settings or {}).items()}
    doses = own.pop("doses", len(own.get("skeleton", "12345")))
    target = own.pop("tox_limit", own.pop("target", 0.3))
    if own.pop("safety_stop", True) is False:
        own["stop_confidence"] = 1
    for name in ("coherence", "arrivals_per_day", "days_between_arrivals"):
        own.pop(name, None)
    return {
        "arms": [str(dose + 1) for dose in range(doses)],
        "goal": {"kind": "dose", "target": target},
        "max_observations": own.pop("max_patients", budget),
        "sampling": {"rule": rule} | own,
    }


def simulation_for(section, scenario):
    settings = scenario["settings"]
    design = design_for(section, PUBLISHED[section.removesuffix("_options")] | settings)
    request = {"design": design, "means": scenario["true_tox"], "cut_cohorts": False}
    if "true_eff" in scenario:
        request["responses"] = scenario["true_eff"]
    if rate := settings.get("arrivals_per_day"):
        request |= {"accrual_rate": rate, "late_share": 0.5}
    if gap := settings.get("days_between_arrivals"):
        request |= {"accrual_rate": 1 / gap, "arrivals": "fixed"}
    return request


def backfill_simulation(scenario):
    """bfboin's settings, with a month of 30 days."""
    settings = {"target": 0.25, "converge_at": 9, "backfill": {"cap": 12}, "window_days": 30}
    timing = {"accrual_rate": 0.1, "arrivals": "uniform", "late_share": 0.5, "cut_cohorts": False}
    truth = {"means": scenario["true_tox"], "responses": scenario["true_response"]}
    return {"design": design_for("boin", settings, 30)} | truth | timing


def scenarios():
    for section, known in REFERENCE.items():
        listed = known["operating_characteristics"]
        own = listed.get("not_from_a_peer", {}).get("scenarios", [])
        for scenario in (*listed.get("scenarios", ()), *own):
            yield section, scenario


def distances(scenario, found):
    """The largest difference in a selection share, in combined standard errors, and in a dose's
    patients."""
    shares = [*zip(found.selection, scenario["selected_pct"], strict=True)]
    shares.append((found.no_selection, scenario.get("none_pct", 0)))
    errors = []
    for ours, percent in shares:
        mean = (ours + percent / 100) / 2
        variance = mean * (1 - mean) * (1 / found.runs + 1 / scenario.get("trials", float("inf")))
        errors.append(abs(ours - percent / 100) / max(variance**0.5, 1e-6))
    patients = zip(found.mean_counts, scenario["patients"], strict=True)
    return max(errors), max(abs(ours - theirs) for ours, theirs in patients)


def cohorts_of(history):
    """Each cohort's dose from 1, and its patients' toxicity and response."""
    for cohort in history.split():
        letters = cohort.lstrip("0123456789")
        outcomes = [(None, None) if x == "?" else (int(x in "TB"), int(x in "EB")) for x in letters]
        yield cohort.removesuffix(letters), outcomes


def create(api, rule="boin", settings=None, budget=30):
    return api.create(**design_for(rule, settings, budget))


def published(api, rule, settings=None, budget=30):
    return create(api, rule, PUBLISHED[rule] | (settings or {}), budget)


def eager(api, rule="boin", settings=None, budget=30):
    return create(api, rule, EAGER[rule] | (settings or {}), budget)


def by_arm(trial, history):
    """One patient at a time; gives the last decision."""
    for dose, outcomes in cohorts_of(history):
        for toxicity, _ in outcomes:
            decision = ok(trial.post("observations", {"arm": dose, "reward": toxicity}))["decision"]
    return decision


def record(trial, history, **more):
    """A whole cohort at a time; gives the last decision."""
    weighs = trial.read()["design"]["sampling"]["rule"] == "boin12"
    for dose, outcomes in cohorts_of(history):
        patients = [{"reward": y, "response": e if weighs else None} for y, e in outcomes]
        answer = ok(trial.post("cohorts", {"arm": dose, "patients": patients} | more), 201)
    return answer["decision"]


def days_ago(server, days):
    return as_datetime(server.clock() - round(days * DAY)).isoformat()


def patients(trial):
    return ok(trial.get("patients"))["items"]
