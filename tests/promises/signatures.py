"""Records a package's public names, and finds the changes that could break a program using them."""

import dataclasses
import inspect
import re
from inspect import Parameter
from typing import get_args, get_type_hints

POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")
VARIABLE = ("VAR_POSITIONAL", "VAR_KEYWORD")


def of_package(package):
    """What `__all__` names, and the classes that are reached through their answers."""
    classes = [getattr(package, name) for name in package.__all__]
    found = {}
    for kind in classes:
        if kind.__name__ not in found:
            found[kind.__name__] = _of_class(kind, package.__name__, classes.append)
    return {"exported": sorted(package.__all__), "classes": dict(sorted(found.items()))}


def _of_class(kind, package, reach):
    def is_ours(thing):
        return f"{getattr(thing, '__module__', '')}.".startswith(f"{package}.")

    def written(hint):
        for each in _within(hint):
            if inspect.isclass(each) and is_ours(each):
                reach(each)
        # Without its module, so that a class may move.
        return re.sub(r"\b(\w+\.)+", "", inspect.formatannotation(hint))

    def of_method(method):
        signature = inspect.signature(method, eval_str=True)
        parameters = [
            {"name": each.name, "kind": each.kind.name}
            | ({} if each.default is Parameter.empty else {"default": repr(each.default)})
            for each in list(signature.parameters.values())[1:]
        ]
        return {"parameters": parameters, "returns": written(signature.return_annotation)}

    is_answer = dataclasses.is_dataclass(kind)
    methods = {
        name: of_method(method)
        for name, method in inspect.getmembers(kind, inspect.isfunction)
        if is_ours(method) and (name[0] != "_" or name in ("__init__", "__enter__", "__exit__"))
    }
    hints = get_type_hints(kind) if is_answer else {}
    return {
        "bases": [base.__name__ for base in kind.__mro__[1:-1]],
        "fields": {name: written(hint) for name, hint in hints.items()},
        "methods": methods,
    }


def _within(hint):
    yield hint
    for inner in get_args(hint):
        yield from _within(inner)


def breaks(old, new):
    """Names, fields and optional parameters may be added. Nothing else may change."""
    for name in sorted(set(old["exported"]) - set(new["exported"])):
        yield f"{name} is no longer exported"
    for name, before in old["classes"].items():
        if (after := new["classes"].get(name)) is None:
            yield f"{name} is gone"
            continue
        for base in set(before["bases"]) - set(after["bases"]):
            yield f"{name} is no longer a {base}"
        for field, hint in before["fields"].items():
            if after["fields"].get(field) != hint:
                yield f"{name}.{field} is gone or has another type"
        for method, was in before["methods"].items():
            if (now := after["methods"].get(method)) is None:
                yield f"{name}.{method} is gone"
            else:
                yield from (f"{name}.{method} {each}" for each in _method_breaks(was, now))


def _method_breaks(before, after):
    if before["returns"] != after["returns"]:
        yield "returns another type"
    was, now = (
        {each["kind"] if each["kind"] in VARIABLE else each["name"]: each for each in parameters}
        for parameters in (before["parameters"], after["parameters"])
    )
    for place, (name, old) in enumerate(was.items()):
        if (new := now.get(name)) is None:
            yield f"no longer takes {old['name']}"
        elif new["kind"] not in (old["kind"], "POSITIONAL_OR_KEYWORD") or (
            old["kind"] in POSITIONAL and list(now).index(name) != place
        ):
            yield f"takes {name} in another way"
        elif "default" in old and old["default"] != new.get("default"):
            yield f"has another default for {name}"
    for name, new in now.items():
        if name not in was and name not in VARIABLE and "default" not in new:
            yield f"now requires {name}"
