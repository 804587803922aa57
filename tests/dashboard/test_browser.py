import csv
import json

from playwright.sync_api import expect

from tests.support.servers import Api, Handle, Threaded

HOSTILE = "<img src=x onerror=alert(1)>"


def visit(page, experiment):
    page.goto(f"/#/experiments/{experiment.id}")


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def control(page, name):
    return page.locator(f"[name={name}]")


def error_beside(page, name):
    return page.locator(f".field:has([name={name}]) .error")


def upload(page, content):
    file = {"name": "outcomes.csv", "mimeType": "text/csv", "buffer": content.encode()}
    page.get_by_label("File", exact=True).set_input_files(file)
    press(page.get_by_role("dialog"), "Upload")


def export(page, kind):
    press(page, "Export")
    page.get_by_label("Format").select_option(kind)
    with page.expect_download() as download:
        press(page, "Download")
    return download.value.path().read_text(encoding="utf-8-sig").splitlines()


def fits_the_screen(page):
    return page.evaluate("() => document.documentElement.scrollWidth <= innerWidth")


def test_an_experiment_is_created_and_watched_until_it_decides(page, api):
    page.goto("/")
    page.get_by_role("link", name="New experiment").click()
    control(page, "id").fill("checkout")
    control(page, "arms").fill("blue\ngreen")
    control(page, "baseline").fill("0.2")
    control(page, "expected_effect").fill("0.3")
    expect(region(page, "Likely size")).to_contain_text("averages 50% and the rest 20%")
    design = {"arms": ["blue", "green"], "baseline": 0.2, "expected_effect": 0.3}
    plan = api.post("/v1/plans", json={"design": design, "means": [0.5, 0.2]}).json()
    rounded = float(f"{plan['expected_observations']:.2g}")
    expect(page.locator(".size")).to_have_text(f"About {rounded:,.0f} observations")
    with page.expect_response(lambda response: response.status == 304):
        press(page, "Create experiment")
    expect(region(page, "Send the first outcome")).to_be_visible()

    experiment = Handle(api, "checkout")
    experiment.feed(blue=[0, 0, 1, 0], green=[1, 0, 1, 1])
    expect(region(page, "Verdict")).to_contain_text("“green” leads after 8 observations")
    region(page, "Evidence").get_by_role("img").press("ArrowLeft")
    expect(page.locator(".readout")).to_contain_text("at 8 observations")

    decision = experiment.feed(blue=[0] * 96, green=[1] * 96)
    expect(page.locator(".sentence")).to_have_text(decision["summary"])
    expect(page.locator(".badge")).to_have_text("Decided")
    expect(page.get_by_role("row", name="green")).to_contain_text("99.0%")
    expect(region(page, "Timeline")).to_contain_text("Eliminated blue")


def test_the_form_estimates_every_goal_and_family(page, api):
    page.goto("/#/new")
    # Each step changes the supposition, so that no earlier estimate can pass for its own.
    for goal, family, supposition in [
        ("control", "gaussian", "the control averages 0 and every other arm 0.2"),
        ("top", "poisson", "the first 2 arms average 1.1 and the rest 1"),
        ("best", "exponential", "the first arm averages 1.1 and the rest 1"),
        ("best", "bounded", "the first arm averages 0.55 and the rest 0.5"),
        ("dose", "bernoulli", "“40 mg” is on target"),
    ]:
        page.locator(f"[name=goal][value={goal}]").check()
        control(page, "family").select_option(family)
        expect(region(page, "Likely size")).to_contain_text(supposition)
        expect(page.locator(".size")).to_contain_text("About")
    control(page, "id").fill("from-the-form")
    control(page, "id").press("Enter")
    expect(region(page, "Verdict")).to_contain_text("Treat the next patient with “10 mg”")
    design = Handle(api, "from-the-form").read()["design"]
    assert (design["goal"], design["max_observations"]) == ({"kind": "dose", "target": 0.3}, 30)


def test_errors_appear_beside_their_fields(page, api, provoked):
    provoked |= {"409", "422"}
    page.goto("/#/new")
    page.get_by_label("Pick the top few").check()
    control(page, "count").fill("3")
    control(page, "delta").fill("5")
    expect(error_beside(page, "count")).to_contain_text("below the number of arms")
    expect(error_beside(page, "delta")).to_contain_text("0.5")
    control(page, "id").fill("two words")
    press(page, "Create experiment")
    expect(error_beside(page, "id")).to_contain_text("Start with a letter or digit")
    control(page, "count").fill("2")
    control(page, "delta").fill("")
    control(page, "id").fill(api.create().id)
    press(page, "Create experiment")
    expect(error_beside(page, "id")).to_have_text("Another experiment has this id.")
    expect(control(page, "id")).to_be_focused()
    expect(error_beside(page, "count")).to_be_hidden()


def test_the_keyboard_alone_pauses_resumes_and_stops(page, api):
    experiment = api.create(goal={"kind": "control", "control": "a"})
    experiment.put("day", {"a": (100, 20), "b": (100, 25)})
    visit(page, experiment)
    expect(page.get_by_role("row").last).to_contain_text("+25.0%")
    expect(page.get_by_role("row").last).to_contain_text("+5.0 pp")
    page.get_by_role("button", name="Pause").press("Enter")
    expect(page.locator(".badge")).to_have_text("Paused")
    page.keyboard.press("Enter")
    expect(page.locator(".badge")).to_have_text("Running")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.keyboard.type("Over")
    page.keyboard.press("Enter")
    expect(region(page, "Timeline")).to_contain_text("Stopped: Over")
    assert experiment.decision()["reason"] == "manual"


