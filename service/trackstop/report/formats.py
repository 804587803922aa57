"""A report as one printable page that loads nothing, or as Markdown."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from trackstop.report.markup import Content, Markup, document, table, tag

Tone = Literal["plain", "decided", "open", "warning"]
"""Only an answer that carries a guarantee is `decided`."""

# These characters change the direction of text, so a name could reverse the figures after it.
_REORDERING = re.compile("[\u202a-\u202e\u2066-\u2069]")


class Section(NamedTuple):
    heading: str
    paragraphs: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    """A table, whose first row holds the headings."""
    tone: Tone = "plain"
    lead: str = ""
    """A few words in large type, before the rest."""
    points: Sequence[str] = ()
    charts: Sequence[Markup] = ()
    """Markdown leaves them out, so they must add no fact that the reader needs."""
    note: str = ""
    """In small type, after the rest."""

    @property
    def is_empty(self) -> bool:
        return not (self.lead or self.paragraphs or self.rows[1:] or self.points or self.charts)


class Report(NamedTuple):
    title: str
    subtitle: str
    sections: Sequence[Section]
    """Empty ones are not shown."""
    footnote: str


def as_html(report: Report) -> str:
    body = (
        tag("h1", report.title),
        tag("p", tag("em", report.subtitle)),
        (_html(section) for section in report.sections if not section.is_empty),
        tag("p", tag("em", report.footnote)),
    )
    return _REORDERING.sub("", document(report.title, body, kind="sheet"))


def _html(section: Section) -> Iterator[Content]:
    yield tag("h2", section.heading)
    lead = tag("p", section.lead, kind="lead") if section.lead else None
    if lead or section.paragraphs:
        yield tag("div", lead, (tag("p", text) for text in section.paragraphs), kind=section.tone)
    if section.points:
        yield tag("ul", (tag("li", text) for text in section.points))
    if section.charts:
        yield tag("div", section.charts, kind="charts" if section.charts[1:] else "chart")
    if section.rows[1:]:
        yield table(section.rows[0], section.rows[1:], "plain")
    if section.note:
        yield tag("p", tag("em", section.note), kind="note")


def as_markdown(report: Report) -> str:
    blocks = [f"# {_text(report.title)}", _block(report.subtitle)]
    for section in report.sections:
        if not section.is_empty:
            blocks += filter(None, _markdown(section))
    return _REORDERING.sub("", "\n\n".join([*blocks, _block(report.footnote)])) + "\n"


def _markdown(section: Section) -> Iterator[str]:
    yield f"## {_text(section.heading)}"
    yield section.lead and f"**{_text(section.lead)}**"
    yield from map(_block, section.paragraphs)
    yield "\n".join(f"- {_block(text)}" for text in section.points)
    if section.rows[1:]:
        head, *body = (f"| {' | '.join(map(_text, row))} |" for row in section.rows)
        yield "\n".join([head, "|---" * len(section.rows[0]) + "|", *body])
    yield _block(section.note)


def _text(text: str) -> str:
    """People's own words stay text: they start no link, markup or table cell."""
    return re.sub(r"[\\`*_<>\[\]|#~$]|&(?=\S+;)", r"\\\g<0>", " ".join(text.split()))


def _block(text: str) -> str:
    """Like `_text`, for the start of a line, where a dash or a number would begin a list."""
    return re.sub(r"^(\d*)(^[-+]|(?<=\d)[.)](?= |$))", r"\1\\\2", _text(_REORDERING.sub("", text)))
