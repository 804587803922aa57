"""Example answers of the routes for dose trials."""

from typing import Any

_PATIENT: dict[str, Any] = {
    "unit": "P05",
    "assignment_id": "17-3fa85f645717",
    "observation_id": None,
    "cohort": 2,
    "backfill": False,
    "arm": "20mg",
    "reward": None,
    "response": None,
    "pending": True,
    "overdue": False,
    "void": False,
    "evaluable": True,
    "stratum": None,
    "started_at": "2026-03-02T09:30:00Z",
    "follow_up_days": 12.5,
    "warnings": [],
    "corrections": [],
}
_RESULT = {"dose": "20mg", "patients": 3, "toxicities": 2, "responses": None, "both": None}
_STEP = {"results": [_RESULT], "next_dose": "10mg", "stop": None, "selection": None}

TRIAL_EXAMPLES: dict[str, Any] = {
    "Patients": {"items": [_PATIENT]},
    "Pathways": {"items": [{"steps": [_STEP], "next_dose": "10mg"}]},
}
