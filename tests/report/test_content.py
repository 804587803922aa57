"""What a report says in each state of each kind, and that people's words stay words."""

import re
from html import unescape

import pytest
from markdown_it import MarkdownIt

from tests.support import reports, spaces
from tests.support.phases import earlier, start
from tests.support.reports import put
from tests.support.servers import ok, problem
from trackstop.client import Client
from trackstop.report.figures import as_lift

pytestmark = [
    pytest.mark.usefixtures("heavy_work_in_threads"),
    pytest.mark.parametrize("server", ["sqlite"], indirect=True),
]


def sections(experiment):
    """The Markdown under each heading."""
    parts = re.split(r"^## (.*)\n", experiment.get("report", format="markdown").text, flags=re.M)
    return dict(zip(["", *parts[1::2]], map(str.strip, parts[::2]), strict=True))


def test_a_result_leads_with_the_adjusted_lift_and_has_every_part(server):
    experiment = reports.decided(server.api, name="Checkout", description="Does colour matter?")
    status, found = experiment.read(), sections(experiment)
    lift = status["arms"][1]["lift"]
    assert found[""].startswith("# Checkout")
    assert "highest rate?\n\nDoes colour matter?" in found["Question"]
    assert found["Verdict"] == f"**Decided: “green”**\n\n{status['decision']['summary']}"
    assert lift["adjusted"] < lift["estimate"] - 0.002
    assert found["Gain"].startswith(f"**{as_lift(lift['adjusted'])} for “green” against “blue”**")
    assert "The raw figure is +15%" in found["Gain"]
    assert f"cost about {round(status['cost']['against_leader'])} conversions" in found["Cost"]
    assert f"{as_lift(lift['low'])} to {as_lift(lift['high'])}" in found["Gain"]
    assert re.search(
        r"\| crashes \| green .* safe \(limit \+1 point\)", found["Guardrails and metrics"]
    )
    assert found["What was assumed"].count("\n- ") + 1 == len(status["decision"]["assumes"])
    page = experiment.get("report")
    assert page.headers["content-type"].startswith("text/html")
    assert ('class="decided"' in page.text, page.text.count("<svg")) == (True, 1)
    with Client(server.url) as client:
        assert client.experiment(experiment.id).report("markdown").startswith("# Checkout")
    problem(experiment.get("report", format="pdf"), 422)


@pytest.mark.parametrize(
    ("build", "verdict"),
    [
        (reports.running, "Running: there is no result yet"),
        (reports.held, "Held: there is no result"),
        (reports.vetoed, "Vetoed: a guardrail has ruled out “green”"),
        (reports.withdrawn, "Withdrawn: there is no result"),
        (reports.stopped, "Stopped with no result"),
    ],
)
def test_an_arm_that_only_leads_never_reads_as_the_winner(api, build, verdict):
    experiment = build(api)
    blue, green = experiment.column("mean")
    assert green > blue
    found, page = sections(experiment), experiment.get("report").text
    assert found["Verdict"].startswith(f"**{verdict}")
    assert not re.search(r"\d", found["Gain"])
    assert not re.search(r"\| green .*chosen", found["Arms"])
    assert not re.search('class="(decided|chosen)"', page)
    assert ("Lift" in found["Arms"]) == ("Cost" in found) == (build is not reports.held)


def test_segments_come_with_their_ranges_and_with_whether_they_differ(api):
    experiment = reports.by_device(api)
    found = sections(experiment)["Segments"]
    assert "differs by “device”" in found
    for segment in ok(experiment.get("results", by="device"))["segments"]:
        estimate, low, high = (
            as_lift(segment["arms"][1]["lift"][n]) for n in ("estimate", "low", "high")
        )
        assert f"| {segment['value']} | 40,000 | {estimate} | {low} to {high} |" in found


def test_a_retired_arm_is_left_out_and_costs_the_segments_nothing(api):
    found = sections(reports.later_phase(api))
    assert "red" not in re.findall(r"\w+", found["Question"] + found["Arms"])
    assert re.search(r"\| phone \| 6,000 \| \+[\d.]+% \| .* to ", found["Segments"])


def test_a_harmful_arms_extra_conversions_are_no_cost(api):
    assert re.search(r"“blue” .* the test gained about \d+", sections(reports.vetoed(api))["Cost"])


def test_long_names_are_shortened_and_the_verdicts_conditions_are_not(api):
    name = "x" * 250
    found = sections(put(api.create(["a", name]), **{"a": (9000, 900), name: (9000, 1300)}))
    assert found["Verdict"].endswith("with at most a 5% chance of error.")
    assert "x" * 40 not in "".join(found.values())


