"""HTML and SVG in which a string is always text."""

from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files
from typing import TypeAlias


class Markup(str):
    """Text that is HTML already, and so is not escaped again."""

    __slots__ = ()


Content: TypeAlias = "str | Iterable[Content] | None"

POLICY = "default-src 'none'; style-src 'unsafe-inline'"
# A saved page has no headers, so it states its policy itself.
_META = Markup(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">'
)


def tag(name: str, *content: Content, **attributes: object) -> Markup:
    """An element. `kind` stands for the attribute `class`, and `_` in a name for a dash."""
    listed = "".join(
        f' {"class" if key == "kind" else key.replace("_", "-")}="{escape(str(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    return Markup(f"<{name}{listed}>{_joined(content)}</{name}>")


def _joined(content: Content) -> str:
    if content is None or isinstance(content, Markup):
        return content or ""
    return escape(content) if isinstance(content, str) else "".join(map(_joined, content))


def table(head: Sequence[Content], rows: Iterable[Sequence[Content]], kind: str = "") -> Markup:
    """Each row's first cell is its heading."""
    body = (
        tag("tr", tag("th", first, scope="row"), (tag("td", cell) for cell in rest))
        for first, *rest in rows
    )
    heading = tag("thead", tag("tr", (tag("th", cell, scope="col") for cell in head)))
    return tag("table", heading, tag("tbody", body), kind=kind or None)


def document(title: str, *body: Content, kind: str | None = None) -> str:
    """A whole page. It has no script and loads nothing, so it can be saved and sent as one file."""
    style = Markup(files(__package__).joinpath("page.css").read_text("utf-8"))
    head = tag("head", _META, tag("title", title), tag("style", style))
    return f"<!doctype html>\n{tag('html', head, tag('body', body, kind=kind), lang='en')}\n"
