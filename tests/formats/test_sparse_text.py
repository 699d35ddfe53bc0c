import random

import pytest

from canopy.errors import CanopyError
from canopy.formats import rows
from canopy.formats.sparse_text import SparseReader
from tests.formats.test_table_properties import SCRAPS, refuse
from tests.formats.text_files import damaged, outcome, read, read_every_way, settle, write


def test_rows(tmp_path):
    text = (
        "# made by me\n+1 7:.5 2000000000:-1e3  0:2 # why\r\n\n007\né\t3:0 4:1\n#a 1:NaN\nx 1:?\n"
    )
    paths = write(tmp_path, text)
    layout = settle(paths)
    assert (layout.format, layout.sparse, layout.dimensions) == ("sparse", True, None)
    points = [{0: 2, 7: 0.5, 2_000_000_000: -1000}, {}, {4: 1}, None, None]
    assert read_every_way(paths) == (points, ["+1", "007", "é", "#a", "x"], 0)


def test_rows_with_no_names_keep_their_first_pair(tmp_path):
    assert read_every_way(write(tmp_path, "1:2 3:4\n5:6\n")) == ([{1: 2, 3: 4}, {5: 6}], None, 0)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("b 1:2 1:3", "the index 1 is repeated"),
        ("b 1:0 2:1 1:0", "the index 1 is repeated"),
        ("b 2147483647:1", "is above 2,147,483,646"),
        ("b " + "9" * 5000 + ":1", "is above 2,147,483,646"),
        ("b 1:x", "'x' is not a number"),
        ("b 1:inf", "infinite"),
        ("1:2 3:4", "where the others have a name"),
        *((f"b {pair}", "not of the form") for pair in ["-1:2", "0x1:2", "1:", ":1", "1:2:3", "4"]),
    ],
)
def test_a_malformed_row_stops_the_run_or_is_skipped(tmp_path, row, message):
    paths = write(tmp_path, f"a 1:2 3:4\n{row}\nc 5:6\n")
    with pytest.raises(CanopyError, match=f"part-0, line 2: .*{message}"):
        read_every_way(paths)
    skipped = read_every_way(paths, skip_bad_rows=True)
    assert (skipped.rows, skipped.malformed) == ([{1: 2, 3: 4}, None, {5: 6}], 1)


def test_there_are_no_columns_to_choose(tmp_path):
    with pytest.raises(CanopyError, match="no columns to choose"):
        settle(write(tmp_path, "a 1:2\n"), columns="1")


def random_rows(rng, count):
    points = [
        {index: rng.gauss(0, 1) for index in rng.sample(range(limit), rng.randrange(5))}
        for limit in rng.choices([10, 2**31 - 1], k=count)
    ]
    ids = [rng.choice(["007", "é", "-1", "box", "a:b"]) for _ in points]
    gap, ending = rng.choice([" ", "\t", "  "]), rng.choice(["\n", " \n", "\r\n"])
    text = "".join(
        gap.join([name, *(f"{index}:{value!r}" for index, value in point.items())]) + ending
        for name, point in zip(ids, points, strict=True)
    )
    return text.encode(), points, ids


@pytest.mark.parametrize("seed", range(30))
def test_round_trip_never_needs_the_line_parser(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(SparseReader, "parse_line", None)
    data, points, ids = random_rows(random.Random(seed), 30)
    paths = write(tmp_path, data)
    assert read(paths, settle(paths)) == (points, ids, 0)


@pytest.mark.parametrize("seed", range(60))
def test_bulk_and_line_parsers_agree_on_damaged_text(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(rows, "SMALL_PIECE_BYTES", rng.choice([0, 200]))
    data, _, _ = random_rows(rng, 8)
    layout = settle(write(tmp_path, data), skip_bad_rows=rng.random() < 0.7)
    for _ in range(10):
        paths = write(
            tmp_path, damaged(data, rng, [*SCRAPS, b":", b" 1:1 ", b" 0x1:1 ", b" +1:1 "])
        )
        found = outcome(paths, layout)
        with monkeypatch.context() as patch:
            patch.setattr(SparseReader, "parse_bulk", refuse)
            assert found == outcome(paths, layout)
