"""A shop's raw rows with every kind of mess, a plain recount of them, and ways to sync them."""

import random
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.parquet as pq

from trackstop.cli import main
from trackstop.experiments.queries.experiments import load
from trackstop.experiments.records.store import Store

# Clocks in Berlin go forward on the second day.
START = datetime(2024, 3, 30, tzinfo=UTC)
MINUTE, HOUR, DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)
TICK = timedelta(microseconds=1)
ORDER, REFUND, VIEW = "Order Completed", "Order's \\ 100% :refunded ${x}", "Viewed"
ARMS = ["blue", "gr'een\"; -- \\ %s ${env:HOME} é"]
SHOP = {
    "arms": ARMS,
    "reward": {
        **{"family": "bounded", "low": 0, "high": 100.5, "clip": True, "event": ORDER},
        **{"value": 'net "sum"', "where": {"channel": {"$nin": ["staff", "bot's"]}}},
    },
    "window": {"seconds": 3600, "grace_seconds": 600},
    "metrics": [
        {"name": "orders", "reward": {"family": "poisson", "event": ORDER}},
        {
            "name": "refund",
            "reward": {"family": "bernoulli", "event": REFUND},
            "window": {"seconds": 86_400, "grace_seconds": 600},
        },
        {
            "name": "first order",
            "reward": {"family": "numeric", "event": ORDER, "value": 'net "sum"'},
            "default_reward": None,
        },
        {"name": "basket", "ratio": ["reward", "orders"]},
    ],
    "covariate": {"low": 0, "high": 80, "history_seconds": 86_400},
    "segments": ["device", "member"],
}
EXPOSURES = {
    "unit": pa.string(),
    "arm": pa.string(),
    "at": pa.timestamp("us", "UTC"),
    "device": pa.string(),
    "member": pa.bool_(),
}
EVENTS = {
    "unit": pa.string(),
    "name": pa.string(),
    "at": pa.timestamp("us", "UTC"),
    "event_id": pa.string(),
    'net "sum"': pa.float64(),
    "channel": pa.string(),
}


def shop(units=600, start=START, days=4):
    """Exposures and events, as lists of dictionaries in no order."""
    chance, exposures, events = random.Random(1), [], []

    def event(unit, name, at):
        amount = chance.choice([None, -30.25, 0, 19.99, 19.99, 0.1, 0.2, 75, 250.75])
        channel = chance.choice(["web", "web", "app", "staff", "bot's", None])
        row = dict(zip(EVENTS, (unit, name, at, f"e{len(events)}", amount, channel), strict=True))
        events.extend([row] * chance.choice([1, 1, 1, 2]))

    edges = [0 * HOUR, -TICK, HOUR, HOUR + TICK, -MINUTE, TICK - MINUTE, DAY, DAY + TICK]
    edges += [-DAY, -DAY - TICK, -DAY - MINUTE, -DAY - MINUTE - TICK]
    for number in range(units):
        unit, at = f"u{number}", start + timedelta(milliseconds=chance.randrange(days * 86_400_000))
        for visit in range(chance.choice([1, 1, 2, 3])):
            device = chance.choice(["phone", "desk", None, f"tv {chance.randrange(90)}", "x" * 101])
            row = unit, chance.choice(ARMS), at + visit * 7 * HOUR, device, chance.random() < 0.3
            exposures.extend([dict(zip(EXPOSURES, row, strict=True))] * chance.choice([1, 1, 2]))
        delays = edges + [(minutes + 0.5) * MINUTE for minutes in range(-10, 70, 4)]
        for after in chance.sample(delays, chance.choice([0, 0, 1, 2, 5])):
            if at + after < start + days * DAY:
                event(unit, chance.choice([ORDER, ORDER, REFUND, VIEW]), at + after)
    event("a stranger", ORDER, start + HOUR)
    chance.shuffle(exposures)
    chance.shuffle(events)
    return exposures, events


