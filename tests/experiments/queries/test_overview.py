import pytest

from tests.support.servers import ok, problem


def overview(api, **query):
    return ok(api.get("/v1/overview", params=query))


def ids(api, **query):
    return [each["id"].removeprefix("mix-") for each in overview(api, **query)["items"]]


@pytest.fixture(scope="module")
def mixed(server):
    names = ("withdrawn", "held", "tied", "warned", "decided", "rolled", "stopped", "old", "new")
    made = {name: server.api.create(id=f"mix-{name}") for name in names}
    for name in ("withdrawn", "decided", "rolled"):
        made[name].put("day", {"a": (1000, 100), "b": (1000, 300)})
    made["withdrawn"].put("day", {"a": (1000, 100), "b": (1000, 101)})
    made["rolled"].change(serve="b")
    made["held"].put("day", {"a": (1000, 100), "b": (2000, 600)})
    for name in ("tied", "stopped"):
        made[name].put("day", {"a": (10**7, 10**6), "b": (10**7, 10**6 + 5)})
    ok(made["stopped"].post("stop"))
    made["warned"].ask("undefined")
    return made


def test_what_needs_action_comes_first_and_what_was_dealt_with_last(api, mixed):
    urgent = ["withdrawn", "held", "tied", "warned", "decided"]
    assert ids(api, words="mix-") == [*urgent, "new", "old", "stopped", "rolled"]
    assert mixed["tied"].decision()["summary"].startswith("Tied: ")


def test_the_counts_ignore_the_status_and_the_page_but_not_the_search(api, mixed):
    found = overview(api, words="mix-", status="decided", limit=1)
    assert found["counts"] == dict.fromkeys(("no_dose", "spent", "completed"), 0) | (
        {"withdrawn": 1, "held": 1, "tied": 1, "warned": 5, "decided": 2}
    )
    assert (found["total"], found["next_cursor"]) == (9, "1")
    assert ids(api, words="mix-", status="decided", cursor=1) == ["rolled"]
    assert overview(api, words="mix-", state="stopped")["total"] == 4


def test_an_ending_with_no_answer_has_a_status_and_comes_before_a_warning(api):
    trial = {"goal": {"kind": "dose", "target": 0.3}, "max_observations": 3}
    api.create(id="end-no_dose", **trial).feed(a=[1, 1, 1])
    api.create(id="end-completed", **trial).feed(a=[0, 0, 0])
    api.create(id="end-spent", max_observations=4).feed(a=[0, 1], b=[1, 0])
    api.create(id="end-warned").ask("undefined")
    expected = ["end-no_dose", "end-spent", "end-warned", "end-completed"]
    assert ids(api, words="end-") == expected
    for name in expected:
        assert ids(api, words="end-", status=name.removeprefix("end-")) == [name]


def test_each_order(api, mixed):
    assert ids(api, words="mix-", sort="oldest") == list(mixed)
    assert ids(api, words="mix-", sort="newest") == list(mixed)[::-1]
    assert ids(api, words="mix-", sort="name") == sorted(mixed)
    assert ids(api, words="mix-", sort="observations")[:2] == ["stopped", "tied"]
    problem(api.get("/v1/overview", params={"sort": "size"}), 422)


def test_words_are_found_in_any_order_and_case_with_or_without_accents(api):
    found = api.create(name="Crème brûlée à Łódź", description="100% Straße")
    for words in ("BRULEE creme", "lodz  strasse", "crème 100%", "cre\u0300me"):
        assert ids(api, words=words) == [found.id]
    for words in ("creme tarte", "cr_me", "c%e"):
        assert ids(api, words=words) == []
