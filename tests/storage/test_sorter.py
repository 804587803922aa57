from contextlib import closing

import pytest

from trackstop.storage.sorter import Sorter


def test_more_records_than_the_cache_holds_come_back_in_order():
    records = [(b"%0200d" % (n * 7919 % 5000), -n) for n in range(30_001)]
    with closing(Sorter(2)) as sorter:
        for record in records:
            sorter.add(record)
        assert list(sorter.in_order()) == sorted(records)


def test_repeated_records_are_found_up_to_a_limit():
    with closing(Sorter(1)) as sorter:
        for number in [*range(5000), 7, 7, 4999]:
            sorter.add((number,))
        assert sorted(sorter.repeated(9)) == [(7,), (4999,)]
        assert len(sorter.repeated(1)) == 1


def test_no_room_is_an_os_error():
    with closing(Sorter(1)) as sorter:
        sorter._database.execute("PRAGMA max_page_count = 3")
        sorter.add((b"x" * 100_000,))
        with pytest.raises(OSError, match="full"):
            list(sorter.in_order())
