"""Linked identities, exclusions, erasure and retention."""

from tests.support.records import all_text
from tests.support.servers import ok, problem
from tests.support.stream import DAY, HOUR, REVENUE, UNTIL_CLOSED, totals
from trackstop.experiments.stream.people import MOST_LINKS
from trackstop.traffic.events.storing import ForgetMessages


def rewards(experiment):
    rows = [row for row in experiment.exported() if row.get("counted")]
    return {row["unit"]: row["reward"] for row in rows}


def exclude(stream, *units):
    return ok(stream.api.post("/v1/exclusions", json={"units": units, "reason": "bots"}))


def test_a_login_enrols_nobody_twice(stream):
    experiment = stream.create()
    stream.expose(experiment, "device")
    stream.server.advance(60)
    stream.send(stream.message("alias", None, previousId="device", userId="ann"))
    stream.expose(experiment, "ann")
    stream.expose(experiment, "second device", user="ann")
    assert experiment.decision()["pending"] == 1
    assert stream.reasons(experiment) == ["enrolled", "already_enrolled", "already_enrolled"]


def test_an_event_counts_for_its_own_id_or_else_the_earliest_linked_unit(stream):
    experiment = stream.create(reward=REVENUE)
    for device in ("phone", "laptop"):
        stream.expose(experiment, device)
        stream.server.advance(60)
    stream.send(
        stream.login("phone", "ann"),
        stream.event("laptop", user="ann", revenue=1),
        stream.event(None, user="ann", revenue=2),
        stream.event("tablet", revenue=4),
        stream.login("tablet", "ann"),
    )
    stream.server.advance(UNTIL_CLOSED)
    assert rewards(experiment) == {"phone": 6, "laptop": 1}


def test_two_logins_on_one_device_are_two_people(stream):
    experiment = stream.create(reward=REVENUE)
    stream.send(stream.login("kiosk", "ann"), stream.login("kiosk", "bob"))
    stream.expose(experiment, "ann", "bob")
    stream.send(stream.event("kiosk", user="bob", revenue=3))
    stream.server.advance(UNTIL_CLOSED)
    assert rewards(experiment) == {"ann": 0, "bob": 3}


def test_an_id_that_everyone_shares_joins_nobody(stream):
    experiment, size = stream.create(), MOST_LINKS + 1
    for user in ("guest", "undefined"):
        stream.expose(experiment, *(f"{user}{number}" for number in range(size)), user=user)
    stream.send(stream.event(None, user="guest"))
    stream.server.advance(UNTIL_CLOSED)
    assert totals(experiment) == (2 * size, 0)


def test_an_exclusion_reaches_past_and_future_units_and_can_be_undone(stream):
    fed, posted = stream.create(), stream.api.create()
    stream.expose(fed, "bot", "ann", "desk")
    posted.tell(posted.ask("bot"), 1)
    stream.send(stream.event("bot"), stream.event("ann"), stream.login("desk", "staff"))
    stream.server.advance(UNTIL_CLOSED)
    assert (totals(fed), totals(posted)) == ((3, 2), (1, 1))
    assert exclude(stream, "bot", "staff", "later bot") == {"units": 3}
    stream.expose(fed, "later bot")
    posted.tell(posted.ask("later bot"), 1)
    stream.send(stream.event("later bot"))
    stream.server.advance(UNTIL_CLOSED)
    assert (totals(fed), totals(posted)) == ((1, 1), (0, 0))
    assert stream.reasons(fed, unit="later bot") == ["excluded", "excluded"]
    assert stream.api.delete("/v1/exclusions/later bot").status_code == 204
    assert (totals(fed), totals(posted)) == ((2, 2), (1, 1))
    problem(stream.api.delete("/v1/exclusions/later bot"), 404)
    listed = ok(stream.api.get("/v1/exclusions"))["items"]
    assert [each["unit"] for each in listed] == ["bot", "staff"]


