import sys
import time

import pytest

from irc_core.store.storage import to_json
from irc_core.store.store import Store
from irc_core.watching import looking, unfinished
from irc_core.watching.intake import take_in
from irc_core.watching.looking import look_in_store
from tests.support.stac import item
from tests.support.watching import batches


@pytest.fixture
def store(new_store, monkeypatch):
    """With the default settings. Each settling time passes at once, and the writer does nothing in it."""
    monkeypatch.setattr(looking, "sleep", lambda _: None)
    return new_store


def waiting(store):
    return " ".join(look_in_store(Store(store)).waiting.values())


def horizons(store):
    return [batch.horizons for batch in batches(store)]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows which files are open")
@pytest.mark.parametrize("folder", ["inbox", "observations"])
def test_a_writer_that_pauses_between_lines_is_waited_for(store, tables, folder):
    lines = tables[0].splitlines(keepends=True)
    if folder == "observations":
        (store / folder / "item.json").write_bytes(to_json(item("lab", "lab.csv")))
    with (store / folder / "lab.csv").open("wb", buffering=0) as file:
        file.writelines(lines[:4])
        assert take_in(store) == ([], {})
        assert "lab.csv open for writing" in waiting(store)
        file.writelines(lines[4:])
    with (store / folder / "lab.csv").open("rb"):  # a reader holds nothing up
        take_in(store)
    assert horizons(store) == [len(lines) - 1]


@pytest.mark.parametrize("padding", [b"", bytes(100)], ids=["cut", "preallocated"])
def test_a_table_that_is_cut_in_mid_line_waits_for_its_rest_and_blocks_no_other(store, tables, padding):
    (store / "inbox/a.csv").write_bytes(tables[0][:-200] + padding)
    (store / "inbox/b.csv").write_bytes(tables[1])
    assert [batch.name for batch in take_in(store)[0]] == ["b.csv"]
    assert "a.csv ends in mid-line" in waiting(store)
    (store / "inbox/a.csv").write_bytes(tables[0])
    (whole,), _ = take_in(store)
    assert whole.horizons == tables[0].count(b"\n") - 1


def test_a_table_that_only_lacks_its_last_line_break_is_read_after_a_minute(store, tables, monkeypatch):
    (store / "inbox/lab.csv").write_bytes(tables[0].rstrip())
    written = time.time()
    for seconds, expected in ((55, []), (61, [tables[0].count(b"\n") - 1])):
        monkeypatch.setattr(unfinished, "time", lambda later=seconds: written + later)
        take_in(store)
        assert horizons(store) == expected


@pytest.mark.parametrize(
    ("name", "content"),
    [("windows.csv", b"a\r\n"), ("mac.csv", b"a\r"), ("wide.txt", "a\r\n".encode("utf-16")), ("BOOK.XLSX", b"PK")],
)
def test_a_file_that_ends_as_its_kind_does_is_not_delayed(store, name, content):
    (store / "inbox" / name).write_bytes(content)
    assert [arrival.name for arrival in look_in_store(Store(store)).arrivals] == [name]
