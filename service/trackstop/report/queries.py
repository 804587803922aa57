"""Reading a report."""

from typing import Literal

from pydantic import Field

from trackstop.experiments.queries.experiments import ask
from trackstop.experiments.records.store import Store
from trackstop.report.formats import as_html, as_markdown
from trackstop.report.frame import ReadReport
from trackstop.stats.part import Part


class ReportFormat(Part):
    format: Literal["html", "markdown"] = Field("html", description="A page, or text to paste.")


def report(store: Store, experiment_id: str, wanted: ReportFormat) -> str:
    found = ask(store, experiment_id, ReadReport())
    return as_html(found) if wanted.format == "html" else as_markdown(found)
