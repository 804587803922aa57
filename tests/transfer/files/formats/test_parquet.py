import datetime
import gzip
import io
import tarfile
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.transfer.files.reading import left_out, refusal, rewards, totals
from trackstop.transfer.files.formats import packed
from trackstop.transfer.files.formats import parquet as limits

CSV = b"arm,reward\nblue,1\ngreen,0\n"


def parquet(compression="snappy", row_group_size=None, **columns):
    saved = io.BytesIO()
    pq.write_table(pa.table(columns), saved, row_group_size, compression=compression)
    return saved.getvalue()


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (pa.array([1, 0]), ["1", "0"]),
        (pa.array([True, False]), ["1", "0"]),
        (pa.array([0.1, 1.234], pa.float32()), ["0.1", "1.234"]),
        (pa.array([1e-7, -1.5e12]), ["1e-7", "-1.5e12"]),
        (pa.array([Decimal("1.234"), Decimal("0.000")]), ["1.234", "0"]),
        (pa.array(["1.234", "yes"]), ["1.234", "1"]),
    ],
)
def test_each_type_of_reward_keeps_its_value(values, expected):
    found = totals(parquet(arm=["blue", "green"], reward=values))
    assert found == {"blue": (1, Decimal(expected[0])), "green": (1, Decimal(expected[1]))}


@pytest.mark.parametrize("compression", ["none", "snappy", "gzip", "zstd"])
def test_every_row_group_is_read_beside_columns_of_any_type(compression):
    content = parquet(
        compression,
        2,
        tags=[["x"], [], None],
        arm=pa.array(["blue", "green", "blue"]).dictionary_encode(),
        page=[{"reward": 9}] * 3,
        at=[datetime.datetime(2026, 1, 14, tzinfo=datetime.UTC)] * 3,
        took=[datetime.timedelta(seconds=1)] * 3,
        nothing=[None] * 3,
        unit=[b"\xff", b"\xfe", b"\xfd"],
        reward=[1, None, 2],
    )
    assert totals(content) == {"blue": (2, 3)}
    assert left_out(content) == {"empty_reward": (1, (2,))}


def test_a_bad_value_is_named_by_its_row():
    content = parquet(arm=["blue", "green"], reward=[1.0, float("nan")])
    assert refusal(content).startswith("Line 2, column 'reward': 'nan' is not a finite number")
    assert "headers are 'group', 'reward'" in refusal(parquet(group=["arm"], reward=["reward"]))


def test_numbered_arms_may_be_the_columns_beside_an_index():
    content = parquet(**{"0": [1, 0], "1": [1, 1], "__index_level_0__": [7, 9]})
    assert totals(content, ("0", "1")) == {"0": (2, 1), "1": (2, 2)}


def test_damage_is_named():
    content = parquet(arm=["blue"] * 9, reward=[1] * 9)
    assert "damaged" in refusal(content[:-20])
    assert "damaged" in refusal(content[:5] + b"\xff" * 30 + content[35:])
    assert "no outcomes" in refusal(
        parquet(arm=pa.array([], "string"), reward=pa.array([], "int8"))
    )


def test_a_small_file_cannot_stand_for_unlimited_cells_or_text(monkeypatch):
    long = pa.DictionaryArray.from_arrays([0] * 1000, ["x" * 100_000])
    assert "64 MiB of text" in refusal(parquet(arm=["blue"] * 1000, reward=[1] * 1000, note=long))
    monkeypatch.setattr(limits, "MAX_CELLS", 1999)
    assert "1,999 cells" in refusal(parquet(arm=["blue"] * 1000, reward=[1] * 1000))


def test_text_that_starts_with_parquets_signature_is_text():
    assert rewards("PAR1,arm,reward\nx,blue,1\n") == [("blue", 1)]


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(CSV),
        gzip.compress(CSV[:15]) + gzip.compress(CSV[15:]),
        gzip.compress(CSV.decode().encode("utf-16")),
        gzip.compress(b'{"arm": "blue", "reward": 1}\n{"arm": "green", "reward": 0}'),
    ],
    ids=["csv", "two members", "utf-16", "json lines"],
)
def test_gzip_is_unpacked(content):
    assert rewards(content) == [("blue", 1), ("green", 0)]


def test_what_gzip_cannot_give_whole_is_refused(monkeypatch):
    assert "incomplete gzip" in refusal(gzip.compress(CSV)[:-4])
    assert "twice" in refusal(gzip.compress(gzip.compress(CSV)))
    with tarfile.open(fileobj=(saved := io.BytesIO()), mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.csv"))
    assert "tar archive" in refusal(saved.getvalue())
    monkeypatch.setattr(packed, "MAX_UNPACKED_BYTES", 2**20)
    assert "limit of 1 MiB" in refusal(gzip.compress(CSV + b"\n" * 2**20))
