"""Whether two files share units, judged from their samples."""

from types import SimpleNamespace
from zlib import crc32

import pytest

from tests.transfer.files.reading import start
from trackstop.experiments.records.summaries import Detail
from trackstop.transfer.known_units import marks, shares_units


def sample(units):
    outcomes = start("unit,arm,reward\n" + "".join(f"u{n},blue,1\n" for n in units))
    assert len([*outcomes]) == len(units)
    return outcomes.sample


def stored(**detail):
    row = {"kind": "import", "key": "import-1", "round": None, "sequence": 1, "totals": "{}"}
    return SimpleNamespace(detail=Detail(**detail).text(), **row)


@pytest.mark.parametrize("size", [5, 100, 3000])
def test_files_share_units_only_if_they_do(size):
    earlier = stored(sample_marks=marks(sample(range(size))))
    assert shares_units(sample(range(2 * size, -1, -1)), earlier)
    assert not shares_units(sample(range(size, 2 * size)), earlier)


def test_a_log_is_known_to_have_grown_from_one_that_an_earlier_release_imported():
    ends = [crc32(f"u{n}".encode()) & 0xFFFF for n in (*range(20), *range(80, 100))]
    earlier = stored(unit_marks=ends)
    assert shares_units(sample(range(150)), earlier)
    assert not shares_units(sample(range(100, 250)), earlier)
