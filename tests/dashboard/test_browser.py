"""The list, and the page of one experiment."""

import json
import re

from playwright.sync_api import expect

from tests.support.browser import (
    HOSTILE,
    answer,
    barriers,
    button,
    choose_file,
    error_beside,
    export,
    fill,
    fits_the_screen,
    labelled,
    press,
    region,
    visit,
)
from tests.support.servers import Handle, ok
from tests.support.teams import Receiver, keyed


def events(page):
    return region(page, "Timeline").get_by_role("listitem")


def test_an_experiment_is_watched_until_it_decides(page, api):
    experiment = api.create(["blue", "green"])
    with page.expect_response(lambda response: response.status == 304):
        visit(page, experiment)
    expect(region(page, "Nothing has arrived yet")).to_be_visible()
    experiment.feed(blue=[0, 0, 1, 0], green=[1, 0, 1, 1])
    expect(region(page, "Verdict")).to_contain_text("“green” leads after 8 visitors")
    region(page, "Evidence").get_by_role("img").press("ArrowLeft")
    expect(page.locator(".readout")).to_contain_text("at 8 visitors")
    ok(experiment.post("observations", {"id": "order-7", "arm": "blue", "reward": 1}))
    experiment.correct(observation_id="order-7", reward=0, reason="Refunded", author="Finance")

    # It ends while somebody is writing why they would stop it.
    press(page, "Stop")
    fill(page, {"Reason": "The campaign is over"})
    experiment.feed(blue=[0] * 96, green=[1] * 96)
    press(page, "Stop now")
    expect(page.get_by_role("dialog")).to_contain_text("It had already ended")
    press(page, "Done")
    expect(page.locator(".badge")).to_have_text("Decided")
    expect(page.get_by_role("row", name="green")).to_contain_text("99.0%")
    corrected = "“order-7” from 1 on “blue” to 0 on “blue”, by Finance: Refunded"
    expect(events(page)).to_contain_text(
        ["The campaign is over", "Ended", "Eliminated blue", corrected, "Created"]
    )
    assert barriers(page) == {}


def test_close_rates_are_told_apart_and_a_tie_is_called_one(page, api):
    experiment = api.create()
    experiment.put("day", {"a": (100_000, 1002), "b": (100_000, 1049)})
    visit(page, experiment)
    expect(page.get_by_role("group", name="Gain")).to_contain_text("b 1.05% against a 1.00%")
    expect(page.get_by_role("row").last).to_contain_text("+4.7%")
    experiment.put("day", {"a": (10**7, 10**6), "b": (10**7, 10**6 + 5)})
    expect(page.locator(".badge")).to_have_text("Tied")
    expect(page.locator(".sentence")).to_contain_text("Tied: ")
    press(page, "Start again")
    answer(page, "Create the copy", {"Smallest difference that matters": "0.5%"})
    expect(events(page).first).to_contain_text(f"Duplicated from “{experiment.id}”")
    assert Handle(api, f"{experiment.id}-2").read()["design"]["goal"]["epsilon"] == 0.005


def test_a_choice_within_the_margin_is_not_sold_as_a_gain(page, api):
    experiment = api.create(goal={"epsilon": 0.02})
    experiment.put("day", {"a": (20_000, 2000), "b": (20_000, 2010)})
    visit(page, experiment)
    expect(region(page, "Verdict")).to_contain_text("This does not show a gain")