def recount(exposures, events, now):
    """The moments of `SHOP` by arm, segment and name, from the rule as the guide states it. The
    segment None is everyone."""
    first, own = {}, defaultdict(dict)
    for row in sorted(exposures, key=lambda row: row["at"]):
        first.setdefault(row["unit"], row)
    for row in sorted(events, key=lambda row: row["at"]):
        own[row["unit"]][row["event_id"]] = row
    found, devices = defaultdict(lambda: defaultdict(Decimal)), set()
    for unit, row in first.items():
        if row["at"] + HOUR + 10 * MINUTE > now:
            continue
        added = _moments(row["at"], own[unit].values(), now)
        if (device := row["device"]) and len(device) <= 100 and len(devices) < 50:
            devices.add(device)
        segments = [None, f"member={str(row['member']).lower()}"]
        segments += [f"device={device if device in devices else '(other)'}"] * bool(device)
        for segment in segments:
            for name, value in added.items():
                if segment is None or not name.startswith("pair"):
                    found[row["arm"], segment][name] += value
    return _flat(found)


def _moments(at, events, now):
    def within(name, start, end):
        return [row for row in events if row["name"] == name and start <= row["at"] - at <= end]

    def amounts(rows):
        return [Decimal(str(row['net "sum"'])) for row in rows if row['net "sum"'] is not None]

    def revenue(start, end):
        rows = [
            row for row in within(ORDER, start, end) if row["channel"] not in ("staff", "bot's")
        ]
        return min(max(sum(amounts(rows)), 0), Decimal("100.5"))

    orders, reward = within(ORDER, 0 * HOUR, HOUR), revenue(0 * HOUR, HOUR)
    history = min(revenue(-DAY, -MINUTE), 80)
    refund = int(bool(within(REFUND, 0 * HOUR, DAY))) if at + DAY + 10 * MINUTE <= now else None
    values = {
        **{"0": reward, "1": len(orders), "2": refund},
        **{"3": next(iter(amounts(orders)), None)},
        **{"4.numerator": reward, "4.denominator": len(orders)},
        **{"pair.covariate": history, "pair.reward": reward},
    }
    moments = {"units": 1, "4.products": reward * len(orders), "pair.products": history * reward}
    for name, value in values.items():
        if value is not None:
            moments |= {f"{name}.count": 1, f"{name}.sum": value, f"{name}.squares": value**2}
    return moments


def _flat(found):
    return {
        (*place, name): sums[name] for place, sums in found.items() for name in sums if sums[name]
    }


def ledger_of(server, experiment):
    with server.service.database.snapshot() as queries:
        return load(Store(queries, server.clock()), experiment.id).ledger


def stored(server, experiment):
    """The server's moments, in the form of `recount`."""
    ledger, found = ledger_of(server, experiment), defaultdict(lambda: defaultdict(Decimal))
    cells = [((arm, None), cell.moments) for (_, arm), cell in ledger.cells.cells.items()]
    cells += [((arm, segment), each) for (_, arm, segment), each in ledger.cells.segments.items()]
    for (arm, segment), moments in cells:
        for name, value in moments.items():
            parts = name.split(".")
            is_sum = parts[-1] in ("units", "count", "sum", "squares", "products")
            is_plain = len(parts) < 3 or parts[1] in ("numerator", "denominator") or "pair" in name
            # For totals, the reading with refused values goes without the covariate.
            is_plain = is_plain and not name.startswith("pair.refused")
            if is_sum and is_plain and "early" not in name and not (segment and "pair" in name):
                found[ledger.design.names[arm], segment][name] += value
    return _flat(found)


def in_berlin(rows):
    """Local times with no zone. Events come as they are, so the two tables differ."""
    zone = ZoneInfo("Europe/Berlin")
    return [row | {"at": row["at"].astimezone(zone).replace(tzinfo=None)} for row in rows]


def save(path, rows, types):
    """As Parquet. It gives DuckDB's query for the file."""
    known = {name: kind for name, kind in types.items() if not rows or name in rows[0]}
    pq.write_table(pa.Table.from_pylist(rows, pa.schema(known)), path)
    return f"SELECT * FROM '{path}'"


def sync(server, experiment, exposures, events, *flags, source="duckdb:///:memory:?threads=1"):
    """The command's exit status."""
    queries = ["--exposures", exposures, "--events", events]
    return main(["sync", experiment.id, "--url", server.url, "--source", source, *queries, *flags])
