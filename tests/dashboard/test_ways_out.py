"""A person gets out of each hold on an experiment that is fed by events, with the pages alone."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import (
    answer,
    button,
    create,
    error_beside,
    fill,
    labelled,
    press,
    region,
    start,
    visit,
)
from tests.support.sdk import visitors
from tests.support.servers import Handle, Timeless
from tests.support.stream import HOUR, ORDER, REFUND, REVENUE, UNTIL_CLOSED, Stream, totals

REFUNDS = {"name": "refund", "reward": {"event": REFUND}, "direction": "minimize", "margin": 0.2}
REDRAW = "Draw returning visitors again, and count them in the new phase"


@pytest.fixture
def stream(tmp_path, page):
    with Timeless(f"sqlite:///{tmp_path / 'trackstop.db'}") as server:
        yield Stream(server)
        page.close()


def enrol(stream, experiment, size, name="visitor"):
    """The new units of each arm."""
    arms = stream.expose(experiment, *visitors(size, name))
    stream.server.advance(HOUR)
    return [[unit for unit in arms if arms[unit] == arm] for arm in "ab"]


def buy(stream, *units, **more):
    stream.send(*(stream.event(unit, **more) for unit in units))


def mend(page, values):
    press(page, "New phase")
    page.get_by_text("Mend the design").click()
    answer(page, "Start the phase", values)
    expect(page.locator(".title")).to_contain_text("Running")


def test_people_who_see_two_arms_are_accepted_at_a_price_that_is_named(page, stream):
    experiment = stream.create(min_seconds=0, metrics=[REFUNDS])
    a, b = enrol(stream, experiment, 400)
    stream.send(*(stream.login(unit, f"{unit}@") for unit in [*a, *b]))
    stream.send(*(stream.exposure(experiment, f"{u} laptop", user=f"{u}@") for u in [*a, *b]))
    buy(stream, *a[::10], *b[::2])
    buy(stream, *a[::10], *b[::10], name=REFUND)
    stream.server.advance(UNTIL_CLOSED)
    visit(page, experiment)
    press(page, "Seeing a second variant does not change what a person does")
    expect(page.get_by_role("dialog")).to_contain_text("will have no error guarantee")
    answer(page, "Give this answer")
    expect(page.locator(".badge")).to_have_text("Decided")
    expect(region(page, "Verdict")).to_contain_text("Heuristic")


def test_a_guardrails_event_that_was_renamed_is_mended_in_a_phase(page, stream):
    even = {"min_seconds": 0, "rounds": "manual", "sampling": {"rule": "uniform"}}
    experiment = stream.create(metrics=[REFUNDS], **even)
    for number in range(6):
        experiment.post("rounds")
        stream.site.fetch()
        a, b = enrol(stream, experiment, 100, f"round {number}")
        buy(stream, *a[::10], *b[::2])
        buy(stream, *a[::10], *b[::2], name="Refunded" if number else REFUND)
    stream.server.advance(UNTIL_CLOSED)
    [before] = experiment.read()["design"]["metrics"]
    visit(page, experiment)
    expect(page.locator(".badge")).to_have_text("Held")
    page.get_by_role("link", name="See what has arrived").click()
    labelled(page, "Show other events too").check()
    expect(region(page, "What has arrived").locator("tbody th").first).to_contain_text("Refunded")
    mend(page, {"Event, for “refund”": "Refunded"})
    mended = before | {"reward": before["reward"] | {"event": "Refunded"}}
    assert experiment.read()["design"]["metrics"] == [mended]


def test_lost_exposures_ask_for_a_phase_that_draws_everyone_again(page, stream, provoked):
    provoked |= {"422"}
    experiment, units = stream.create(min_seconds=0), visitors(1200)
    exposures = [stream.exposure(experiment, unit) for unit in units]
    of_a = (each for each in exposures if each["properties"]["variation_id"] == "a")
    stream.send(*of_a, *exposures[::3], *exposures[1::6])
    buy(stream, *units[::3])
    stream.server.advance(UNTIL_CLOSED)
    visit(page, experiment)
    expect(page.locator("main .notice")).to_contain_text("that draws returning visitors again")
    expect(button(page, "The split was meant to be uneven")).to_be_hidden()
    press(page, "New phase")
    press(page, "Start the phase")
    expect(error_beside(page, REDRAW)).to_contain_text("Tick this.")
    labelled(page, REDRAW).check()
    answer(page, "Start the phase")
    expect(region(page, "Phases").locator(".badge")).to_have_text(["Running", "Ended"])
    expect(region(page, "Timeline")).to_contain_text("Everyone is drawn again")
    expect(page.get_by_role("main")).not_to_contain_text("by hand")


def test_a_second_currency_is_explained_and_a_phase_chooses_the_currencies(page, stream):
    experiment = stream.create(min_seconds=0, reward=REVENUE)
    a, b = enrol(stream, experiment, 400)
    buy(stream, *a[::2], b[1], revenue=30, currency="EUR")
    stream.server.advance(HOUR)
    buy(stream, *b[::2], revenue=300, currency="SEK")
    stream.server.advance(UNTIL_CLOSED)
    visit(page, experiment)
    expect(page.locator("main .notice").last).to_contain_text("is in a second currency")
    mend(page, {"Only events where": "currency = SEK"})
    stream.site.fetch()
    stream.expose(experiment, "ann")
    for currency, revenue in (("EUR", 3), ("SEK", 30)):
        buy(stream, "ann", revenue=revenue, currency=currency)
    stream.server.advance(UNTIL_CLOSED)
    assert totals(experiment) == (1, 30)
    mend(page, {"Only events where": ""})
    assert "where" not in experiment.read()["design"]["reward"]


def test_the_form_turns_the_history_off_and_a_phase_and_a_copy_keep_it_off(page, stream):
    page.goto(f"{stream.server.url}/#/new")
    start(page, "conversions", {"Name": "Plain", "Variants": "a\nb", "Conversion rate today": "4"})
    fill(page, {"How outcomes arrive": ("events",), "Event": ORDER})
    page.get_by_text("Advanced").click()
    labelled(page, "Ignore what visitors did before the test").check()
    assert "It ignores what visitors did before the test." in create(page)
    mend(page, {"Event": "Paid"})
    press(page, "Duplicate")
    answer(page, "Create the copy")
    for name in ("plain~1", "plain", "plain-2"):
        assert Handle(stream.api, name).read()["design"]["covariate"] is None