@pytest.mark.slow
def test_archiving_takes_nothing_from_a_report(api):
    before = sections(experiment := reports.by_device(api))
    ok(experiment.post("archive"))
    after = sections(experiment)
    assert [after[name] for name in ("Gain", "Segments")] == [before["Gain"], before["Segments"]]


def test_a_stop_whose_warning_was_waved_through_is_not_shown_as_decided(api):
    experiment = reports.held(api)
    assert experiment.change(accept=["sample_ratio_mismatch"])["decision"]["confident"]
    assert "with no bound on the error**" in sections(experiment)["Verdict"]


def test_an_arm_that_is_only_no_worse_is_not_sold_as_a_gain(api):
    experiment = api.create(["blue", "green"], goal={"epsilon": 0.02})
    found = sections(put(experiment, blue=(20000, 2000), green=(20000, 2040)))
    assert "A difference of up to 2 points does not matter" in found["Question"]
    assert "has not been shown to be better than “blue”" in found["Gain"]


@pytest.mark.slow
def test_means_below_zero_are_compared_by_their_difference(api):
    design = {"reward": {"family": "gaussian", "sd": 1}, "goal": {"direction": "minimize"}}
    experiment = api.create(**design)
    ok(experiment.put("day", {"a": (1000, -1000, 2000), "b": (1000, -1500, 3250)}))
    assert re.match(
        r"\*\*−0\.[45]\d* for “b” against “a”, where lower is", sections(experiment)["Gain"]
    )


@pytest.mark.slow
def test_a_later_phase_owns_up_to_the_earlier_ones(api):
    start(experiment := reports.running(api), add_arms=["red"])
    found = sections(experiment)
    assert (
        found["Earlier phases"]
        == "Phase 1 ended after 2,000 observations (stopped with no result)."
    )
    assert "phase 1" in sections(earlier(experiment))[""]
    assert "a later one has taken its place" in sections(earlier(experiment))[""]


@pytest.mark.slow
def test_every_kind_has_a_report_from_its_first_moment(api):
    dose = {"goal": {"kind": "dose", "target": 0.3}, "sampling": {"rule": "tracking"}}
    tree = {"goal": {"kind": "move", "tree": {"x": "a", "y": "b"}}}
    designs = {}, dose, tree, {"goal": {"kind": "control", "control": "b"}}
    for experiment in (*(api.create(**each) for each in designs), spaces.create(api)):
        assert sections(experiment)["Verdict"].startswith("**Running")
    dosed = put(api.create("abc", **dose), a=(900, 90), b=(900, 270), c=(900, 600))
    assert "rate closest to 30%" in sections(dosed)["Question"]
    assert re.search(r"\| b .* chosen", sections(dosed)["Arms"])
    moves = sections(reports.tree(api))
    assert moves["Verdict"].startswith("**Decided: “left”")
    assert "| left | 1,800 | 66.7% |" in moves["Moves"]


@pytest.mark.slow
def test_a_space_that_converged_claims_no_guarantee(api):
    experiment = reports.space(api)
    found = sections(experiment)
    assert found["Verdict"].startswith("**Converged on “x=7, layout=grid”, with no guarantee")
    assert experiment.get("report").text.count("<svg") == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    "text",
    [
        "<img src=x onerror=alert(1)>",
        "[a](b) *c* `d` | ~~e~~",
        "- &amp; </svg>",
        "1. x\n\n# y",
        "---",
    ],
)
def test_peoples_words_stay_words(api, text):
    metric = reports.CRASHES | {"name": text}
    experiment = api.create(["a", text], name=text, description=text, metrics=[metric])
    put(experiment, **{"a": (9000, 900, 9), text: (9000, 1300, 9)})
    page = experiment.get("report").text
    pasted = (
        MarkdownIt()
        .enable(["table", "strikethrough"])
        .render(experiment.get("report", format="markdown").text)
    )
    assert not re.search(r"<(?!/|(h[12]|p|strong|ul|li|t(able|head|body|r|h|d))>)", pasted)
    assert (pasted.count("<h1"), pasted.count("<ul"), page.count("</svg>")) == (1, 1, 1)
    assert "<img" not in page
    for shown in (page, pasted):
        assert f"<p>{' '.join(text.split())}</p>" in " ".join(unescape(shown).split())


def test_a_name_cannot_turn_the_figures_after_it_around(api):
    experiment = put(api.create(["a", "b\u202e"]), **{"a": (90, 9), "b\u202e": (90, 19)})
    assert "\u202e" not in experiment.get("report").text + "".join(sections(experiment).values())
