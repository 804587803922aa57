"""The answer to a batch of asks, which can repeat a large payload ten thousand times.

Such an answer is built and stored with each payload once, and is written out in full only as the
caller reads it. That short form is a storage format.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from pydantic_core import from_json, to_json

from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.experiment.serving import assignment_for
from trackstop.experiments.records.subject import Subject
from trackstop.experiments.schemas.replies import Notice

PIECE_BYTES = 256 * 2**10


def batch_body(
    experiment: Experiment,
    callers: Iterable[tuple[Subject | None, str | None, bool]],
    warnings_for: Callable[[Subject], list[Notice]],
) -> str:
    """Each caller is a subject, a unit, and whether it is in the audience."""
    design, controls = experiment.design, experiment.progress.controls
    alike: dict[object, dict[str, Any]] = {}
    rows, warns = [], not design.goal.serves_outsiders
    for subject, unit, in_audience in callers:
        own = subject and (subject.arm, subject.origin.round)
        kind = own, controls.overrides.get(unit or ""), in_audience
        if (row := alike.get(kind)) is None:
            served_arm = assignment_for(
                design,
                controls,
                experiment.decision,
                subject,
                unit,
                in_audience,
                experiment.open_weights,
            )
            row = alike[kind] = {k: v for k, v in vars(served_arm).items() if k != "warnings"}
        rows.append(row | {"id": row["id"] and subject and subject.assignment_id, "unit": unit})
        if subject and warns and (warnings := warnings_for(subject)):
            rows[-1]["warnings"] = warnings
    payloads = {row["arm"]: row["payload"] for row in alike.values()}
    served = Counter(row["arm"] for row in rows)
    if sum(len(to_json(payloads[arm])) * (n - 1) for arm, n in served.items()) <= PIECE_BYTES:
        return to_json({"assignments": rows}).decode()
    for row in rows:
        row["payload"] = None
    return to_json({"payloads": payloads, "assignments": rows}).decode()


def is_short_form(body: str) -> bool:
    return body.startswith('{"payloads":')


def in_full(body: str) -> Iterator[bytes]:
    short = from_json(body)
    payloads = {arm: b'"payload":' + to_json(each) for arm, each in short["payloads"].items()}
    piece = bytearray(b'{"assignments":[')
    for number, row in enumerate(short["assignments"]):
        # Within a string the quotes would be escaped, so this finds only the field.
        piece += b"," * bool(number) + to_json(row).replace(
            b'"payload":null', payloads[row["arm"]], 1
        )
        if len(piece) >= PIECE_BYTES:
            yield bytes(piece)
            piece.clear()
    yield bytes(piece + b"]}")
