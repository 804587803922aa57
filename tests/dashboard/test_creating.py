"""The form: safe starts, what is typed, the estimate, and creating exactly once."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import (
    answer,
    barriers,
    button,
    create,
    error_beside,
    fill,
    labelled,
    press,
    region,
    start,
)
from tests.support.servers import Handle, ok

MARGIN = "Smallest difference that matters"
RISK = "Accepted risk of a wrong answer"
HARM = "Harm that rules a variant out"
CAP = "Cap on one visitor's revenue"
BASICS = {"Variants": "old\nnew", "Conversion rate today": "10"}


@pytest.fixture
def form(page):
    page.goto("/#/new")
    return page


def design_of(api, identifier):
    return Handle(api, identifier).read()["design"]


def test_what_is_typed_is_read_as_meant_or_refused(form):
    cases = {
        "percent": {"0.5%": 0.005, "0.5": 0.005, "0.7 %": 0.007, "0,5": None, "5%%": None},
        "largePercent": {"30": 0.3, "0.3": None, "0.3%": 0.003, "0": 0},
        "days": {"7 days": 604_800, "7": 604_800, "36h": 129_600, "2 Weeks": 1_209_600}
        | {"90 s": 90, "30 min": 1800, "1 month": None, "3 m": None, "days": None},
        "count": {"15,000": 15_000, "15 000": 15_000, "15.000": None, "15k": None, "1,5": None},
        "money": {
            "$1,200.50": 1200.5,
            "3 €": 3,
            "-2": -2,
            "5%": None,
            "0,500": None,
            "1e999": None,
        },
        "payload": {"29": 29, "true": True, "red": "red", '{"a": 1}': {"a": 1}, "{a: 1}": None},
    }
    read = """async (cases) => {
        const { AS, Unreadable } = await import("./static/common/typed.js");
        const each = (values, change) => Object.fromEntries(Object.keys(values).map(
            (key) => [key, change(key)]));
        return each(cases, (kind) => each(cases[kind], (text) => {
            try { return AS[kind].read(text); }
            catch (error) { return error instanceof Unreadable ? null : `${error}`; }
        }));
    }"""
    assert form.evaluate(read, cases) == cases


def test_revenue_is_planned_with_a_stated_spread_a_guardrail_and_a_covariate(form, api, provoked):
    # The design is incomplete on the way, and may be planned at any moment.
    provoked.add("422")
    start(form, "revenue", {"Name": "Basket", "Variants": "old\nnew"})
    forecast = region(form, "How long it takes")
    expect(forecast).to_contain_text(f"Fill in “{CAP}”")
    fill(form, {CAP: "$500", "Revenue per visitor today": "$4", "Share of visitors who buy": "20"})
    press(form, "Add a guardrail or metric")
    fill(form, {"Metric's name": "refund", "Its kind": ("bernoulli",), HARM: "1"})
    press(form, "Review and create")
    expect(error_beside(form, "Its direction")).to_have_text("Say which is better.")
    form.get_by_text("Advanced").click()
    fill(
        form,
        {"Its direction": ("minimize",), "Its value today": "2%"}
        | {"Covariate's highest value": "500", "Variance that it explains": "40"}
        | {"Stopping rule": ("group_sequential",), "Budget of visitors": "90,000"}
        | {"Share of visitors in the test": "50"},
    )
    expect(forecast).to_contain_text("standard deviation of 12, and no guardrail is harmed")
    expect(forecast).to_contain_text("Approximate, for large samples")
    assert barriers(form) == {}
    assert "“refund” must not rise by 1 percentage point or more" in create(form)
    design = design_of(api, "basket")
    [metric] = design["metrics"]
    assert (metric["name"], metric["margin"], metric["direction"]) == ("refund", 0.01, "minimize")
    assert design["reward"] == {"family": "bounded", "low": 0, "high": 500, "clip": True}
    assert design["goal"]["epsilon"] == 0.2
    assert (design["window"]["aggregate"], design["coverage"]) == ("sum", 0.5)
    assert design["covariate"] == {"low": 0, "high": 500, "before_assignment": False}
    assert design["stopping"]["rule"] == "group_sequential"


def test_a_latency_guardrail_is_not_taken_for_a_rate_a_report_or_a_zero(form, api):
    start(form, "control", BASICS | {"Name": "Speed"})
    press(form, "Add a guardrail or metric")
    fill(form, {"Metric's name": "latency", "Its direction": ("minimize",)})
    press(form, "Review and create")
    expect(error_beside(form, "Its kind")).to_have_text("Say what kind of value it is.")
    fill(form, {"Its kind": ("bernoulli",), HARM: "50"})
    expect(labelled(form, "If none is reported")).to_have_value("0")
    fill(form, {"Its kind": ("numeric",)})
    press(form, "Review and create")
    expect(error_beside(form, HARM)).to_contain_text("Fill this in")
    expect(error_beside(form, "If none is reported")).to_contain_text("what a missing value means")
    fill(form, {HARM: "50", "If none is reported": ("null",)})
    rule = "must not rise by 50 or more. A visitor with no value is left out of it."
    assert rule in create(form)
    [metric] = design_of(api, "speed")["metrics"]
    assert (metric["margin"], metric["default_reward"]) == (50, None)
    expect(region(form, "Guardrails and metrics")).to_contain_text(rule)
    expect(region(form, "Design")).to_contain_text("Repeat eventsOnly one counts")


def test_latencies_are_not_added_up_with_the_orders(form, api, provoked):
    provoked.add("422")
    start(form, "revenue", {"Name": "Pages", "Variants": "old\nnew"})
    fill(form, {CAP: "$500", "Revenue per visitor today": "$4", "Share of visitors who buy": "20"})
    press(form, "Add a guardrail or metric")
    fill(form, {"Metric's name": "wait", "Its direction": ("minimize",), "Its kind": ("numeric",)})
    fill(form, {HARM: "50", "If none is reported": ("null",)})
    rule = "of several values the first counts"
    assert rule in create(form)
    assert design_of(api, "pages")["metrics"][0]["adds_up"] is False
    expect(region(form, "Guardrails and metrics")).to_contain_text(rule)


def test_every_goal_and_family_is_estimated(form, api, provoked):
    provoked.add("422")
    start(form, "other", {"Name": "Capped", "Variants": "a\nb\nc", "Conversion rate today": "10"})
    for values, supposition in [
        ({"Goal": ("top",)}, "the last 2 variants average 11% and the rest 10%"),
        ({"Each outcome is": ("poisson",), "Average today": "2"}, "average 2.2 and the rest 2"),
        ({"Goal": ("best",), "Each outcome is": ("exponential",)}, "last variant averages 2.2"),
        (
            {"Goal": ("control",), "Each outcome is": ("gaussian",)}
            | {"Typical standard deviation": "3"},
            "every other variant 2.2, with a standard deviation of 3",
        ),
        (
            {"Each outcome is": ("bounded",), "Highest outcome": "50", "Average today": "20"},
            "every other variant 22",
        ),
    ]:
        fill(form, values)
        expect(region(form, "How long it takes")).to_contain_text(supposition)
    assert "from 0 to 50, and anything beyond counts as the bound" in create(form)
    assert design_of(api, "capped")["reward"]["clip"] is True


def test_a_price_is_searched_in_a_range_with_todays_as_the_fallback(form, api):
    start(form, "setting", {"Name": "Price", "What is set": "price", "Its value now": "$19.99"})
    fill(form, {"Lowest to try": "5", "Highest to try": "50", "In steps of": "0.5"})
    fill(form, {CAP: "50", "Revenue per visitor today": "2"})
    expect(error_beside(form, "Its value now")).to_contain_text("lowest value plus whole steps")
    fill(form, {"Its value now": "20"})
    assert "“price” from 5 to 50, in steps of 0.5" in create(form)
    design = design_of(api, "price")
    assert (design["fallback_arm"], design["goal"]["epsilon"]) == ("price=20", 0.1)
    press(form, "Change: serving")
    answer(form, "Apply", {"Everyone gets": (design["fallback_arm"],)})
    assert Handle(api, "price").ask()["point"] == {"price": 20}


@pytest.mark.parametrize(
    ("chosen", "sent", "outcome"),
    [
        ({}, set(), ("if_confident", 604_800, "betting")),
        (
            {"After the stop, serve": ("fallback",), "Minimum duration": "0"}
            | {"Stopping rule": ("chernoff",)},
            {"on_stop", "min_seconds", "stopping"},
            ("fallback", 0, "chernoff"),
        ),
    ],
)
def test_only_what_was_chosen_overrides_the_servers_defaults(form, api, chosen, sent, outcome):
    form.get_by_text("Advanced").click()
    start(form, "conversions", BASICS | {"Name": f"Chose {len(sent)}"} | chosen)
    with form.expect_request(lambda each: each.url.endswith("/v1/experiments")) as request:
        assert ("It runs for at least 7 days" in create(form)) == (not sent)
    assert {"on_stop", "min_seconds", "stopping"} & request.value.post_data_json.keys() == sent
    design = design_of(api, f"chose-{len(sent)}")
    assert (design["on_stop"], design["min_seconds"], design["stopping"]["rule"]) == outcome


def test_a_budget_that_is_too_small_is_called_so(form, api):
    fill(form, BASICS | {"Visitors a day": "1,000", "Budget of visitors": "8000"})
    design = {"arms": ["old", "new"], "baseline": 0.1, "goal": {"kind": "best", "epsilon": 0.005}}
    asked = {
        "design": design | {"max_observations": 8000, "window": {"seconds": 86_400}},
        "means": [0.1, 0.11],
    }
    plan = ok(api.post("/v1/plans", json=asked))
    needed, undecided = plan["needed"]["mean"], plan["undecided_rate"]
    assert plan["expected_observations"] < 8000 < needed
    forecast = region(form, "How long it takes")
    expect(forecast).to_contain_text(f"About {float(f'{needed:.2g}'):,.0f} visitors")
    expect(forecast).to_contain_text(f"About {-(-(needed + 1100) // 1000):.0f} days")
    expect(forecast).to_contain_text(
        f"about {5 * round(20 * undecided)}% of such tests end with no"
    )
    fill(form, {"Visitors a day": "5000"})
    expect(forecast).to_contain_text("the budget is spent before the minimum of 7 days")


def test_no_default_outlives_its_list(form):
    start(form, "control", {"Variants": "new\ncurent\nbold"})
    control = labelled(form, "Control")
    control.select_option("curent")
    form.get_by_text("Payloads", exact=True).click()
    fill(form, {"Payload of “curent”": "29"})
    for arms, expected in [
        ("new\ncurrent\nbold", "current"),
        ("new\n\nbold", ""),
        ("new\ntoday\nbold", "today"),
        ("loud\nnew\ntoday\nbold", "today"),
    ]:
        fill(form, {"Variants": arms})
        expect(control).to_have_value(expected)
    expect(labelled(form, "Payload of “today”")).to_have_value("29")
    fill(form, {"Variants": "x\ny"})
    press(form, "Review and create")
    expect(error_beside(form, "Control")).to_have_text("Choose one.")

    start(form, "dose", {"Doses": "10 mg\n20 mg\n40 mg"})
    fill(form, {"Doses": "1 mg\n2.5 mg\n5 mg\n10 mg\n20 mg"})
    expect(labelled(form, "Starting dose")).to_have_value("1 mg")
    fill(form, {"Doses": "1 mg\n10 mg\n2.5 mg"})
    expect(error_beside(form, "Doses")).to_contain_text("“2.5 mg” is listed after “10 mg”")
    fill(form, {"Doses": "Dose (mg/m2)\n10\n20"})
    expect(error_beside(form, "Doses")).to_contain_text("looks like a heading")

    start(form, "conversions", {"Conversion rate today": "30"})
    expect(labelled(form, MARGIN)).to_have_value("1.5")
    fill(form, {MARGIN: "2"})
    start(form, "revenue", {})
    expect(labelled(form, MARGIN)).to_have_value("")
    expect(labelled(form, "Revenue per visitor today")).to_have_value("")


def test_errors_name_the_fields_on_the_screen_and_leave_with_their_cause(form, api, provoked):
    provoked |= {"409", "422"}
    form.set_viewport_size({"width": 1366, "height": 620})
    expect(button(form, "Review and create")).to_be_in_viewport(ratio=1)
    labelled(form, "Name").press("Enter")
    expect(error_beside(form, "Name")).to_have_text("Name the experiment.")
    form.get_by_text("Advanced").click()
    fill(form, BASICS | {"Name": "Errors", RISK: "60"})
    expect(error_beside(form, RISK)).to_have_text("It must be less than or equal to 50%")
    fill(form, {RISK: "5", "Minimum size": "500", "Budget of visitors": "100"})
    expect(error_beside(form, "Budget of visitors")).to_have_text(
        "“Budget of visitors” cannot be below “Minimum size”"
    )
    expect(error_beside(form, RISK)).to_be_hidden()
    fill(form, {"Budget of visitors": "", "Id": api.create().id})
    press(form, "Review and create")
    press(form, "Create experiment")
    expect(error_beside(form, "Id")).to_contain_text("Another experiment has this id.")
    expect(labelled(form, "Id")).to_be_focused()


def test_the_form_survives_leaving_it_and_a_lost_answer_creates_one(form, api, provoked):
    provoked.add("ERR_FAILED")
    start(form, "control", BASICS | {"Name": "Только раз", "Control": ("new",), MARGIN: "1"})
    press(form, "Add a guardrail or metric")
    fill(form, {"Metric's name": "click", "Its kind": ("bernoulli",)})
    fill(form, {"Its direction": ("maximize",)})
    labelled(form, "Only report it").check()
    identifier = labelled(form, "Id").input_value()
    form.reload()
    labelled(form, "Name").press("Enter")
    expect(button(form, "Keep editing")).to_be_focused()

    def lose_the_answer(route):
        route.fetch()
        route.abort()

    form.route("**/v1/experiments", lose_the_answer, times=1)
    press(form, "Create experiment")
    expect(form.get_by_role("dialog")).to_contain_text("will not be created twice")
    press(form, "Create experiment")
    region(form, "Verdict").wait_for()
    assert ok(api.get("/v1/overview", params={"words": "только"}))["total"] == 1
    design = design_of(api, identifier)
    assert (design["goal"]["control"], design["goal"]["epsilon"]) == ("new", 0.01)
    assert [each["name"] for each in design["metrics"]] == ["click"]

    # The same design under the same id is not a new experiment, though the API answers 200.
    form.goto("/#/new")
    expect(labelled(form, "Name")).to_have_value("")
    start(form, "control", BASICS | {"Name": "Again", "Id": identifier})
    fill(form, {"Control": ("new",), MARGIN: "1"})
    press(form, "Review and create")
    press(form, "Create experiment")
    expect(error_beside(form, "Id")).to_contain_text("Another experiment has this id.")


def test_a_hoped_for_gain_is_a_share_of_todays_rate_and_is_read_back(form, api):
    start(form, "conversions", BASICS | {"Name": "Hope", "Conversion rate today": "3"})
    for typed in ("0.3 points", "10%"):
        fill(form, {"Gain that you hope for": typed})
        expect(region(form, "How long it takes")).to_contain_text("averages 3.3% and the rest 3%")
        expect(form.get_by_text("From 3% to 3.3%, a change of 10%.")).to_be_visible()
    assert "a gain of 0.3 percentage points: from 3% to 3.3%" in create(form)
    assert design_of(api, "hope")["expected_effect"] == 0.003


def test_revenue_against_a_control_adds_orders_up_and_starting_over_can_be_undone(form, api):
    start(form, "control", {"Name": "Orders", "Variants": "old\nnew"})
    fill(form, {"Each outcome is": ("bounded",), CAP: "300", "Revenue per visitor today": "4"})
    press(form, "Start over")
    expect(labelled(form, "Name")).to_have_value("")
    press(form, "Undo")
    assert "Their orders are added up." in create(form)
    design = design_of(api, "orders")
    assert (design["window"]["aggregate"], design["reward"]["high"]) == ("sum", 300)


def test_a_trial_keeps_its_settings_when_its_method_changes(form, api, provoked):
    provoked.add("422")
    start(form, "dose", {"Name": "Kept", "Doses": "1 mg\n2 mg\n4 mg", "Starting dose": ("2 mg",)})
    fill(form, {"Target": "80"})
    expect(error_beside(form, "Target")).to_contain_text("from 1% to 70%")
    fill(form, {"Target": "30", "Doses": "1 g\n2 mg\n4 mg"})
    press(form, "Review and create")
    press(form, "Create experiment")
    expect(error_beside(form, "Doses")).to_contain_text("is not a higher dose")
    fill(
        form,
        {"Doses": "1 mg\n2 mg\n4 mg", "Patients": "24", "Cohort size": "2", "Follow-up": "3 weeks"},
    )
    form.get_by_text("Advanced").click()
    fill(form, {"Rate that is clearly too high": "20"})
    expect(error_beside(form, "Rate that is clearly too high")).not_to_be_empty()
    expect(form.locator("[aria-invalid]")).to_have_count(1)
    for rule in ("three_plus_three", "crm", "tite_crm"):
        fill(form, {"Method": (rule,)})
    assert "Follow-up: 21 days." in create(form)
    design = design_of(api, "kept")
    kept = [design["sampling"][name] for name in ("rule", "start", "cohort_size", "window_days")]
    assert [*kept, design["max_observations"]] == ["tite_crm", "2 mg", 2, 21, 24]


def test_a_condition_is_read_as_meant_or_refused(form):
    cases = {
        "country = DE, AT; age >= 18; age < 65": {
            "country": {"$in": ["DE", "AT"]},
            "age": {"$gte": 18, "$lt": 65},
        },
        'zip != 01234, "10115"': {"zip": {"$nin": ["01234", "10115"]}},
        'member = true; city = "a; b, c"': {"member": {"$eq": True}, "city": {"$eq": "a; b, c"}},
        '{"tags": {"$size": 2}}': {"tags": {"$size": 2}},
    } | dict.fromkeys(["DE", "a = 1 and b = 2", "a = 1, b = 2", "a = 1; a = 2", "a > x", "{a: 1}"])
    read = """async (texts) => {
        const { readCondition } = await import("./static/common/conditions.js");
        const { Unreadable } = await import("./static/common/typed.js");
        return texts.map((text) => {
            try { return readCondition(text); }
            catch (error) { return error instanceof Unreadable ? null : `${error}`; }
        });
    }"""
    assert form.evaluate(read, list(cases)) == list(cases.values())


def test_earning_a_ratio_and_a_part_of_a_layer(form, api, provoked):
    provoked |= {"409", "422"}
    holder = api.create(layer={"id": "cart", "from": 0, "to": 0.5})
    start(form, "revenue", {"Name": "Earn", "Variants": "old\nnew", "Layer": "cart"})
    fill(form, {CAP: "500", "Revenue per visitor today": "4", "Share of visitors who buy": "20"})
    fill(form, {"Share the traffic so as to": ("earn",)})
    for name, more in [
        ("bought", {"Its kind": ("bernoulli",)}),
        ("basket", {"Its kind": ("ratio",), "What it is divided by": "bought"}),
    ]:
        press(form, "Add a guardrail or metric")
        row = form.locator("fieldset.row").last
        fill(row, {"Metric's name": name, "Its direction": ("maximize",)} | more)
        labelled(row, "Only report it").check()
    press(form, "Review and create")
    press(form, "Create experiment")
    expect(form.locator(".bar .error, .field .error").filter(has_text="is held by")).to_be_visible()
    fill(form, {"Its part starts at": "50", "Its part ends at": "100"})
    sentences = create(form)
    assert "“basket” (the outcome divided by “bought”)" in sentences
    assert "new visitors get the leader, even if it is not certain" in sentences
    design = design_of(api, "earn")
    assert (design["sampling"]["rule"], design["on_stop"]) == ("thompson", "recommendation")
    assert design["layer"] == {"id": "cart", "from": 0.5, "to": 1}
    assert design["metrics"][1]["ratio"] == ["reward", "bought"]
    api.delete(holder.path)
    press(form, "Duplicate")
    answer(
        form, "Create the copy", {"Its part of the layer starts at": "0", "Its part ends at": "50"}
    )
    assert design_of(api, "earn-2")["layer"] == {"id": "cart", "from": 0, "to": 0.5}
