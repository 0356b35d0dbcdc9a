import json

import pystac
import pytest

from irc_core import open_store
from irc_core.store.batch_catalog import COLLECTION
from irc_core.store.downloads import Downloader
from irc_core.store.storage import open_storage, to_json
from irc_core.store.store import Store
from irc_core.watching.intake import take_in
from irc_core.watching.looking import look_in_store
from tests.support.stac import item
from tests.support.watching import batches, configure, states, upload


def add(store, key, content):
    open_storage(store).write(f"observations/{key}", to_json(content) if isinstance(content, dict) else content)


@pytest.mark.parametrize("on_s3", [False, True])
def test_items_are_found_anywhere_and_an_idle_poll_opens_none(store, tables, on_s3, request, monkeypatch):
    store = upload(store, request.getfixturevalue("bucket")) if on_s3 else store
    for index, folder in enumerate(["", "items/2024/", "batches/theirs/"]):
        add(store, f"{folder}lab.csv", tables[index])
        add(store, f"{folder}item.json", item(f"lab-{index}", "./lab.csv"))
    take_in(store)
    assert states(store) == [("lab.csv", "accepted")] * 3
    with monkeypatch.context() as patch:
        patch.delattr(Downloader, "blocks")
        patch.delattr(Downloader, "version")
        assert not look_in_store(Store(store)).arrivals
    before = {batch.id for batch in batches(store)}
    add(store, "lab.csv", tables[3])
    take_in(store)
    after = {batch.id for batch in batches(store)}
    assert (len(after), len(after & before)) == (3, 2)


def test_an_item_that_lands_before_its_asset(store, tables):
    add(store, "lab/item.json", item("lab", "lab.csv"))
    (early,), _ = take_in(store)
    assert "does not exist" in early.reason
    assert take_in(store) == ([], {})
    add(store, "lab/lab.csv", tables[0])
    take_in(store)
    assert states(store) == [("lab.csv", "accepted")]


def test_a_collection_that_pystac_rewrote(store, small, tables):
    open_store(store).submit(small.batches[0])
    add(store, "uploads/lab.csv", tables[0])
    collection = pystac.Collection.from_file(store / COLLECTION)
    collection.add_item(pystac.Item.from_dict(item("lab", str(store / "observations/uploads/lab.csv"))))
    collection.normalize_and_save(str(store / "observations"), pystac.CatalogType.SELF_CONTAINED)
    take_in(store)
    assert states(store) == [("first.csv", "accepted"), ("lab.csv", "accepted")]
    assert take_in(store) == ([], {})
    ids = [each.id for each in pystac.Collection.from_file(store / COLLECTION).get_items()]
    assert sorted(ids) == sorted([*(batch.id for batch in batches(store)), "lab"])


def test_a_link_to_an_item_elsewhere_outlives_our_rewrite_and_needs_permission(store, tables, site):
    site.pages |= {"/lab/item.json": item("lab", "lab.csv"), "/lab/lab.csv": tables[0]}
    collection = json.loads((store / COLLECTION).read_text())
    collection["links"].append({"rel": "item", "href": f"{site.url}/lab/item.json"})
    add(store, "collection.json", collection)
    (refused,), _ = take_in(store)
    assert "`allow`" in refused.reason
    assert not site.requests
    configure(store, watch={"allow": [f"{site.url}/lab"]})
    take_in(store)
    assert states(store) == [("lab.csv", "accepted")]


@pytest.mark.parametrize(
    "href", ["../../private.csv", "{folder}/private.csv", "file://{folder}/private.csv", "link.csv"]
)
def test_an_item_never_leads_to_a_file_outside_the_collection(store, tables, href):
    (store.parent / "private.csv").write_bytes(tables[0])
    (store / "observations/link.csv").symlink_to(store.parent / "private.csv")
    add(store, "item.json", item("lab", href.format(folder=store.parent)))
    (batch,), _ = take_in(store)
    assert batch.state == "rejected"
    assert "local file" in batch.reason


@pytest.mark.parametrize(
    ("document", "reason"),
    [
        (b'{"type": "Feat', "not valid JSON"),
        (b"[" * 100_000, "not valid JSON"),
        (item("lab", "x") | {"assets": {}}, "no asset"),
        (item("lab", "x") | {"assets": ["x"], "properties": 3}, "no asset"),
        (item("lab", "x") | {"assets": {"a": {"href": 3}}}, "no href"),
        (item("lab", "http://[bad"), "not a valid URL"),
        (item("lab", "lab.csv", **{"irc:reading": {"crz": 1}}), "not a reading option"),
        (item("lab", "lab.csv", b"other bytes"), "checksum"),
    ],
    ids=range(8),
)
def test_a_broken_item_is_set_aside_once(store, tables, document, reason):
    add(store, "lab.csv", tables[0])
    add(store, "item.json", document)
    (batch,), _ = take_in(store)
    assert reason in batch.reason
    assert take_in(store) == ([], {})


def test_a_collection_that_is_no_longer_json_stops_nothing(store, small):
    add(store, "collection.json", b"{half")
    assert take_in(store) == ([], {})
    batch = open_store(store).submit(small.batches[0]).batch
    assert [each.id for each in pystac.Collection.from_file(store / COLLECTION).get_items()] == [batch.id]