def test_a_file_is_uploaded_once_and_exported(page, api, provoked):
    provoked.add("422")
    experiment = api.create()
    visit(page, experiment)
    dialog = page.get_by_role("dialog")
    press(page, "Upload")
    upload(page, "arm,reward\na,1\nb,maybe\n")
    expect(dialog).to_contain_text("line 3", ignore_case=True)
    for outcome in ("Added 3 observations.", "uploaded before"):
        page.get_by_label("Arm column").fill("variant")
        upload(page, "variant;reward\na;1\nb;0\nb;\nb;1\n")
        expect(dialog).to_contain_text(outcome)
        expect(dialog).to_contain_text("1 row with no reward (line 4)")
        press(page, "Done")
        press(page, "Upload")
    page.keyboard.press("Escape")
    assert experiment.column("observations") == [1, 2]
    counted = [row for row in csv.DictReader(export(page, "csv")) if row["counted"] == "true"]
    assert {row["arm"]: row["count"] for row in counted} == {"a": "1", "b": "2"}


def test_a_question_about_a_file_is_answered_and_tried_before_it_counts(page, api, provoked):
    provoked.add("422")
    experiment = api.create()
    visit(page, experiment)
    dialog, content = page.get_by_role("dialog"), "unit,arm,reward\nu1,a,0\nu1,a,1\nu2,b,0\n"
    press(page, "Upload")
    upload(page, content)
    expect(dialog).to_contain_text("Pass repeats=")
    dialog.get_by_text("More options").click()
    page.get_by_label("Several rows of one unit").select_option("max")
    page.get_by_label("Dry run").select_option("true")
    upload(page, content)
    expect(dialog).to_contain_text("a: 1 observation, sum 1")
    assert experiment.column("observations") == [0, 0]
    page.get_by_label("Dry run").select_option("")
    upload(page, content)
    expect(dialog).to_contain_text("Added 2 observations.")
    assert experiment.column("sum") == [1, 0]


def test_a_key_opens_what_its_role_allows(page, tmp_path, provoked):
    provoked |= {"401", "403"}
    keys = ("ann:read:looking", "bo:admin:ruling")
    with (
        Threaded(f"sqlite:///{tmp_path / 'keys.db'}", api_keys=keys) as server,
        Api(server.url, headers={"X-API-Key": "ruling"}) as api,
    ):
        page.goto(server.url)
        press(page, "Enter a key")
        secret = control(page, "secret")
        secret.fill("mistyped")
        secret.press("Enter")
        expect(error_beside(page, "secret")).to_have_text("The server does not know this key.")
        secret.fill("looking")
        secret.press("Enter")
        expect(page.get_by_text("No experiments yet")).to_be_visible()

        experiment = api.create()
        page.goto(f"{server.url}/#/experiments/{experiment.id}")
        press(page, "Pause")
        expect(page.get_by_role("alert")).to_contain_text("needs a key with the admin role")
        press(page, "Change key")
        secret.fill("ruling")
        secret.press("Enter")
        press(page, "Upload")
        upload(page, "arm,reward\nb,1\n")
        press(page, "Done")
        assert any(json.loads(line).get("arm") == "b" for line in export(page, "jsonl"))
        assert page.evaluate("() => localStorage.length") == 0

        press(page, "Change key")
        press(page, "Forget my key")
        expect(page.get_by_text("This server needs an API key")).to_be_visible()
        expect(region(page, "Verdict")).to_be_hidden()


def test_hostile_and_long_names_stay_text_and_fit_a_phone(page, api):
    experiment = api.create([HOSTILE, "w" * 200], name=HOSTILE, description=HOSTILE)
    experiment.feed(**{HOSTILE: [1] * 50, "w" * 200: [0] * 50})
    page.set_viewport_size({"width": 340, "height": 700})
    page.goto("/")
    page.get_by_role("link", name=HOSTILE).wait_for()
    assert fits_the_screen(page)
    page.get_by_role("link", name=HOSTILE).click()
    for name in ("Verdict", "Allocation", "Arms", "Timeline", "Design"):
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
    expect(rows.first).to_contain_text("arm-4321")
    press(page, "Next")
    expect(region(page, "Arms")).to_contain_text("21–40 of 5,000")
    assert page.locator("main *").count() < 1000
    page.get_by_label("Find an arm").fill("ARM-4999")
    expect(rows).to_have_count(1)


def test_the_list_is_searched_filtered_and_paged(page, api):
    experiments = [api.create(name=f"Banner {number}") for number in range(27)]
    experiments[3].pause()
    page.goto("/#/?q=banner")
    links = page.locator("tbody a")
    expect(links).to_have_count(25)
    press(page, "Next")
    expect(links).to_have_text(["Banner 1", "Banner 0"])
    press(page, "Previous")
    expect(links).to_have_count(25)
    page.get_by_label("State").select_option("paused")
    expect(links).to_have_text(["Banner 3"])
    page.get_by_label("Search experiments").fill("no such words")
    expect(page.get_by_text("Nothing matches")).to_be_visible()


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
    press(page, "Delete for good")
    expect(page.get_by_role("heading", name="Experiments")).to_be_visible()
    page.go_back()
    expect(page.get_by_text("There is no such experiment")).to_be_visible()


def test_the_reference_shows_the_routes(page):
    page.goto("/docs")
    page.locator('[data-path="/v1/experiments/{id}/assignments"]').first.wait_for()
