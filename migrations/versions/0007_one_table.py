"""One table of totals in place of four, one statistical method, and windows that close by time.

The totals are not converted. Every state is left with no `saved_at`, and is rebuilt from its
records before the transaction ends.
"""

import json
import math
from collections.abc import Iterable
from decimal import Context, Decimal

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

BIG, INT, TEXT = sa.BigInteger, sa.Integer, sa.Text
EXACT = Context(prec=200)
# Accepted warnings under their new codes. Those that no longer exist are dropped.
RENAMED = {
    "only_conversions": ["missing_outcomes", "only_conversions"],
    "late_outcomes": ["missing_outcomes"],
    "unequal_response": ["missing_outcomes", "unequal_response"],
    "units_switched": ["missing_outcomes"],
    "repeated_events": ["outcomes_refused"],
    "metric_never_posted": ["reward_never_posted"],
    "metric_overcounted": ["running_totals"],
    **{code: [] for code in ("outcomes_not_final", "arms_never_together", "covariate_imbalance")},
    **{code: [] for code in ("misdated_rewards", "missed_window", "evidence_held_back")},
}
# Release 1.1.0 did not keep which units lay behind these holds.
ONLY_COUNTED = {"units_switched", "repeated_events"}
# The questions that a hold may now raise, besides those under its new codes.
ALSO_RAISES = {
    "repeated_events": ["missing_outcomes"],
    "outcomes_refused": ["missing_outcomes"],
    "evidence_held_back": ["missing_outcomes"],
    "missed_window": ["outcomes_refused"],
}
# It kept the refused amounts of at most this many units for each series.
MOST_KEPT = 500
# Repeated events held a space once they could move its mean by this share of epsilon.
LOST_EVENTS = 0.1
# These warnings are worded afresh whenever a decision is.
REWORDED = {"no_longer_supported", "placeholder_units", "no_patient_protection", "leaders_tied"}
KEPT_COUNTERS = (
    "sequence",
    "assignments",
    "corrections",
    "events",
    "due_at",
    "paused",
    "checkpoint_at",
)
# What a space and a tree remember. A comparison's look remembers nothing any more.
KEPT_MEMORIES = ("fit", "leader", "bests", "blockers", "handicaps", "queue", "queued_at")


def upgrade() -> None:
    _add_tables()
    found = _run("SELECT key, design FROM experiments JOIN states ON experiment = key").all()
    for key, design in found:
        _convert(key, json.loads(design))
    for table in ("arms", "round_totals", "blocks", "shapes"):
        op.drop_table(table)


