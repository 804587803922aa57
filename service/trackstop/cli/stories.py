"""The experiments of `trackstop demo`, each with the truth that it must find."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from random import Random
from typing import Any

Json = dict[str, Any]
Behaviour = Callable[[Random, Json], Json | None]
"""What is reported for an assignment, if anything: an outcome, or else an `event`."""


@dataclass(frozen=True)
class Story:
    design: Json
    behaviour: Behaviour
    arrivals: int
    every_ticks: int = 1


def at_rates(
    design: Json, rates: Mapping[str, float], arrivals: int, every_ticks: int = 1
) -> Story:
    def behaviour(random: Random, asked: Json) -> Json:
        return {"reward": random.random() < rates[asked["arm"]]}

    return Story(design | {"arms": list(rates)}, behaviour, arrivals, every_ticks)


# The chance of an order, and of a complaint.
OFFERS = {"No offer": (0.2, 0.03), "Free shipping": (0.28, 0.03), "Countdown timer": (0.31, 0.14)}


def _shops(random: Random, asked: Json) -> Json:
    buys, complains = (random.random() < chance for chance in OFFERS[asked["arm"]])
    order = round(random.lognormvariate(3.4, 0.5), 2)
    return {"reward": order * buys, "metrics": {"complaint": int(complains)}}


def _subscribes(random: Random, asked: Json) -> Json:
    price = asked["point"]["price"]
    return {"reward": price * (random.random() < 1 / (1 + math.exp((price - 20) / 4)))}


def _orders_more_on_a_phone(random: Random, asked: Json) -> Json | None:
    is_helped = asked["arm"] == "One page" and asked["attributes"]["device"] == "phone"
    return {"event": "Order Completed"} if random.random() < 0.1 + 0.12 * is_helped else None


def _one_arm_reports_only_clicks(random: Random, asked: Json) -> Json | None:
    clicks = random.random() < 0.3
    return {"reward": clicks} if clicks or asked["arm"] == "Photo" else None


# The list shows the newest first. With these seeds each is decided, or held, within three minutes.
STORIES = (
    at_rates(
        {
            "id": "dose-escalation",
            "name": "Phase I dose escalation",
            "description": "Simulated patients. Which dose is toxic for 30% of them?",
            "goal": {"kind": "dose", "target": 0.3},
            "max_observations": 36,
            "seed": 2,
        },
        {"10 mg": 0.03, "20 mg": 0.08, "40 mg": 0.15, "80 mg": 0.3, "160 mg": 0.55, "240 mg": 0.7},
        arrivals=1,
        every_ticks=4,
    ),
    at_rates(
        {
            "id": "opening-move",
            "name": "Opening move",
            "description": "Simulated games. Which move wins most against the best reply?",
            "goal": {
                "kind": "move",
                "epsilon": 0.02,
                "tree": {
                    move: {reply: f"{move} / {reply}" for reply in ("Block", "Attack")}
                    for move in ("Centre", "Corner", "Edge")
                },
            },
            "seed": 1,
        },
        {"Centre / Block": 0.55, "Centre / Attack": 0.65, "Corner / Block": 0.45}
        | {"Corner / Attack": 0.8, "Edge / Block": 0.5, "Edge / Attack": 0.3},
        arrivals=10,
    ),
    Story(
        {
            "id": "monthly-price",
            "name": "Monthly price",
            "description": "Simulated visitors. Which price from 5 to 40 earns the most?",
            "space": {"price": {"low": 5, "high": 40, "step": 1}},
            "reward": {"family": "bounded", "low": 0, "high": 40},
            "goal": {"epsilon": 0.5},
            "fallback_arm": "price=10",
            "seed": 1,
        },
        _subscribes,
        arrivals=40,
        every_ticks=4,
    ),
    Story(
        {
            "id": "home-banner",
            "name": "Home page banner",
            "description": "A simulated mistake: one arm reports only clicks, so the test is held.",
            "arms": ["Photo", "Illustration"],
            "seed": 1,
        },
        _one_arm_reports_only_clicks,
        arrivals=40,
        every_ticks=2,
    ),
    Story(
        {
            "id": "basket-offer",
            "name": "Basket offer",
            "description": "Simulated shoppers. Which offer earns most, with no more complaints?",
            "arms": list(OFFERS),
            "reward": {"family": "numeric"},
            "goal": {"epsilon": 0.3},
            "metrics": [{"name": "complaint", "direction": "minimize", "margin": 0.02}],
            "seed": 1,
        },
        _shops,
        arrivals=40,
    ),
    at_rates(
        {
            "id": "welcome-email",
            "name": "Welcome email",
            "description": "Simulated readers. Which new emails get more clicks than today's?",
            "goal": {"kind": "control", "control": "Current email", "epsilon": 0.01},
            "seed": 2,
        },
        {"Current email": 0.2, "Short and plain": 0.26, "Checklist": 0.28, "Video tour": 0.15},
        arrivals=40,
    ),
    Story(
        {
            "id": "one-page-checkout",
            "name": "One-page checkout",
            "description": "A simulated site that sends events. Does it help on every device?",
            "arms": ["Three steps", "One page"],
            "reward": {"event": "Order Completed"},
            "window": {"seconds": 4, "grace_seconds": 1},
            "min_seconds": 0,
            "min_observations": 6000,
            "segments": ["device"],
            "seed": 1,
        },
        _orders_more_on_a_phone,
        arrivals=40,
    ),
    at_rates(
        {
            "id": "checkout-button",
            "name": "Checkout button",
            "description": "Simulated visitors. Which label sells the most?",
            "seed": 1,
        },
        {"Buy now": 0.11, "Complete order": 0.15, "Pay securely": 0.1, "Continue": 0.05},
        arrivals=40,
    ),
)
