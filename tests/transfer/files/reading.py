"""Short ways to read a file that a test spells out."""

import io
from decimal import Decimal

import pytest

from trackstop.transfer.files import FileError, Layout, read_outcomes

ARMS = ("blue", "green")


def start(content, arms=ARMS, **options):
    data = content.encode() if isinstance(content, str) else content
    return read_outcomes(io.BytesIO(data), Layout(**options), arms)


def rewards(content, arms=ARMS, **options):
    return [(arms[each.arm], float(each.total)) for each in start(content, arms, **options)]


def totals(content, arms=ARMS, **options):
    found = {}
    for each in start(content, arms, **options):
        count, total = found.get(arms[each.arm], (0, Decimal(0)))
        added = each.total * each.count if each.single else each.total
        found[arms[each.arm]] = count + each.count, total + added
    return found


def left_out(content, arms=ARMS, **options):
    outcomes = start(content, arms, **options)
    list(outcomes)
    return {each.cause: (each.rows, each.lines) for each in outcomes.left_out}


def refusal(content, arms=ARMS, **options):
    with pytest.raises(FileError) as caught:
        list(start(content, arms, **options))
    return str(caught.value)
