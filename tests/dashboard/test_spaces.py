from playwright.sync_api import expect

from tests.support.spaces import MIXED, create, everywhere, search


def test_one_parameter_gets_a_curve_with_its_band_and_points(page, server):
    experiment = create(server.api)
    page.goto(f"/#/experiments/{experiment.id}")
    panel = page.get_by_role("region", name="Surface")
    expect(panel).to_contain_text("appears with the first outcomes")
    decision = experiment.tell_many(everywhere())["decision"]
    expect(panel.locator(".sampled")).to_have_count(21)
    expect(panel.locator("polygon.band")).to_be_visible()
    expect(panel.get_by_role("img")).to_have_accessible_name(
        f"The model's mean along x, with {decision['point']['x']:g} recommended"
    )
    expect(page.get_by_role("region", name="Points")).to_contain_text(decision["recommendation"])
    expect(page.locator(".badge")).to_have_text("Converged")
    verdict = page.get_by_role("region", name="Verdict")
    expect(verdict).to_contain_text(f"New visitors get “{decision['recommendation']}”")
    expect(verdict).to_contain_text("The function is smooth")
    expect(page.locator(".decided")).to_have_count(0)


def test_more_get_a_map_or_a_slice_and_their_names_stay_text(page, server):
    markup = "<img src=x onerror=alert(1)>"
    experiment = create(server.api, MIXED | {"<b>": {"choices": [markup, True]}})
    search(experiment, lambda point: point["price"] / 50, batch=20, rounds=1)
    page.goto(f"/#/experiments/{experiment.id}")
    panel = page.get_by_role("region", name="Surface")
    expect(panel.locator(".cell")).to_have_count(41 * 41)
    expect(page.get_by_role("progressbar")).to_have_count(0)
    panel.get_by_label("Across", exact=True).select_option("<b>")
    expect(panel.locator(".cell")).to_have_count(2 * 41)
    panel.get_by_label("Up", exact=True).select_option("")
    expect(panel.locator("line.interval")).to_have_count(2)
    expect(panel).to_contain_text("Held at price=")
    expect(page.get_by_role("region", name="Design")).to_contain_text(markup)
