"""Example answers for the OpenAPI document, by the name of their schema."""

from typing import Any

from trackstop.experiments.schemas.teams import Delivery, StoredKey, Webhook
from trackstop.kinds.trial.examples import TRIAL_EXAMPLES

_AT = "2026-03-02T09:30:00Z"
_DECISION = {
    "state": "running",
    "stop": False,
    "reason": None,
    "confident": False,
    "recommendation": "green",
    "selected": None,
    "statistic": 1.59,
    "threshold": 4.71,
    "risk": 1.0,
    "guarantee": "proven",
    "held": False,
    "withdrawn": False,
    "observations": 1780,
    "pending": 3,
    "remaining": None,
    "remaining_range": None,
    "next_dose": None,
    "summary": "Keep going: “green” leads after 1,780 observations.",
    "warnings": [],
}
_ASSIGNMENT = {
    "id": "17-3fa85f645717",
    "arm": "green",
    "payload": {"colour": "#0a7"},
    "unit": "visitor-17",
    "state": "running",
    "round": 1,
}
_RECORD = _ASSIGNMENT | {"at": _AT, "pending": False, "reward": 1, "void": False}
_OBSERVATION = {
    "id": "order-1",
    "assignment_id": _ASSIGNMENT["id"],
    "unit": "visitor-17",
    "arm": "green",
    "reward": 1,
    "at": _AT,
    "occurred_at": _AT,
    "pending": False,
    "corrected": False,
    "void": False,
}
_LISTED = {
    "id": "checkout",
    "name": "Checkout button",
    "description": None,
    "created_at": _AT,
    "decision": _DECISION,
}
_ARMS = [
    {
        "name": name,
        "observations": count,
        "pending": pending,
        "sum": total,
        "mean": round(total / count, 4),
    }
    | {"low": low, "high": high, "weight": 0.5, "eliminated": False}
    for name, count, pending, total, low, high in (
        ("blue", 900, 1, 41, 0.025, 0.074),
        ("green", 880, 2, 57, 0.039, 0.098),
    )
]
_CHECKPOINT = {"at": _AT, "event": "look", "author": None, "note": None} | {
    name: _DECISION[name]
    for name in (
        "observations",
        "statistic",
        "threshold",
        "risk",
        "recommendation",
        "next_dose",
        "summary",
    )
}
_IMPORT = {
    "id": "import-5d41402abc4b2a76b9719d911017c592",
    "accepted": 1780,
    "left_out": [{"cause": "empty_reward", "rows": 2, "lines": [14, 903]}],
    "arms": [{field: arm[field] for field in ("name", "observations", "sum")} for arm in _ARMS],
}