def test_a_hold_is_accepted_with_a_reason_and_heeded_again(page, api):
    experiment = api.create(min_observations=10**6)
    experiment.put("day", {"a": (100_000, 3000), "b": (88_000, 3000)})
    experiment.change(accept=["sample_ratio_mismatch"], note="Bots were filtered")
    visit(page, experiment)
    expect(region(page, "Timeline")).to_contain_text("“sample ratio mismatch”: Bots were filtered")
    press(page, "Heed it again")
    answer(page, "Heed it")
    experiment.put("day", {"a": (1_000_000, 30_000), "b": (880_000, 30_000)})
    expect(page.locator(".badge")).to_have_text("Held")
    expect(page.get_by_role("progressbar")).to_have_count(0)
    expect(region(page, "Verdict")).to_contain_text("Leader\N{EN DASH}")
    press(page, "Accept")
    press(page, "Accept the risk")
    expect(error_beside(page, "Reason")).to_have_text("Say why it is safe.")
    fill(page, {"Reason": "Still the bots"})
    expect(error_beside(page, "Reason")).to_be_hidden()
    answer(page, "Accept the risk")
    expect(region(page, "Verdict")).to_contain_text("Heuristic")
    expect(button(page, "Heed it again")).to_be_hidden()


def test_guardrails_are_shown_and_traffic_is_steered(page, api):
    refund = {"name": "refund", "direction": "minimize", "margin": 0.02}
    experiment = api.create(["a", "b", "c"], metrics=[refund], min_seconds=86_400)
    arms = [
        {"arm": arm, "count": 20_000, "sum": sold, "metrics": {"refund": {"sum": refunded}}}
        for arm, sold, refunded in [("a", 2000, 400), ("b", 2400, 390), ("c", 2800, 2000)]
    ]
    ok(api.put(f"{experiment.path}/summaries/day", json={"arms": arms}))
    visit(page, experiment)
    rows = region(page, "Guardrails and metrics").locator("tbody th")
    expect(rows).to_have_text(["a", "b Safe", "c Harmful"])
    expect(page.locator(".sentence")).to_contain_text("do not yet span the minimum duration")
    for opener in ("Change: serving", "Stop"):
        press(page, opener)
        expect(page.get_by_role("dialog").get_by_role("option", name="fails")).to_have_text(
            ["c (fails a guardrail)"]
        )
        press(page, "Cancel")
    press(page, "Change: switched off")
    page.get_by_role("checkbox", name="c").check()
    answer(page, "Apply", {"Reason": "Refunds"})
    press(page, "Change: in the test")
    answer(page, "Apply", {"Share of new visitors": "25"})
    press(page, "Change: testers")
    answer(page, "Apply", {"Testers": "qa== = b"})
    expect(events(page)).to_contain_text(
        ["Added the tester “qa== = b”", "from 100% to 25%", "Switched off “c”: Refunds"]
    )
    found = experiment.read()
    assert (found["disabled"], found["coverage"], found["overrides"]) == (
        ["c"],
        0.25,
        {"qa==": "b"},
    )
    labelled(page, "Theme").select_option("dark")
    assert barriers(page) == {}


def test_the_keyboard_alone_pauses_resumes_and_stops_with_reasons(page, api):
    experiment = api.create(goal={"kind": "control", "control": "a"})
    experiment.put("day", {"a": (100, 20), "b": (100, 25)})
    visit(page, experiment)
    expect(page.get_by_role("row").last).to_contain_text("+25.0%")
    expect(page.get_by_role("row").last).to_contain_text("+5.0 pp")
    button(page, "Pause").focus()
    for reason, state in [("A sale", "Paused"), ("", "Running"), ("Over", "Stopped by hand")]:
        if reason == "Over":
            page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        page.keyboard.type(reason)
        page.keyboard.press("Enter")
        expect(page.locator(".badge")).to_have_text(state)
        expect(page.get_by_role("dialog")).to_be_hidden()
    expect(events(page)).to_contain_text(["Stopped by hand: Over", "Resumed", "Paused: A sale"])
    assert experiment.decision()["reason"] == "manual"


def test_a_failed_export_says_so_and_a_hung_request_lets_go(page, api, provoked):
    provoked |= {"503", "ERR_FAILED"}
    visit(page, api.create(stopping={"rule": "betting"}))
    page.route("**/export?*", lambda route: route.fulfill(status=503))
    press(page, "Export")
    expect(page.locator(".actions").get_by_text("Upload")).to_be_visible()
    press(page, "Download")
    expect(page.get_by_role("dialog")).to_contain_text("The server answered 503.")
    press(page, "Cancel")
    hung = []
    page.route("**/stop", lambda route: hung.append(route))
    press(page, "Stop")
    press(page, "Stop now")
    press(page, "Close")
    expect(page.get_by_role("dialog")).to_be_hidden()
    hung[0].abort()
    expect(page.locator("#toast")).to_contain_text("Stop now: The server cannot be reached.")


