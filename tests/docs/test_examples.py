"""Runs each page's shell examples in order, and compares the answers that it shows."""

import json
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.docs.lists.markdown import slug
from tests.support.databases import unavailable
from tests.support.servers import Threaded, clean_environment

ROOT = Path(__file__).parents[2]
GUIDES = ROOT / "docs/guides"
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


def examples(page):
    """Each block of commands that the tests can run, with the kind and the text of its answer."""
    return [block for block in BLOCK.findall(page.read_text()) if RUNNABLE.search(block[0])]


def check(blocks, url, folder, **variables):
    if not shutil.which("curl"):
        unavailable("curl is not installed")
    assert any(shown for _, _, shown in blocks)
    script = PRELUDE + "echo ⸺\n".join(commands for commands, _, _ in blocks)
    ran = subprocess.run(
        ["bash", "-c", script.replace("http://127.0.0.1:8000", url)],
        capture_output=True,
        text=True,
        cwd=folder,
        env=clean_environment() | variables,
    )
    assert ran.returncode == 0, ran.stderr
    for (_, kind, shown), printed in zip(blocks, ran.stdout.split("⸺\n"), strict=True):
        if kind == "json":
            assert is_part_of(json.loads(shown), json.loads(printed.split("\n")[-2])), printed
        elif kind == "text":
            assert " ".join(shown.split()) in " ".join(printed.split()), printed


def pages_with_answers():
    """Every guide, and each page of the reference that shows an answer."""
    guides = sorted(set(GUIDES.glob("*.md")) - {GUIDES / "server.md"})
    reference = sorted((ROOT / "docs/reference").glob("*.md"))
    showing = [page for page in reference if any(shown for _, _, shown in examples(page))]
    yield pytest.param(ROOT / "README.md", id="README")
    for page in guides + showing:
        yield pytest.param(page, id=page.stem, marks=pytest.mark.slow)


@pytest.mark.parametrize("page", list(pages_with_answers()))
def test_a_pages_examples_give_the_answers_shown(page, tmp_path):
    with Threaded(str(tmp_path / "t.db")) as server:
        check(examples(page), server.url, tmp_path)


@pytest.mark.slow
def test_the_server_guide_starts_a_server_with_keys_and_backs_it_up(tmp_path):
    (start, _, _), *rest = BLOCK.findall((GUIDES / "server.md").read_text())
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # The reader leaves the server in a terminal of its own. Here it runs beside the script.
    start = start.replace("trackstop serve", f"'{sys.executable}' -m trackstop serve").rstrip()
    start += """ > server.log 2>&1 &
    trap "kill $!; wait" EXIT
    curl --retry 60 --retry-delay 1 --retry-connrefused http://127.0.0.1:8000/readyz
    """
    check([(start, "", ""), *rest], f"http://127.0.0.1:{port}", tmp_path, TRACKSTOP_PORT=str(port))
    assert (tmp_path / "monday.db").exists()


@pytest.mark.parametrize(
    ("guide", "end"),
    [("ab-testing.md", "## How long will it take?"), ("site.md", "## What the recipes rely on")],
)
def test_a_safe_live_test_is_a_short_read_from_the_top_of_the_readme(guide, end):
    readme, text = (ROOT / "README.md").read_text(), (GUIDES / guide).read_text()
    top = readme[: readme.index("\n", readme.index(f"docs/guides/{guide}"))]
    keys = (GUIDES / "server.md").read_text().partition("## Back it up")[0]
    assert len((top + keys + text[: text.index(end)]).split()) <= 1500
    assert not re.search(r"\b(dose|tree|threshold)", top + keys + text, re.IGNORECASE)


def test_every_link_between_pages_leads_somewhere():
    for page in [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]:
        for target, anchor in re.findall(
            r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()
        ):
            linked = page.parent / target if target else page
            assert linked.exists(), (page.name, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
                assert anchor in map(slug, headings), (page.name, target, anchor)