ANSWERS: dict[str, dict[str, Any]] = {
    **TRIAL_EXAMPLES,
    "Results": {
        "by": "device",
        "metric": None,
        "reference": "blue",
        "provisional": False,
        "segments": [
            {
                "value": "mobile",
                "arms": [
                    {"name": "blue", "observations": 6000, "pending": 0, "mean": 0.05}
                    | {"difference": None, "lift": None},
                    {"name": "green", "observations": 6000, "pending": 0, "mean": 0.07}
                    | {"difference": {"estimate": 0.02, "low": 0.004, "high": 0.036}}
                    | {"lift": {"estimate": 0.4, "low": 0.07, "high": 0.83}},
                ],
            }
        ],
        "differs": False,
        "summary": "No effect has been shown to differ by device.",
        "warnings": [],
    },
    "Decision": _DECISION,
    "Decided": {"decision": _DECISION},
    "CohortRecorded": {"decision": _DECISION, "repeated": []},
    "Observed": {"id": "order-1", "stored": True, "decision": _DECISION},
    "ObservedBatch": {"accepted": 98, "duplicates": 2, "ignored": 0, "decision": _DECISION},
    "Corrected": {"id": "correction-3571", "decision": _DECISION},
    "Imported": _IMPORT
    | {"duplicates": 0, "dry_run": False, "decision": _DECISION}
    | {"columns": [{"name": "variant", "role": "arm"}, {"name": "bought", "role": "reward"}]}
    | {"unread_columns": ["country"], "metrics": [], "periods": []},
    "Page_ImportRecord_": {
        "items": [_IMPORT | {"at": _AT, "author": "shop", "void": False, "options": {}}],
        "next_cursor": None,
    },
    "Assignment": _ASSIGNMENT,
    "AssignmentBatch": {"assignments": [_ASSIGNMENT]},
    "Page_AssignmentRecord_": {"items": [_RECORD], "next_cursor": None},
    "Page_ObservationRecord_": {"items": [_OBSERVATION], "next_cursor": None},
    "Page_ListedExperiment_": {"items": [_LISTED], "next_cursor": None},
    "Overview": {"items": [_LISTED], "next_cursor": None, "total": 1}
    | {"counts": {"withdrawn": 0, "held": 0, "tied": 0, "warned": 0, "decided": 0}},
    "ExperimentStatus": _LISTED
    | {"design": {"arms": ["blue", "green"]}, "accept": [], "arms": _ARMS}
    | {"serve": None, "disabled": [], "coverage": 1, "overrides": {}},
    "Allocation": {
        "round": 2,
        "weights": {"blue": 0.49, "green": 0.51},
        "opened_at": _AT,
        "state": "running",
    },
    "Plan": {
        "weights": [0.16, 0.427, 0.413],
        "characteristic_time": 1155.5,
        "lower_bound": 3062.0,
        "expected_observations": 5987,
        "guarantee": "proven",
    },
    "Characteristics": {
        "runs": 200,
        "mean_observations": 6032.2,
        "standard_error": 228.5,
        "quantiles": {"0.1": 2556, "0.5": 5512, "0.9": 10018},
        "error_rate": 0,
        "undecided_rate": 0,
        "selection": [0, 1, 0],
        "mean_counts": [1092.7, 2570.6, 2368.9],
        "reasons": {"confident": 1},
    },
    "EvaluationFailure": {
        "key": "checkout",
        "errorCode": "TARGETING_KEY_MISSING",
        "errorDetails": "The context needs a targetingKey.",
    },
    "Surface": {
        "point": {"price": 20},
        "x": {"name": "price", "values": [10, 20, 30]},
        "y": None,
        "mean": [0.61, 0.98, 0.72],
        "low": [0.42, 0.89, 0.57],
        "high": [0.8, 1.07, 0.87],
        "observations": 1780,
    },
    **{
        f"Page_{kind.__name__}_": {
            "items": kind.model_json_schema()["examples"],
            "next_cursor": None,
        }
        for kind in (StoredKey, Webhook, Delivery)
    },
    "Page_TimelineEvent_": {
        "items": [{"sequence": 412, "at": _AT, "event": "pause", "author": "shop", "void": False}],
        "next_cursor": None,
    },
    "Phases": {
        "items": [
            {"number": 1, "id": "checkout", "started_at": _AT, "ended_at": None, "first_round": 1}
            | {"arms": ["blue", "green", "red"], "delta": 0.05, "redraw": False}
            | {"author": None, "note": None, "decision": _DECISION}
        ]
    },
    "Synced": {
        "decision": _DECISION,
        "observations": 1780,
        "previous_observations": 1201,
        "grown": 1,
        "corrected": 0,
        "before_their_round": 0,
    },
    "WarehousePlan": {
        "basis": "1.0",
        "design": {"arms": ["blue", "green"], "reward": {"family": "bernoulli", "event": "Paid"}},
        "now": _AT,
        "first_round": 1,
        "rounds_opened_at": [],
    }
    | dict.fromkeys(("drawn_since", "since", "until", "counted_until", "synced_at")),
    "Received": {
        "success": True,
        "accepted": 99,
        "rejected": [{"index": 4, "message_id": "m-5", "detail": "properties must be an object"}],
    },
    "Page_StreamMessage_": {
        "items": [
            {"message_id": "order-1042", "type": "track", "event": "Signed Up", "ids": ["ann"]}
            | {"at": _AT, "received_at": _AT, "properties": {}, "fault": None, "uses": []}
            | {"detail": "No running experiment listens for this event."}
        ],
        "next_cursor": None,
    },
    "EventNames": {
        "items": [{"name": "Signed Up", "sampled": 1000, "last_received_at": _AT, "properties": []}]
    },
    "Excluded": {"units": 12},
    "Page_Exclusion_": {
        "items": [{"unit": "ann", "prefix": None, "at": _AT, "author": "ops", "reason": "Staff."}],
        "next_cursor": None,
    },
    "History": {"items": [_CHECKPOINT]},
    "Problem": {
        "type": "about:blank",
        "title": "Unprocessable Content",
        "status": 422,
        "detail": "/reward: a bernoulli reward is 0 or 1, not 0.5",
        "code": "invalid_reward",
        "errors": [{"pointer": "/reward", "detail": "a bernoulli reward is 0 or 1, not 0.5"}],
    },
}
