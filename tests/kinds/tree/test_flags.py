from tests.support.servers import ok


def test_a_tree_is_left_out_of_the_flags(api):
    flag = api.create()
    api.create(goal={"kind": "move", "tree": {"left": "a", "right": "b"}})
    found = ok(api.post("/ofrep/v1/evaluate/flags", json={"context": {"targetingKey": "u"}}))
    assert [each["key"] for each in found["flags"]] == [flag.id]
