"""Runs each page's shell examples in order, and compares the answers that it shows."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.databases import unavailable
from tests.support.servers import Threaded, clean_environment

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"```sh\n(.*?)```\n(?:\n```(json|text)\n(.*?)```)?", re.DOTALL)
RUNNABLE = re.compile(r"^(curl|api|trackstop (plan|simulate)|for) ?", re.MULTILINE)
PRELUDE = f"""set -e
curl() {{ command curl --silent --show-error --fail --noproxy '*' "$@"; echo; }}
trackstop() {{ '{sys.executable}' -m trackstop "$@"; }}
"""


def is_part_of(shown, actual):
    """A page may leave fields out and round numbers."""
    if isinstance(shown, dict):
        return all(name in actual and is_part_of(shown[name], actual[name]) for name in shown)
    if isinstance(shown, list):
        return len(shown) == len(actual) and all(map(is_part_of, shown, actual))
    if isinstance(shown, float):
        return round(actual, len(str(shown).partition(".")[2])) == shown
    return shown == actual


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        pytest.param("docs/guides/ab-testing.md", marks=pytest.mark.slow),
        pytest.param("docs/guides/site.md", marks=pytest.mark.slow),
        pytest.param("docs/reference/events.md", marks=pytest.mark.slow),
        pytest.param("docs/guides/headlines.md", marks=pytest.mark.slow),
        pytest.param("docs/reference/metrics.md", marks=pytest.mark.slow),
        pytest.param("docs/reference/segments.md", marks=pytest.mark.slow),
        pytest.param("docs/reference/dose-finding.md", marks=pytest.mark.slow),
        pytest.param("docs/reference/dose-committee.md", marks=pytest.mark.slow),
        pytest.param("docs/reference/phases.md", marks=pytest.mark.slow),
        pytest.param("docs/reference/results.md", marks=pytest.mark.slow),
        pytest.param("docs/reference/report.md", marks=pytest.mark.slow),
        pytest.param("docs/reference/spaces.md", marks=pytest.mark.slow),
        pytest.param("docs/reference/warehouse.md", marks=pytest.mark.slow),
        pytest.param("docs/reference/trees.md", marks=pytest.mark.slow),
    ],
)
def test_a_pages_examples_give_the_answers_shown(page, tmp_path):
    if not shutil.which("curl"):
        unavailable("curl is not installed")
    blocks = [
        block for block in BLOCK.findall((ROOT / page).read_text()) if RUNNABLE.search(block[0])
    ]
    assert any(shown for _, _, shown in blocks)
    with Threaded(str(tmp_path / "t.db")) as server:
        script = PRELUDE + "echo ⸺\n".join(commands for commands, _, _ in blocks)
        script = script.replace("http://127.0.0.1:8000", server.url)
        ran = subprocess.run(
            ["bash", "-c", script],
            capture_output=True,
            text=True,
            cwd=tmp_path,
            env=clean_environment(),
        )
    assert ran.returncode == 0, ran.stderr
    for (_, kind, shown), printed in zip(blocks, ran.stdout.split("⸺\n"), strict=True):
        if kind == "json":
            assert is_part_of(json.loads(shown), json.loads(printed.split("\n")[-2])), printed
        elif kind == "text":
            assert " ".join(shown.split()) in " ".join(printed.split()), printed


def test_every_link_between_pages_leads_somewhere():
    for page in [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]:
        for target, anchor in re.findall(
            r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()
        ):
            linked = page.parent / target if target else page
            assert linked.exists(), (page.name, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
                slugs = [
                    re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings
                ]
                assert anchor in slugs, (page.name, target, anchor)