def test_a_long_timeline_is_paged_with_nothing_lost(page, api):
    experiment = api.create()
    experiment.feed(a=[0, 0], b=[0, 1])
    for number in range(52):
        experiment.change(note=f"Remark {number}.")
    visit(page, experiment)
    expect(events(page)).to_have_count(50)
    press(page, "Next")
    expect(events(page)).to_contain_text(["Remark 1.", "Remark 0.", "b took the lead", "Created"])


def test_the_list_puts_what_needs_action_first_and_back_keeps_its_place(page, api):
    experiments = [api.create(name=f"Bannière numéro {number}") for number in range(28)]
    experiments[3].put("day", {"a": (100_000, 3000), "b": (88_000, 3000)})
    experiments[5].feed(a=[0] * 50, b=[1] * 50)
    page.goto("/#/?q=NUMERO+banniere")
    links = page.locator("tbody a")
    expect(links).to_contain_text(["numéro 3", "numéro 5", "numéro 27"])
    expect(page.locator("tbody tr").first).to_contain_text(experiments[3].id)
    assert barriers(page) == {}
    fill(page, {"Order": ("newest",)})
    press(page, "Next")
    for go_back in (page.go_back, page.get_by_role("link", name="← Experiments").click):
        page.get_by_role("link", name="numéro 0").click()
        region(page, "Verdict").wait_for()
        go_back()
        expect(links).to_have_text([f"Bannière numéro {number}" for number in (2, 1, 0)])
    press(page, "Held 1")
    expect(links).to_have_text(["Bannière numéro 3"])
    expect(page.locator("tbody .tag")).to_have_text(["Sample ratio mismatch"])
    fill(page, {"Search experiments": "no such words"})
    expect(page.get_by_text("Nothing matches")).to_be_visible()


def test_a_key_is_offered_what_its_role_allows_and_is_forgotten_in_every_tab(
    page, tmp_path, provoked
):
    provoked.add("401")
    with keyed(f"sqlite:///{tmp_path / 'keys.db'}") as server:
        experiment, secret = server.api.create(), labelled(page, "Key")
        visit(page, experiment)
        press(page, "Enter a key")
        secret.fill("mistyped")
        secret.press("Enter")
        expect(error_beside(page, "Key")).to_have_text("The server does not know this key.")
        for role, offered in [("read", []), ("write", ["Upload"])]:
            made = ok(server.api.post("/v1/keys", json={"name": f"{role}r", "role": role}))
            answer(page, "Use this key", {"Key": made["secret"]})
            expect(page.get_by_role("banner")).to_contain_text(f"{role}r · {role}")
            expect(page.get_by_role("main").get_by_role("button")).to_have_text(
                [*offered, "Export", "Share"]
            )
            press(page, "Change key")
        press(page, "Cancel")
        press(page, "Upload")
        choose_file(page, "arm,reward\nb,1\n")
        press(page, "Add 1 visitor")
        press(page, "Done")
        expect(region(page, "Timeline")).to_contain_text("by writer")
        assert any(json.loads(line).get("arm") == "b" for line in export(page, "jsonl"))
        assert page.evaluate("() => localStorage.length") == 0

        other = page.context.new_page()
        other.goto(server.url)
        press(other, "API key")
        answer(other, "Use this key", {"Key": "root-secret"})
        press(other, "Change key")
        press(other, "Forget my key")
        other.close()
        expect(page.get_by_text("This server needs an API key")).to_be_visible()
        expect(region(page, "Verdict")).to_be_hidden()