def _add_tables() -> None:
    op.create_table(
        "periods",
        _owner("periods"),
        sa.Column("start", BIG, primary_key=True),
        sa.Column("source", INT, nullable=False),
        sa.Column("before", BIG, nullable=False),
        sa.Column("round", INT),
        sa.Column("key", TEXT),
        sa.Column("final", sa.Boolean, nullable=False),
        sa.Column("split", TEXT),
        sa.Column("saved", BIG, nullable=False),
    )
    op.create_table(
        "cells",
        _owner("cells"),
        sa.Column("period", BIG, primary_key=True),
        sa.Column("arm", INT, primary_key=True),
        sa.Column("segment", TEXT, primary_key=True),
        sa.Column("saved", BIG, nullable=False),
        sa.Column("content", TEXT, nullable=False),
    )
    op.create_table(
        "asides",
        _owner("asides"),
        sa.Column("subject", BIG, primary_key=True),
        sa.Column("content", TEXT, nullable=False),
    )
    op.add_column("rounds", sa.Column("detail", TEXT))
    op.add_column(
        "states", sa.Column("stale", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.add_column("states", sa.Column("saved_at", BIG))
    op.create_index("assignments_time", "assignments", ["experiment", "at", "sequence"])


def _convert(key: int, design: dict) -> None:
    stored = _run("SELECT progress, decision FROM states WHERE experiment = :key", key=key).one()
    old, decision = map(json.loads, stored)
    memories = dict(_run("SELECT name, value FROM memories WHERE experiment = :key", key=key).all())
    progress = _progress(key, design, old, decision, memories)
    holds = _holds(design, old, decision)
    progress["has_asides"] = _set_aside(key, old.get("sending", {}), holds)
    if old.get("accepted") is not None:
        progress["answers"] = {"accept": _still_accepted(old["accepted"], holds)}
    if "mostly_clipped" in _codes(decision):
        _keep_clipped(key, old["sending"]["clipped"])
    _run(
        "UPDATE states SET progress = :text WHERE experiment = :key", key=key, text=_text(progress)
    )
    design.pop("method", None)
    design = {"on_stop": "recommendation", "min_seconds": 0} | design
    design["accept"] = _still_accepted(design.get("accept", []), holds)
    _run("UPDATE experiments SET design = :text WHERE key = :key", key=key, text=_text(design))
    for name in memories.keys() - {*KEPT_MEMORIES}:
        _run("DELETE FROM memories WHERE experiment = :key AND name = :name", key=key, name=name)
    credit = _run("SELECT arm, credit FROM arms WHERE experiment = :key AND credit > 0", key=key)
    _run(
        "INSERT INTO memories VALUES (:key, 'credit', :text)",
        key=key,
        text=_text(dict(credit.all())),
    )
    _convert_summaries(key, len(design["arms"]))


def _progress(key: int, design: dict, old: dict, decision: dict, memories: dict) -> dict:
    sending, stop, is_space = old.get("sending", {}), old["stop"], "space" in design
    new = {name: old[name] for name in KEPT_COUNTERS if name in old}
    new["controls"] = {k: v for k, v in old.get("controls", {}).items() if k != "switched"}
    new["placeholders"] = sending.get("placeholders", [])
    mark = "closed" if design["window"] else "expired"
    new[mark] = _mark(key, old[mark])
    if old["pilot"] is not None:
        members = {
            number: kept[1] if kept else 0 for number, kept in old["pilot"]["rewards"].items()
        }
        new["pilot"] = {
            "members": members,
            "state": "complete" if old["pilot"]["complete"] else "open",
        }
    if stop is not None:
        new["stop"] = stop | {"sequence": stop.get("sequence") or old["sequence"]}
        if is_space and "model" not in design and stop["reason"] == "confident":
            new["stop"]["reason"] = "converged"
    new["finding"] = dict(old["finding"])
    if not is_space and design["stopping"]["rule"] not in ("boin", "trial"):
        new["finding"] |= _finding(design, old["finding"], decision, memories)
        if stop is None:
            # This makes a look due at once.
            new["looks"] = {"changes": 1, "at_time": 1}
    return new


def _finding(design: dict, old: dict, decision: dict, memories: dict) -> dict:
    """What a comparison's or a tree's finding did not hold before."""

    def arms(name: str) -> int:
        flags = json.loads(memories.get(name, "[[]]"))[0]
        return sum(1 << arm for arm, flag in enumerate(flags) if flag)

    leader = 0 if old["recommendation"] is None else 1 << old["recommendation"]
    chosen = sum(1 << arm for arm in old["selected"] or ())
    eliminates = design["sampling"]["rule"] != "uniform"
    return {
        "answer": arms("answer") or (leader if old["selected"] is None else chosen),
        "eliminated": arms("harmful") | arms("eliminated") * eliminates,
        "guarantee": None if decision["withdrawn"] else decision["guarantee"],
        "held": decision["held"],
        "warnings": [each for each in decision["warnings"] if each["code"] not in REWORDED],
    }


def _mark(key: int, sequence: int) -> list[int]:
    """The time and number of the last assignment that had timed out."""
    found = _run(
        'SELECT "at", sequence FROM assignments WHERE experiment = :key AND sequence <= :last'
        " ORDER BY sequence DESC LIMIT 1",
        key=key,
        last=sequence,
    )
    return list(found.first() or (0, 0))


def _codes(decision: dict) -> set[str]:
    return {each["code"] for each in decision["warnings"]}


def _holds(design: dict, old: dict, decision: dict) -> set[str]:
    """The warnings that keep a stop back, or would if the experiment were reopened."""
    if decision["confident"] and not decision["withdrawn"]:
        return set()
    codes = set(old.get("doubts", ())).union(*old.get("metric_doubts", {}).values())
    if "space" in design:
        codes = _codes(decision)
        harmless = LOST_EVENTS * design["goal"]["epsilon"] * decision["observations"]
        if old["sending"]["repeated_amount"] <= harmless:
            codes.discard("repeated_events")
    accepted = old.get("accepted")
    return codes.difference(design.get("accept", ()) if accepted is None else accepted)


def _set_aside(key: int, sending: dict, holds: set[str]) -> bool:
    """Put the amounts that were refused, or came too late, beside their units.

    Where nothing says which units a hold was about, all of them are put in doubt. Otherwise the
    first look after the upgrade would end the hold, and could stop with the wrong answer.

    It says whether any unit now has something beside it.
    """
    by_subject: dict[str, dict[str, float]] = {}
    is_in_doubt, is_refused = bool(holds & ONLY_COUNTED), "outcomes_refused" in holds
    for name in ("refused", "missed_by"):
        for series, units in sending.get(name, {}).items():
            is_in_doubt |= is_refused and len(units) >= MOST_KEPT
            for subject, (_, amount) in units.items():
                by_subject.setdefault(subject, {})[series] = amount
    refused = sending["refused"] if is_refused else {}
    for subject, amounts in by_subject.items():
        # A refused amount was kept without its sign, so the value is unknown until it is corrected.
        unknown = [int(series) for series, units in refused.items() if subject in units]
        aside = {"refused": {"0": amounts}, "switched": is_in_doubt, "unreadable": unknown}
        _run(
            "INSERT INTO asides VALUES (:key, :subject, :content)",
            key=key,
            subject=int(subject),
            content=_text(aside),
        )
    if is_in_doubt:
        _run(
            "INSERT INTO asides SELECT experiment, sequence, :content FROM assignments"
            " WHERE experiment = :key ON CONFLICT DO NOTHING",
            key=key,
            content=_text({"switched": True}),
        )
    return is_in_doubt or bool(by_subject)


def _keep_clipped(key: int, counts: dict[str, int]) -> None:
    """A file's values were cut before they were added up, and only one count was kept for all.

    Each series' count is shared among the imports by their sums, so that whichever are voided, the
    rest stay in doubt.
    """
    where = "experiment = :key AND kind = 'import'"
    rows = _run(
        f"SELECT sequence, totals, detail FROM summaries WHERE {where}"
        " AND sequence NOT IN (SELECT subject FROM corrections WHERE experiment = :key)",
        key=key,
    ).all()
    details = {row.sequence: json.loads(row.detail or "{}") for row in rows}
    for series, count in counts.items():
        sums = {}
        for row in rows:
            of_metric = details[row.sequence].get("series", {}).get(series, {}).values()
            tallies = [each[1:] for each in json.loads(row.totals)] if series == "0" else of_metric
            if tallies:
                sums[row.sequence] = abs(sum(Decimal(total) for _, total, _ in tallies))
        whole = sum(sums.values())
        for sequence, own in sums.items():
            share = math.ceil(count * own / whole) if whole else count
            details[sequence].setdefault("clipped", {})[series] = share
    for sequence, detail in details.items():
        _run(
            f"UPDATE summaries SET detail = :text WHERE {where} AND sequence = :sequence",
            text=_text(detail),
            key=key,
            sequence=sequence,
        )


def _convert_summaries(key: int, arms: int) -> None:
    """A covariate's three negative series become sums of products, and rounding goes by series."""
    where = "experiment = :key AND kind = 'summary'"
    rows = _run(
        f"SELECT key, sequence, detail FROM summaries WHERE {where} AND detail IS NOT NULL", key=key
    )
    for name, sequence, text in rows.all():
        detail = {k: v for k, v in json.loads(text).items() if k not in ("rises", "falls")}
        series, rounding = detail.get("series", {}), {}
        covariates, rewards, sums = (series.pop(number, {}) for number in ("-1", "-2", "-3"))
        detail["pairs"] = {
            arm: [own, rewards[arm], _products(own, rewards[arm], sums[arm])]
            for arm, own in covariates.items()
        }
        for place, slack in detail.get("rounding", {}).items():
            rounding.setdefault(int(place) // arms, {})[int(place) % arms] = slack
        _run(
            f"UPDATE summaries SET detail = :text WHERE {where}"
            " AND key = :name AND sequence = :sequence",
            text=_text(detail | {"rounding": rounding}),
            key=key,
            name=name,
            sequence=sequence,
        )


def _products(first: list, second: list, both: list) -> str:
    """Σxy, from the tallies of x, of y and of x + y."""
    apart = EXACT.add(Decimal(first[2]), Decimal(second[2]))
    return f"{EXACT.divide(EXACT.subtract(Decimal(both[2]), apart), 2):f}"


def _still_accepted(codes: list[str], holds: set[str]) -> list[str]:
    """Several warnings have become one, and accepting one of them must not end another's hold."""
    raised = _renamed(holds) | {new for code in holds for new in ALSO_RAISES.get(code, ())}
    return sorted(_renamed(codes) - raised)


def _renamed(codes: Iterable[str]) -> set[str]:
    return {new for code in codes for new in RENAMED.get(code, [code])}


def _run(sql: str, **values: object) -> sa.CursorResult:
    return op.get_bind().execute(sa.text(sql), values)


def _text(value: dict) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _owner(table: str) -> sa.Column:
    owner = sa.ForeignKey("experiments.key", ondelete="CASCADE", name=f"{table}_experiment_fkey")
    return sa.Column("experiment", BIG, owner, primary_key=True, autoincrement=False)
