"""Random identifiers, attributes and conditions, with the awkward cases well represented."""

import uuid

from trackstop.targeting.operators import OPERATORS, TYPES

ODD_IDS = [
    *("", " ", "0", "00", "null", "undefined", "\ufeff", "\ud83d", "\ude00x", "a\0b", "x" * 5000),
    *(None, True, False, [], ["a"], {}, 0, -0.0, -1, 1.0, 1.5, 1e-7, 1e21, 2**53 + 1, 10**400),
]
NAMES = ["a", "b", "c", "a.b", "a.0", "a.length", "b.a.c", "constructor", "length", "é"]
TEXTS = ["", "DE", "de", "1", "true", "K", "k", "\u212a", "İ", "ß", "😀", "\uffff", "a", "10", "9"]
VERSIONS = ["1.2.3", "v1.2.3", "1.10.0", "1.2.3-beta", "1.2.3+7", "1.2", "2", "", "1.2.3-rc.10"]
PLAIN = [*TEXTS, *VERSIONS, None, True, False, 0, 1, 1.0, -1, 2, 0.5, 2**53 - 1]


def identifier(random, number):
    """Most are distinct. The first are those that an SDK may refuse or rewrite."""
    if number < len(ODD_IDS):
        return ODD_IDS[number]
    return random.choice(
        [
            lambda: f"user-{number}",
            lambda: str(uuid.UUID(int=random.getrandbits(128))),
            lambda: f"{number}@shop.example",
            lambda: f"{chr(random.randrange(0x80, 0xD800))}{number}",
            lambda: f"{number}{chr(random.randrange(0x10000, 0x110000))}",
            lambda: number,
            lambda: random.getrandbits(63),
            lambda: random.uniform(-1, 1) * 10 ** random.randint(-9, 24),
        ]
    )()


def value(random, depth=2):
    kind = random.random() if depth else 1
    if kind < 0.2:
        return [value(random, depth - 1) for _ in range(random.randrange(4))]
    if kind < 0.35:
        return attributes(random, depth - 1)
    return random.choice([*PLAIN, 2**53 + 1, -1e300, "١.2.3", "1.2.é"])


def attributes(random, depth=2):
    return {name: value(random, depth) for name in ("a", "b", "c", "é") if random.random() < 0.8}


def condition(random, depth=2):
    if not depth or random.random() < 0.6:
        return {random.choice(NAMES): _test(random, depth)}
    if (join := random.choice(["$and", "$or", "$nor", "$not"])) == "$not":
        return {join: condition(random, depth - 1)}
    return {join: [condition(random, depth - 1) for _ in range(random.randint(1, 3))]}


def _test(random, depth):
    name = random.choice([None, *OPERATORS, *(["$not", "$size", "$all", "$elemMatch"] * depth)])
    if name is None:
        return random.choice(PLAIN)
    if name == "$all":
        return {name: [_test(random, depth - 1) for _ in range(random.randint(1, 2))]}
    if name == "$elemMatch" and random.random() < 0.5:
        # A bare $not would be read as a test of the item itself.
        return {
            name: {"$and": [condition(random, depth - 1)]} if random.random() < 0.5 else {"a": 1}
        }
    if name in ("$not", "$size", "$elemMatch"):
        inner = _test(random, depth - 1)
        return {name: inner if isinstance(inner, dict) or name != "$elemMatch" else {"$eq": inner}}
    return {name: _operand(random, name)}


def _operand(random, name):
    if name in ("$in", "$nin"):
        return random.sample(PLAIN, 6)
    if name in ("$ini", "$nini"):
        return random.sample([text for text in TEXTS if text.isascii()], 3)
    if name.startswith("$v"):
        return random.choice(VERSIONS)
    if name in ("$lt", "$lte", "$gt", "$gte"):
        return random.choice([each for each in PLAIN if not isinstance(each, bool | None)])
    return random.choice({"$exists": [True, False], "$type": TYPES}.get(name, PLAIN))