def test_an_admin_manages_keys_and_webhooks_on_a_phone(page, tmp_path, provoked):
    provoked.add("401")
    page.set_viewport_size({"width": 390, "height": 800})
    database, dialog = f"sqlite:///{tmp_path / 'team.db'}", page.get_by_role("dialog")
    with keyed(database, webhook_hosts="127.0.0.1") as server, Receiver() as receiver:
        page.goto(f"{server.url}/#/settings")
        press(page, "API key")
        answer(page, "Use this key", {"Key": "root-secret"})
        press(page, "Make a key")
        fill(dialog, {"Name": "shop team", "Role": ("admin",)})
        fill(dialog, {"Only experiments whose id starts with": "shop-"})
        press(page, "Make it")
        secret = labelled(dialog, "Secret").input_value()
        press(page, "Done")
        press(page, "Change key")
        answer(page, "Use this key", {"Key": secret})
        expect(page.get_by_role("banner")).to_contain_text("shop team · admin · shop-…")

        press(page, "Add a webhook")
        fill(dialog, {"Address": "no address"})
        press(page, "Add it")
        expect(error_beside(dialog, "Address")).to_contain_text("has no spaces")
        fill(dialog, {"Address": receiver.url})
        # The secret is given once, so it is shown even if its dialog was closed meanwhile.
        slow = []
        page.route("**/v1/webhooks", lambda route: slow.append(route), times=1)
        press(page, "Add it")
        press(page, "Close")
        expect(dialog).to_be_hidden()
        slow[0].continue_()
        expect(labelled(dialog, "Secret")).to_have_value(re.compile("whsec_"))
        press(page, "Done")
        experiment = server.api.create(id="shop-cart")
        experiment.ask("ann")
        ok(experiment.post("stop"))
        assert receiver.events(1)[0]["type"] == "experiment.stopped"
        press(page, "Deliveries")
        expect(dialog.get_by_role("table")).to_contain_text("shop-cart")
        press(page, "Close")
        press(page, "New secret")
        press(page, "Make it")
        expect(labelled(dialog, "Secret")).to_have_value(re.compile("whsec_"))
        press(page, "Done")
        for status, health in [(500, "Failing"), (410, "Ended by its receiver")]:
            receiver.statuses.append(status)
            press(page, "Test")
            press(page, "Send it")
            press(page, "Done")
            expect(page.get_by_text(health, exact=True)).to_be_visible()
        press(page, "Enable")
        answer(page, "Enable it")
        expect(page.get_by_text("Healthy")).to_be_visible()
        press(page, "Erase a person")
        fill(dialog, {"Their id": "ann"})
        press(page, "Erase for good")
        expect(dialog).to_contain_text("Erased from 1 experiment: “shop-cart”.")
        press(page, "Done")
        assert fits_the_screen(page)
        assert barriers(page) == {}
        press(page, "Delete")
        answer(page, "Delete it")
        expect(page.get_by_text("No webhook has been added.")).to_be_visible()

        page.goto(f"{server.url}/#/new")
        fill(page, {"Name": "Gift wrap"})
        expect(labelled(page, "Id")).to_have_value("shop-gift-wrap")
        assert fits_the_screen(page)
        page.get_by_role("link", name="Settings").click()
        made = {"name": "made by the team", "role": "write", "prefix": "shop-"}
        ok(server.api.post("/v1/keys", json=made, headers={"Authorization": f"Bearer {secret}"}))
        press(page, "Revoke shop team")
        dialog.get_by_role("checkbox", name="made by the team").check()
        answer(page, "Revoke it")
        expect(page.get_by_text("no longer accepts your key")).to_be_visible()
        expect(page.get_by_role("main").get_by_role("button")).to_have_count(0)
        assert ok(server.api.get("/v1/keys"))["items"] == []
        page.close()


