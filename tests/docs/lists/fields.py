"""The fields of a design and of a decision, from the OpenAPI document."""

import json

from tests.docs.lists.markdown import number, openapi, table

INTRODUCTION = (
    "These are the fields of a design, which is the body of `POST /v1/experiments`, and of the "
    "decision. Only `arms`, or a `space`, is required. [Some combinations](api.md#combinations) of "
    "the parts are refused. Where a default depends on other fields, the meaning gives it. A "
    "running server shows every other body and answer at `/docs`."
)
# The parts of a design that are one of several kinds, and the field that names the kind.
CHOICES = {"reward": "family", "goal": "kind", "sampling": "rule", "stopping": "rule"}
PARTS = {
    "`window`": "Window",
    "Each of `metrics`": "Metric",
    "`covariate`": "Covariate",
    "`layer`": "Layer",
    "Each parameter of a `space`": "Parameter",
}
ANSWERS = {"The decision": "Decision", "Each arm of an experiment": "ArmStatus"}
BOUNDS = {
    "exclusiveMinimum": "above {}",
    "minimum": "at least {}",
    "exclusiveMaximum": "below {}",
    "maximum": "at most {}",
    "maxLength": "at most {} characters",
    "maxItems": "at most {} items",
}
# Every number is bounded by at least this much, which the page of limits says once.
UNREMARKABLE = 1e12


def _schema(name):
    return openapi()["components"]["schemas"][name.rpartition("/")[2]]


def _values(field):
    found = []
    for option in field.get("anyOf", [field]):
        found += [f"`{value}`" for value in option.get("enum", ())]
        found += [f"`{option['const']}`"] if "const" in option else []
        found += [
            words.format(number(option[bound]))
            for bound, words in BOUNDS.items()
            if abs(option.get(bound, UNREMARKABLE)) < UNREMARKABLE
        ]
    return ", ".join(found)


def _default(name, schema):
    default = schema["properties"][name].get("default")
    if name in schema.get("required", ()):
        return "required"
    if isinstance(default, dict):
        default = default.get(CHOICES.get(name))
    if default in (None, [], ""):
        return ""
    return f"`{default if isinstance(default, str) else json.dumps(default)}`"


def _row(name, schema):
    field = schema["properties"][name]
    return f"`{name}`", _default(name, schema), _values(field), field.get("description", "")


def _choices(part, tag, design):
    """The kinds of one part, and then each field once, with the kinds that take it."""
    mapping = design["properties"][part]["discriminator"]["mapping"]
    kinds = {kind: _schema(reference) for kind, reference in mapping.items()}
    described = [
        (f"`{kind}`", schema.get("description", "").partition("\n\n")[0])
        for kind, schema in kinds.items()
    ]
    yield table((f"`{tag}`", "Meaning"), described)
    takers = {}
    for kind, schema in kinds.items():
        for name in schema["properties"]:
            if name != tag:
                takers.setdefault(_row(name, schema), []).append(f"`{kind}`")
    rows = [
        (name, "all" if len(names) == len(kinds) else ", ".join(names), *rest)
        for (name, *rest), names in takers.items()
    ]
    yield table(("Field", "Taken by", "Default", "Values", "Meaning"), rows)


def _request(schema):
    rows = [_row(name, schema) for name in schema["properties"]]
    return table(("Field", "Default", "Values", "Meaning"), rows)


def _answer(schema):
    rows = [_row(name, schema) for name in schema["properties"]]
    return table(("Field", "Values", "Meaning"), [(name, *rest) for name, _, *rest in rows])


def page():
    design = _schema("NewExperiment")
    yield from ("# Fields", INTRODUCTION, "## The design", _request(design))
    for part, tag in CHOICES.items():
        yield from (f"### `{part}`", *_choices(part, tag, design))
    for heading, name in PARTS.items():
        yield from (f"### {heading}", _request(_schema(name)))
    for heading, name in ANSWERS.items():
        yield from (f"## {heading}", _answer(_schema(name)))
