"""What a person does in the dashboard, and what they can see."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

HOSTILE = "<img src=x onerror=alert(1)>"


def visit(page, experiment):
    page.goto(f"{str(experiment.api.base_url).rstrip('/')}/#/experiments/{experiment.id}")


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def press(scope, name):
    button(scope, name).click()


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def labelled(scope, label):
    return scope.get_by_label(label, exact=True).filter(visible=True)


def fill(scope, values):
    """Types into, or chooses from, the fields with these labels. A choice is a tuple of one."""
    for label, value in values.items():
        if isinstance(value, tuple):
            labelled(scope, label).select_option(*value)
        else:
            labelled(scope, label).fill(value)


def error_beside(scope, label):
    return labelled(scope, label).locator("xpath=../../p[@class='error']")


def answer(page, action, values=None):
    """Fills the open dialog in, sends it, and waits for it to close."""
    dialog = page.get_by_role("dialog")
    fill(dialog, values or {})
    press(dialog, action)
    expect(dialog).to_be_hidden()


def start(page, question, values):
    page.locator(f"[name=question][value={question}]").check()
    fill(page, values)


def create(page):
    """Gives the sentences that were read back."""
    press(page, "Review and create")
    sentences = page.get_by_role("dialog").inner_text()
    press(page, "Create experiment")
    region(page, "Verdict").wait_for()
    return sentences


def choose_file(page, content):
    file = {"name": "outcomes.csv", "mimeType": "text/csv", "buffer": content.encode()}
    labelled(page, "File").set_input_files(file)


def export(page, kind):
    press(page, "Export")
    labelled(page, "Format").select_option(kind)
    with page.expect_download() as download:
        press(page, "Download")
    return download.value.path().read_text(encoding="utf-8-sig").splitlines()


def fits_the_screen(page):
    return page.evaluate("() => document.documentElement.scrollWidth <= innerWidth")


def barriers(page):
    """What axe-core finds serious or critical, with the elements at fault."""
    found = Axe().run(page, options={"resultTypes": ["violations"], "preload": False})
    return {
        each["id"]: [node["html"] for node in each["nodes"]]
        for each in found.response["violations"]
        if each["impact"] in ("serious", "critical")
    }