def test_erasure_removes_a_persons_events_and_links_and_keeps_their_outcome(stream):
    experiment = stream.create(reward=REVENUE)
    stream.expose(experiment, "secret-device", "bob")
    stream.send(stream.login("secret-device", "secret-user"))
    stream.send(stream.event(None, user="secret-user", revenue=7, email="secret-mail"))
    exclude(stream, "other")
    erased = ok(stream.api.post("/v1/erasures", json={"unit": "secret-user"}))
    assert erased == {"experiments": [experiment.id]}
    assert "secret-" not in all_text(stream.server.service.database)
    stream.server.advance(UNTIL_CLOSED)
    assert totals(experiment) == (2, 7)


def test_raw_events_are_kept_while_a_window_or_a_covariate_needs_them(stream):
    def names_left():
        stream.server.run(stream.server.service.in_steps(ForgetMessages(days=2)))
        return len(stream.listed())

    stream.send(stream.event("ann", revenue=1))
    experiment = stream.create(reward=REVENUE, window={"seconds": 10 * DAY})
    stream.server.advance(27 * DAY)
    stream.expose(experiment, "ann")
    stream.send(stream.event("ann", revenue=2))
    stream.server.advance(10 * DAY + HOUR)
    assert names_left() == 3
    stream.server.advance(3 * DAY)
    assert names_left() == 2
    stream.server.advance(30 * DAY)
    assert (names_left(), totals(experiment)) == (0, (1, 2))
    (row,) = (row for row in experiment.exported() if row["record"] == "assignment")
    assert row["covariate"] == 1


def test_erasing_one_person_leaves_what_another_did_on_the_same_device(stream):
    experiment = stream.create(reward=REVENUE)
    stream.send(stream.login("secret-kiosk", "secret-ann"), stream.login("secret-kiosk", "bob"))
    stream.expose(experiment, "secret-ann", "bob")
    stream.send(stream.event("secret-kiosk", user="bob", revenue=3))
    ok(stream.api.post("/v1/erasures", json={"unit": "secret-ann"}))
    assert "secret-" not in all_text(stream.server.service.database)
    stream.server.advance(UNTIL_CLOSED)
    assert totals(experiment) == (2, 3)


def test_an_order_that_a_page_and_a_backend_both_send_counts_once(stream):
    experiment = stream.create(reward=REVENUE)
    stream.expose(experiment, "ann", "bob")
    copies = [
        stream.event("ann"),
        stream.event(None, user="ann@", revenue=5),
        stream.event("bob", revenue=7),
        stream.event(None, user="bob@", revenue=7),
    ]
    logins = stream.login("ann", "ann@"), stream.login("bob", "bob@")
    stream.send(*logins, *(each | {"messageId": "1042"} for each in copies))
    stream.server.advance(UNTIL_CLOSED)
    assert rewards(experiment) == {"ann": 5, "bob": 7}


def test_an_order_reaches_its_unit_through_a_chain_of_two_links(stream):
    experiment = stream.create(reward=REVENUE)
    stream.send(stream.exposure(experiment, "cookie") | {"anonymousId": "browser"})
    stream.expose(experiment, "device")
    stream.send(
        stream.login("browser", "ann"),
        stream.login("device", "lead"),
        stream.message("alias", None, previousId="lead", userId="bob"),
        stream.event(None, user="ann", revenue=7),
        stream.event(None, user="bob", revenue=3),
    )
    stream.server.advance(UNTIL_CLOSED)
    assert rewards(experiment) == {"cookie": 7, "device": 3}


def test_an_old_order_that_segment_replays_keeps_its_time(stream):
    experiment = stream.create()
    stream.expose(experiment, "ann")
    stream.server.advance(HOUR)
    then = stream.time(ago=30 * DAY)
    stream.send(stream.event("ann", ago=30 * DAY) | {"sentAt": then, "receivedAt": then})
    assert stream.reasons(experiment) == ["enrolled", "before_exposure"]


def test_a_unit_that_is_a_whole_number_can_be_excluded(stream):
    experiment = stream.create()
    stream.expose(experiment, "42")
    exclude(stream, 42)
    assert experiment.decision()["pending"] == 0