def test_hostile_and_long_names_stay_text_and_fit_a_phone(page, api):
    experiment = api.create([HOSTILE, "w" * 200], name=HOSTILE, description=HOSTILE)
    experiment.feed(**{HOSTILE: [1] * 50, "w" * 200: [0] * 50})
    page.set_viewport_size({"width": 340, "height": 700})
    page.goto("/")
    page.get_by_role("link", name=HOSTILE).wait_for()
    assert fits_the_screen(page)
    page.get_by_role("link", name=HOSTILE).click()
    for name in ("Verdict", "Allocation", "Variants", "Timeline", "Design"):
        expect(region(page, name)).to_contain_text(HOSTILE)
    assert page.locator("main img").count() == 0
    assert fits_the_screen(page)


def test_a_trial_shows_its_curve_its_cohorts_and_its_warnings(page, api):
    doses = ["low", HOSTILE, "high"]
    trial = api.create(doses, goal={"kind": "dose", "target": 0.3}, max_observations=30)
    for reward in (0, 1):
        for assignment in trial.ask_many(3):
            trial.tell(assignment, reward)
    trial.feed(high=[1])
    visit(page, trial)
    page.get_by_label("Theme").select_option("dark")
    expect(page.locator("html")).to_have_class("dark-mode")
    expect(region(page, "Doses").get_by_role("row", name=HOSTILE)).to_contain_text("Too toxic")
    expect(page.locator("main .notice").first).to_contain_text(
        next(iter(trial.warnings().values()))
    )
    for name, reading in [
        ("Toxicity by dose", f"{HOSTILE}: 100.0% of 3 patients"),
        ("Path of the cohorts", f"Cohort 2 at {HOSTILE}: toxicity in 3 of 3; move to low."),
    ]:
        for _ in range(2):
            region(page, name).get_by_role("img").press("ArrowLeft")
        expect(region(page, name)).to_contain_text(reading)


def test_five_thousand_arms_are_paged_and_searched(page, api):
    names = [f"arm-{number}" for number in range(5000)]
    experiment = api.create(names)
    experiment.put("day", dict.fromkeys(names, (50, 5)) | {"arm-4321": (50, 9)})
    visit(page, experiment)
    rows = page.locator(".arms tbody tr")
    expect(rows.nth(1)).to_contain_text("arm-4321")
    press(page, "Next")
    expect(region(page, "Variants")).to_contain_text("21–40 of 5,000")
    assert page.locator("main *").count() < 1000
    page.get_by_label("Find by name").fill("ARM-4999")
    expect(rows).to_contain_text(["arm-0 Baseline", "arm-4999"])
    expect(rows).to_have_count(2)
    press(page, "Change: switched off")
    dialog = page.get_by_role("dialog")
    assert dialog.get_by_role("checkbox").count() <= 30
    for name in ("arm-4998", "arm-3777"):
        fill(dialog, {"Find by name": name})
        dialog.get_by_role("checkbox").check()
    answer(page, "Apply")
    assert experiment.read()["disabled"] == ["arm-3777", "arm-4998"]


def test_the_page_outlasts_an_outage_and_says_when_its_experiment_is_gone(page, api, provoked):
    provoked |= {"ERR_INTERNET_DISCONNECTED", "404"}
    experiment = api.create()
    visit(page, experiment)
    region(page, "Verdict").wait_for()
    page.context.set_offline(True)
    expect(page.get_by_text("These figures may be out of date")).to_be_visible()
    expect(region(page, "Verdict")).to_be_visible()
    page.context.set_offline(False)
    expect(page.get_by_text("These figures may be out of date")).to_be_hidden()
    press(page, "Delete experiment")
    fill(page, {"Reason": "A & B again"})
    with page.expect_request(lambda request: request.url.endswith("?note=A+%26+B+again")):
        press(page, "Delete for good")
    expect(page.get_by_role("heading", name="Experiments")).to_be_visible()
    page.go_back()
    expect(page.get_by_text("There is no such experiment")).to_be_visible()


def test_the_reference_shows_the_routes(page):
    page.goto("/docs")
    page.locator('[data-path="/v1/experiments/{id}/assignments"]').first.wait_for()
