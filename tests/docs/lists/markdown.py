"""What the generated pages share: the OpenAPI document, tables and numbers."""

import re
from functools import cache
from pathlib import Path

from trackstop.api.application import create_app
from trackstop.settings import Settings

ROOT = Path(__file__).parents[3]
REFERENCE = ROOT / "docs/reference"
NOTICE = "<!-- Generated from the code. To rewrite it, run: python -m tests.docs.lists -->"


@cache
def openapi():
    return create_app(Settings()).openapi()


def table(header, rows):
    def line(cells):
        return (
            "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in cells) + " |"
        )

    return "\n".join([line(header), "|" + "---|" * len(header), *map(line, rows)])


def number(value):
    return f"{int(value):,}" if value == int(value) and abs(value) <= 1e12 else f"{value:g}"


def slug(heading):
    """The anchor that GitHub gives a heading."""
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
