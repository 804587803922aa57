"""The codes of warnings, errors and events, found in the source where they are given."""

import ast
import re
from functools import cache
from typing import get_args

from tests.docs.lists.markdown import NOTICE, REFERENCE, ROOT, slug, table
from trackstop.api import problems
from trackstop.experiments.schemas.stream import Fate
from trackstop.stats.data.doubts import WarningCode

SOURCE = ROOT / "service/trackstop"
STATUSES = {error.__name__: status for error, status in problems._STATUSES.items()}
# The router raises these, and they are named after their status.
UNROUTED = {(404, "not_found"), (405, "method_not_allowed")}
TRIAL_WARNINGS = SOURCE / "kinds/trial/running/warnings.py"
EXPLAINED_FIRST_IN = ("live-data.md", "dose-finding.md")


@cache
def _nodes(marker):
    """Every node of the server's files that contain this text, with its file."""
    texts = {path: path.read_text(encoding="utf-8") for path in sorted(SOURCE.rglob("*.py"))}
    return [
        (path, node)
        for path, text in texts.items()
        if re.search(marker, text)
        for node in ast.walk(ast.parse(text))
    ]


def _calls():
    names = "|".join([*STATUSES, "ProblemError", "Notice"])
    for _, node in _nodes(rf"\b({names})\("):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            given = [*node.args, *(each.value for each in node.keywords if each.arg == "code")]
            yield node.func.id, [getattr(each, "value", None) for each in given]


def errors():
    found = set(UNROUTED)
    for name, given in _calls():
        if name in STATUSES:
            found.add((STATUSES[name], given[0]))
        elif name == "ProblemError":
            found.add((given[0], given[1]))
    # A call with a code that is no literal only passes another error's on.
    return sorted(each for each in found if isinstance(each[0], int) and isinstance(each[1], str))


def warnings():
    found = {*get_args(WarningCode), *(given[0] for name, given in _calls() if name == "Notice")}
    for path, node in _nodes(r"\bNotice\(code=code"):
        if path == TRIAL_WARNINGS and isinstance(node, ast.Yield):
            found.add(node.value.elts[0].value)
    return sorted(code for code in found if isinstance(code, str))


def _sentence(node):
    """A string in the source, with an ellipsis for each value that it is given."""
    parts = node.values if isinstance(node, ast.JoinedStr) else [node]
    return "".join(part.value if isinstance(part, ast.Constant) else "…" for part in parts)


def event_reasons():
    words = {
        key.attr: _sentence(value)
        for _, node in _nodes(r"Fate\.\w+: ")
        if isinstance(node, ast.Dict)
        for key, value in zip(node.keys, node.values, strict=True)
        if isinstance(key, ast.Attribute) and ast.unparse(key.value) == "Fate"
    }
    return [(f"`{fate.value}`", words[fate.name]) for fate in Fate]


@cache
def _written_lines():
    """Each line of the reference that is not generated, with a link to its section."""
    first = [REFERENCE / name for name in EXPLAINED_FIRST_IN]
    lines = []
    for path in dict.fromkeys([*first, *sorted(REFERENCE.glob("*.md"))]):
        text, link = path.read_text(encoding="utf-8"), None
        if text.startswith(NOTICE):
            continue
        title = text.partition("\n")[0].removeprefix("# ").partition(":")[0]
        for line in text.splitlines():
            if line.startswith("# "):
                link = link or f"[{title}]({path.name})"
            elif heading := re.match(r"##+ (.*)", line):
                link = f"[{title}: {heading[1]}]({path.name}#{slug(heading[1])})"
            lines.append((line, link))
    return lines


def explanation(code):
    """The section whose table or list has an entry for this code, or else the first to name it."""
    naming = [(line, link) for line, link in _written_lines() if f"`{code}`" in line]
    assert naming, f"no page of the reference explains the warning {code}"
    entry = re.compile(rf"(\| |- \*\*)(`\w+`, )*`{code}`")
    return next((link for line, link in naming if entry.match(line)), naming[0][1])


def _grouped(pairs):
    groups = {}
    for group, code in pairs:
        groups.setdefault(str(group), []).append(f"`{code}`")
    return [(group, ", ".join(codes)) for group, codes in groups.items()]


def page():
    yield "# Codes"
    yield "Codes are stable, so programs can match them. A later release may add more."
    yield "## Warnings"
    yield "A warning has a `code`, a `message` with its cause and its cure, and any `fixes`."
    explained = sorted((explanation(code), code) for code in warnings())
    yield table(("Explained in", "Codes"), _grouped(explained))
    yield "## Errors"
    yield "An [error](api.md#errors) has a `code`, and a `detail` that says what to do."
    yield table(("Status", "Codes"), _grouped(errors()))
    yield "## What became of an event"
    yield "[`GET /v1/events`](events.md#seeing-what-arrived) gives a `reason` for each experiment."
    yield table(("`reason`", "Meaning"), event_reasons())
