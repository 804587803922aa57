"""What an experiment sets out to show, with true rates that make it hard and that make it easy."""

from collections.abc import Callable
from typing import NamedTuple

MARGIN = 0.1
REFUND = {"name": "refund", "direction": "minimize", "margin": MARGIN}


class Claim(NamedTuple):
    design: dict
    trap: dict
    """Each arm's rates, of the reward and of any guardrail, at which an answer is wrong by a
    hair."""
    is_wrong: Callable[[dict], bool]
    """Whether a decision is wrong at those rates."""
    victim: str
    """The arm whose events, if they went unseen, would lead to that wrong answer. They are the
    guardrail's events if there is one."""
    clear: dict
    """Rates at which the experiment should soon stop."""


def names(*arms):
    return lambda decision: decision["recommendation"] in arms


CLAIMS = {
    "best": Claim({}, {"a": [0.3], "b": [0.301]}, names("a"), "b", {"a": [0.3], "b": [0.48]}),
    "minimize": Claim(
        {"goal": {"direction": "minimize"}},
        {"a": [0.301], "b": [0.3]},
        names("a"),
        "a",
        {"a": [0.48], "b": [0.3]},
    ),
    "three arms": Claim(
        {},
        {"a": [0.3], "b": [0.301], "c": [0.2]},
        names("a", "c"),
        "b",
        {"a": [0.3], "b": [0.5], "c": [0.2]},
    ),
    "epsilon": Claim(
        {"goal": {"epsilon": MARGIN}},
        {"a": [0.3], "b": [0.401]},
        names("a"),
        "b",
        {"a": [0.3], "b": [0.38]},
    ),
    "control": Claim(
        {"goal": {"kind": "control", "control": "a", "epsilon": MARGIN}},
        {"a": [0.3], "b": [0.401], "c": [0.2]},
        lambda decision: decision["selected"] != ["b"],
        "b",
        {"a": [0.3], "b": [0.52], "c": [0.2]},
    ),
    "guardrail": Claim(
        {"metrics": [REFUND]},
        {"a": [0.3, 0.25], "b": [0.55, 0.351]},
        names("b"),
        "b",
        {"a": [0.3, 0.3], "b": [0.55, 0.22]},
    ),
}
