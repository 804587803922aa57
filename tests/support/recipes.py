"""What every recipe of docs/guides/site.md must do, with keys and behind a path prefix."""

import re
from contextlib import contextmanager
from pathlib import Path

from tests.support.sdk import BOUGHT
from tests.support.servers import clean_environment, ok, wait_for
from tests.support.teams import ROOT_KEY, keyed

ROOT = Path(__file__).parents[2]
RECIPES = ROOT / "service/trackstop/recipes"
KEYS = f"{ROOT_KEY},page:site:site-secret,backend:write:write-secret"
ARMS = ["blue", "green", "red"]


@contextmanager
def shop_server(folder):
    """It has the experiment `checkout`, for Germany."""
    with keyed(str(folder / "t.db"), api_keys=KEYS, root_path="/ab") as server:
        server.checkout = server.api.create(
            ARMS,
            id="checkout",
            reward=BOUGHT,
            audience={"country": "DE"},
            segments=["country"],
            window={"seconds": 600, "grace_seconds": 0},
        )
        yield server


def environment(url):
    keys = {"TRACKSTOP_SITE_KEY": "site-secret", "TRACKSTOP_API_KEY": "write-secret"}
    return clean_environment() | keys | {"TRACKSTOP_URL": f"{url}/ab", "NO_PROXY": "*"}


def printed_in_the_guide(language):
    return re.findall(
        f"```{language}\n(.*?)```", (ROOT / "docs/guides/site.md").read_text(), re.DOTALL
    )


def assert_counted(server, shown, buyers):
    """Each visitor is recorded on the arm that they saw, and each purchase counts for it."""
    experiment = server.checkout

    def recorded():
        return {each["unit"]: each["arm"] for each in ok(experiment.get("assignments"))["items"]}

    wait_for(lambda: len(recorded()) >= len(shown), 20)
    assert recorded() == shown
    server.advance(700)
    assert experiment.column("observations") == [[*shown.values()].count(arm) for arm in ARMS]
    assert experiment.column("sum") == [sum(shown[unit] == arm for unit in buyers) for arm in ARMS]
