"""A report as one printable page that loads nothing, or as Markdown."""

import re
from collections.abc import Iterator, Sequence
from importlib.resources import files
from typing import NamedTuple

from trackstop.kinds.trial.protocol.markup import Content, Markup, table, tag


class Section(NamedTuple):
    heading: str
    paragraphs: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    """A table, whose first row holds the headings."""
    is_warning: bool = False


class Report(NamedTuple):
    title: str
    subtitle: str
    sections: Sequence[Section]
    footnote: str


def as_html(report: Report) -> str:
    style = files("trackstop.kinds.trial.protocol").joinpath("page.css").read_text("utf-8")
    meta = Markup('<meta charset="utf-8"><meta name="viewport" content="width=device-width">')
    head = tag("head", meta, tag("title", report.title), tag("style", Markup(style)))
    parts = (
        tag("h1", report.title),
        tag("p", tag("em", report.subtitle)),
        map(_html, report.sections),
    )
    body = tag("body", parts, tag("p", tag("em", report.footnote)), kind="sheet")
    return f"<!doctype html>\n{tag('html', head, body, lang='en')}\n"


def _html(section: Section) -> Iterator[Content]:
    yield tag("h2", section.heading)
    for text in section.paragraphs:
        yield tag("p", text, kind="notice" if section.is_warning else None)
    if section.rows:
        yield table(section.rows[0], section.rows[1:], "plain")


def as_markdown(report: Report) -> str:
    blocks = [f"# {_text(report.title)}", _text(report.subtitle)]
    for section in report.sections:
        blocks += [f"## {_text(section.heading)}", *map(_text, section.paragraphs)]
        if lines := [f"| {' | '.join(map(_text, row))} |" for row in section.rows]:
            blocks.append("\n".join([lines[0], "|---" * len(section.rows[0]) + "|", *lines[1:]]))
    return "\n\n".join([*blocks, _text(report.footnote)]) + "\n"


def _text(text: str) -> str:
    """People's own words stay text: they start no link, markup or table cell."""
    return re.sub(r"[\\`*_<>\[\]|#]", r"\\\g<0>", " ".join(text.split()))
