"""The limits on input. Each row names the constant that enforces it, and takes its value."""

from pkgutil import resolve_name

from tests.docs.lists.markdown import number, table

INTRODUCTION = (
    "Input past a limit is refused at once, with a message that gives the limit. "
    "[Fields](fields.md) has the range of each field of a design. No text may hold a NUL."
)
LIMITS = {
    "Requests": {
        "Bytes in the request line and headers": "api.limits.connection:LARGEST_HEAD",
        "Bytes in a JSON body": "api.limits.body:LARGEST_BODY",
        "Levels in a JSON body": "api.limits.body:DEEPEST_BODY",
        "Values in a JSON body": "api.limits.shape:MOST_VALUES",
        "Values in one list or object": "api.limits.shape:MOST_MEMBERS",
        "Assignments or observations in a batch": "experiments.schemas.requests:MOST_IN_BATCH",
        "Characters in an `Idempotency-Key`": "api.idempotency_key:LONGEST_IDEMPOTENCY_KEY",
        "Characters in a summary's key": "api.routes.records:LONGEST_KEY",
        "Size of a unit's `attributes` as JSON": "experiments.schemas.requests:LONGEST_ATTRIBUTES",
        "Size of a reward, a bound or a hint, of either sign": "stats.values:LARGEST_REWARD",
        "A count in a summary": "stats.values:LARGEST_COUNT",
        "Segments listed in a summary": "experiments.schemas.outcomes:MOST_SEGMENTS_SENT",
    },
    "Experiments": {
        "Characters in an id": "experiments.schemas.requests:LONGEST_ID",
        "Arms": "design.arms:MOST_ARMS",
        "Arms, where the reward is an event": "targeting.ranges:MOST_PUBLISHED_ARMS",
        "Arms × attributes in `segments`": "design.segments:MOST_SEGMENTED_ARMS",
        "Bytes in a payload, as JSON with no spaces": "design.arms:MOST_PAYLOAD_BYTES",
        "Levels in a payload": "design.arms:DEEPEST_PAYLOAD",
        "Metrics": "design.metrics:MOST_METRICS",
        "Arms × metrics": "design.metrics:MOST_METRIC_CELLS",
        "Attributes in `segments`": "design.segments:MOST_ATTRIBUTES",
        "Values of an attribute, before the rest share a segment": "design.segments:MOST_VALUES",
        "`count` × (arms − `count`), for the goal `top`": "stats.goals.top:MOST_CLAIMS",
        "Seconds in a window": "design.window:LONGEST_WINDOW",
        "Posts that one unit adds up": "experiments.commands.records.admission:MOST_EVENTS",
        "Units in `overrides`": "experiments.schemas.requests:MOST_OVERRIDES",
        "Rounds opened by hand": "kinds.comparison.scheduled:MOST_ROUNDS",
        "Phases": "experiments.phases.start:MOST_PHASES",
    },
    "Events": {
        "Bytes in a batch, before and after gzip": "api.routes.events:LARGEST_BATCH",
        "Messages in a batch": "api.routes.events:MOST_MESSAGES",
        "Characters in an id or a name": "traffic.events.parsing:LONGEST_TEXT",
        "Characters in a message's properties": "traffic.events.parsing:LARGEST_PROPERTIES",
        "Units in a request to exclude": "experiments.schemas.stream:MOST_EXCLUDED_AT_ONCE",
    },
    "Files": {
        "Bytes in a file": "api.routes.files:LARGEST_FILE",
        "Bytes in a gzip file, unpacked": "transfer.files.formats.packed:MAX_UNPACKED_BYTES",
        "Characters in a row of a text file": "transfer.files.formats.text:MAX_LINE_LENGTH",
        "Columns": "transfer.files.formats.table:MAX_COLUMNS",
        "Rows with content up to the header": "transfer.files.columns.header:MAX_HEADER_ROW",
        "Cells that short rows leave out": "transfer.files.formats.table:MAX_OMITTED_CELLS",
        "Cells in a Parquet file": "transfer.files.formats.parquet:MAX_CELLS",
        "Bytes in a Parquet file, unpacked": "transfer.files.formats.parquet:MAX_UNPACKED_BYTES",
        "Bytes of text in 50,000 Parquet cells": "transfer.files.formats.parquet:MAX_BATCH_BYTES",
        "Bytes in an xlsx file, unpacked": "transfer.files.formats.workbook:MAX_UNPACKED_BYTES",
        "Bytes of its shared text and styles": "transfer.files.formats.workbook:MAX_SHARED_BYTES",
        "Rows in a sheet": "transfer.files.formats.sheet_survey:MAX_ROWS",
        "Cells in a sheet": "transfer.files.formats.workbook:MAX_CELLS",
        "XML elements in one row of a sheet, or outside its rows": (
            "transfer.files.formats.sheet_survey:MAX_HELD_ELEMENTS"
        ),
    },
    "Warehouses": {
        "Periods in a sync": "transfer.warehouse.totals:MOST_PERIODS",
        "Periods × arms × segments": "transfer.warehouse.totals:MOST_CELLS",
        "One unit's total": "transfer.warehouse.query.request:LARGEST",
    },
    "Dose trials": {
        "Doses": "kinds.trial.dosing.base:MOST_DOSES",
        "`max_observations`": "kinds.trial.dosing.base:MOST_PATIENTS",
        "`max_observations` in a timed design": "kinds.trial.dosing.base:MOST_TIMED_PATIENTS",
        "Patients in a cohort": "kinds.trial.dosing.base:LARGEST_COHORT",
        "Patients recorded": "kinds.trial.running.roster:MOST_RECORDED",
        "Pathways in an answer": "kinds.trial.dosing.pathways:MOST_PATHS",
    },
    "Spaces": {
        "Parameters": "kinds.space.surrogate.space.space:MOST_PARAMETERS",
        "Choices of a parameter": "kinds.space.surrogate.space.parameter:MOST_CHOICES",
        "Distinct points": "kinds.space.surrogate.space.space:MOST_POINTS",
        "Grid points under the proven rule": "kinds.space.surrogate.space.rules:LARGEST_GRID",
    },
    "Trees": {
        "Moves in the whole tree": "kinds.tree.structure.nodes:MOST_NODES",
        "Depth": "kinds.tree.structure.nodes:MOST_DEPTH",
        "Pairs of leaves that a proof may compare": "kinds.tree.structure.move:MOST_CLAIMS",
    },
    "Simulations": {
        "Runs": "planning.characteristics:MOST_RUNS",
        "Runs × arms": "planning.characteristics:MOST_CELLS",
        "Work over HTTP, which is about runs × arms × looks": "planning.planner:MOST_WORK",
    },
    "Webhooks": {
        "Webhooks of one team": "teams.webhooks:MOST_OF_A_TEAM",
        "Webhooks on a server": "teams.webhooks:MOST_WEBHOOKS",
    },
}


def _value(what, constant):
    value = resolve_name(f"trackstop.{constant}")
    for power, unit in ((30, "GiB"), (20, "MiB"), (10, "KiB")):
        if what.startswith(("Bytes", "Size")) and isinstance(value, int) and value % 2**power == 0:
            return f"{value >> power} {unit}"
    return number(value)


def page():
    yield from ("# Limits", INTRODUCTION)
    for heading, limits in LIMITS.items():
        rows = [(what, _value(what, constant)) for what, constant in limits.items()]
        yield from (f"## {heading}", table(("What", "At most"), rows))
