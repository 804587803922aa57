import html
import re

import pytest

from tests.support.doses import RULES
from trackstop.cli import main

HOSTILE = "<script>alert(1)</script>"
TRIAL = ("--target", "0.3", "--max-observations", "12", "--runs", "50", "--seed", "7")
SCENARIOS = ("--scenario", "0.1,0.3,0.5", "--scenario", "0.6", "0.7", "0.8")
TABLES = {"boin12": "Desirability table", "crm": "Dose pathways", "tite_crm": "Dose pathways"}


@pytest.mark.parametrize("rule", RULES)
def test_a_page_is_whole_in_itself_and_holds_what_reproduces_it(rule, tmp_path):
    own = ("--responses", "0.2,0.4,0.5") if rule == "boin12" else ("--window-days", "21")
    first, second = tmp_path / "first.html", tmp_path / "second.html"
    design = ("--sampling", rule, "--arms", "low", HOSTILE, "high", *own)
    assert main(["protocol", *design, *TRIAL, *SCENARIOS, "-o", str(first)]) == 0
    page = first.read_text()
    for part in (
        TABLES.get(rule, "Decision table"),
        "3+3 (exact)",
        "CRM",
        "seed 7",
        "medical device",
    ):
        assert part in page
    assert page.count("<svg") == 4
    assert not re.search(r"<script|src=|href=|url\(", page)
    study = html.unescape(re.search("<pre>(.*)</pre>", page)[1])
    assert main(["protocol", study, "-o", str(second)]) == 0
    assert second.read_text() == page


def test_a_pages_figures_are_the_simulators(capsys):
    assert main(["simulate", "--goal", "dose", *TRIAL, "--means", "0.1,0.3,0.5"]) == 0
    share = float(re.search(r"Correct selection +(\S+)", capsys.readouterr().out)[1])
    assert main(["protocol", *TRIAL, *SCENARIOS]) == 0
    page = capsys.readouterr().out
    assert f"BOIN</th><td>{100 * share:.1f}</td>" in page
    cut = '{"cut_cohorts": false}'
    assert main(["simulate", cut, "--goal", "dose", *TRIAL, "--means", "0.1,0.3,0.5"]) == 0
    share = float(re.search(r"Correct selection +(\S+)", capsys.readouterr().out)[1])
    assert f"BOIN, full cohorts</th><td>{100 * share:.1f}</td>" in page


def test_the_flags_of_a_trials_conduct_reach_the_page(capsys):
    flags = ("--cut", "eager", "--min-evaluable", "3", "--sentinel-days", "2")
    assert main(["protocol", *TRIAL, *SCENARIOS, *flags]) == 0
    page = capsys.readouterr().out
    for rule in ("as soon as the known outcomes", "until 3 patients", "wait 2 days"):
        assert rule in page


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (TRIAL, "give a scenario"),
        ((*TRIAL, *SCENARIOS, "--scenario", "0.1,0.2"), "scenario 3 needs"),
        ((*TRIAL, "--scenario", "10,30,50"), "less than or equal to 1"),
        ((*TRIAL, *SCENARIOS, "--sampling", "boin12"), "responses needs"),
        (SCENARIOS, "dose goal"),
    ],
)
def test_a_study_that_cannot_be_run_says_why(capsys, flags, cause):
    assert main(["protocol", *flags]) == 1
    assert cause in capsys.readouterr().err
