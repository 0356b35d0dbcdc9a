import itertools
import logging
from base64 import b64encode

import pytest
import requests

from irc_core import open_store
from irc_core.errors import InputError
from irc_core.store.storage import open_storage, to_json
from irc_core.watching import outside
from irc_core.watching.intake import take_in
from irc_core.watching.links import is_within
from tests.support.servers import free_port
from tests.support.stac import catalog, item, stac_api
from tests.support.watching import batches, configure, states


def follow(store, url, allow=(), **options):
    configure(store, watch={"sources": [{"url": url, **options}], "allow": allow})


def downloads(site):
    return [path for method, path, _ in site.requests if method == "GET" and ".csv" in path]


def files_holding(secret, store):
    return [path.name for path in store.rglob("*") if path.is_file() and secret in path.read_bytes()]


def page(*items, **next_link):
    links = [{"rel": "next", **next_link}] if next_link else []
    return {"type": "FeatureCollection", "features": list(items), "links": links}


@pytest.fixture
def lab(store, site, tables):
    """A static catalog of two batches that the store follows."""
    site.pages["/lab/catalog.json"] = catalog("2024/catalog.json", rel="child")
    site.pages["/lab/2024/catalog.json"] = catalog("a.json", "b.json")
    site.pages["/lab/2024/catalog.json"]["links"].append({"rel": "child", "href": "../catalog.json"})  # a cycle
    for name, table in zip("ab", tables, strict=False):
        site.pages |= {f"/lab/2024/{name}.json": item(name, f"{name}.csv"), f"/lab/2024/{name}.csv": table}
    follow(store, f"{site.url}/lab/catalog.json")
    return site


@pytest.mark.parametrize("told_by", ["checksum", "etag", "content"])
def test_a_changed_asset_replaces_its_batch(store, lab, tables, told_by):
    def publish(table):
        lab.pages["/lab/2024/a.json"] = item("a", "a.csv", table if told_by == "checksum" else None)
        lab.pages["/lab/2024/a.csv"] = table

    lab.gives_etags = told_by != "content"
    publish(tables[0])
    (first, other), _ = take_in(store)
    lab.requests.clear()
    assert take_in(store) == ([], {})
    assert told_by == "content" or not downloads(lab)
    publish(tables[2])
    (second,), _ = take_in(store)
    assert {batch.id for batch in batches(store)} == {second.id, other.id} != {first.id, other.id}


@pytest.mark.parametrize("path", ["/lab/catalog.json", "/lab/2024/catalog.json", "/lab/2024/a.json", "/lab/2024/a.csv"])
@pytest.mark.parametrize(
    "answer", [503, 404, b"", b'{"links": [{"rel": "it', b"<html>Sign in</html>", catalog()], ids=range(6)
)
def test_a_source_that_fails_withdraws_nothing_and_recovers(store, lab, path, answer):
    accepted = sorted(batch.id for batch in take_in(store)[0])
    good, lab.pages[path] = lab.pages[path], answer
    take_in(store)
    assert sorted(batch.id for batch in batches(store) if batch.state == "accepted") == accepted
    lab.pages[path] = good
    assert take_in(store)[1] == {}
    assert sorted(batch.id for batch in batches(store)) == accepted


def test_a_source_that_is_down_blocks_neither_the_inbox_nor_another_source(store, lab, tables):
    down = f"http://127.0.0.1:{free_port()}/catalog.json"
    configure(store, watch={"sources": [{"url": down}, {"url": f"{lab.url}/lab/catalog.json"}]})
    (store / "inbox/c.csv").write_bytes(tables[2])
    taken, troubles = take_in(store)
    assert len(taken) == 3
    assert "Cannot reach" in troubles[down]


def test_paging_by_get_and_post_past_an_empty_page_up_to_a_broken_one(store, site, tables):
    items = [item(str(index), f"{site.url}/api/files/{index}.csv", tables[index]) for index in range(3)]
    site.pages |= {f"/api/files/{index}.csv": tables[index] for index in range(3)}
    by_token = {
        1: page(href="search", method="POST", body={"token": 2}, merge=True),
        2: page(items[1], href="last"),
    }
    site.pages["/api/collections/soil/items"] = page(items[0], href="../../search", method="POST", body={"token": 1})
    site.pages |= {"/api/search": lambda _, body: by_token[body["token"]], "/api/last": 500}
    follow(store, f"{site.url}/api/collections/soil/items")
    taken, troubles = take_in(store)
    assert len(taken) == 2
    assert "answered 500" in str(troubles)
    site.pages["/api/last"] = page(items[2])
    assert len(take_in(store)[0]) == 1


def test_endless_paging_ends(store, site):
    numbers = itertools.count()
    site.pages["/search"] = lambda *_: page(href=f"search?page={next(numbers)}")
    follow(store, f"{site.url}/search")
    take_in(store)
    assert len(site.requests) == outside.MAX_BARREN_PAGES


@pytest.mark.parametrize(
    "href",
    [
        "../../private/x.csv",
        "%2e%2e/%2e%2e/private/x.csv",
        "/lab-private/x.csv",
        "{url}/lab/../private/x.csv",
        "redirect.csv",
        "file://{file}",
        "to-file.csv",
        "s3://another-bucket/x.csv",
    ],
)
def test_links_are_followed_only_within_the_source(store, lab, tables, tmp_path, href):
    (file := tmp_path / "x.csv").write_bytes(tables[3])
    lab.pages |= {"/lab/2024/redirect.csv": "/private/x.csv", "/lab/2024/to-file.csv": f"file://{file}"}
    lab.pages |= {"/private/x.csv": tables[3], "/lab-private/x.csv": tables[3]}
    lab.pages["/lab/2024/a.json"] = item("a", href.format(url=lab.url, file=file))
    lab.pages["/lab/catalog.json"]["links"].append({"rel": "child", "href": "../private/catalog.json"})
    (refused, _), troubles = take_in(store)
    assert states(store) == [("a", "rejected"), ("b.csv", "accepted")]
    assert "outside" in refused.reason
    assert "outside" in str(troubles)
    assert not [path for _, path, _ in lab.requests if "private" in path]


@pytest.mark.parametrize(
    ("address", "is_allowed"),
    [
        ("https://LAB.test:443/soil/a.csv?x=1", True),
        ("http://lab.test/soil/a.csv", False),
        ("https://lab.test:8443/soil/a.csv", False),
        ("https://lab.test.other.test/soil/a.csv", False),
        ("https://lab.test@other.test/soil/a.csv", False),
        ("https://other.test\\@lab.test/soil/a.csv", False),
        ("https://lab.test/soil/%252e%252e/a.csv", False),
        ("https://lab.test/soil/..;/a.csv", False),
        ("/soil/a.csv", False),
    ],
)
def test_what_counts_as_within_a_prefix(address, is_allowed):
    assert is_within(address, "https://lab.test/soil/") == is_allowed


@pytest.mark.parametrize("prefix", ["/data", "file:///data", "https://"])
def test_the_settings_cannot_allow_local_files(store, prefix):
    with pytest.raises(InputError, match="never leads to a local file"):
        configure(store, watch={"allow": [prefix]})


def test_credentials_go_to_their_source_alone_and_are_never_recorded(store, lab, tables, monkeypatch, caplog):
    caplog.set_level(logging.INFO)
    monkeypatch.setenv("LAB_TOKEN", "SECRET-token")
    lab.pages["/lab/2024/a.json"] = item("a", "/files/a.csv?signature=SECRET")
    lab.pages["/lab/2024/b.json"] = item("b", lab.url.replace("//", "//me:SECRET@") + "/lab/gone.csv?sig=SECRET")
    lab.pages["/lab/catalog.json"]["links"].append({"rel": "child", "href": "down.json?key=SECRET"})
    lab.pages |= {"/files/a.csv": tables[0], "/lab/down.json": 500}
    follow(store, f"{lab.url}/lab/catalog.json?key=SECRET", [f"{lab.url}/files"], token_variable="LAB_TOKEN")
    outcome = take_in(store)
    assert states(store) == [("a.csv", "accepted"), ("b", "rejected")]
    sent = {(path.split("/")[1], header) for _, path, header in lab.requests if "gone" not in path}
    assert sent == {("lab", "Bearer SECRET-token"), ("files", None)}
    open_store(store).update()
    assert "SECRET" not in str(outcome) + caplog.text
    assert files_holding(b"SECRET", store) == ["settings.toml"]


def test_a_password_in_the_url_is_sent_and_never_recorded(store, lab):
    lab.pages["/lab/2024/b.csv"] = 403
    follow(store, lab.url.replace("//", "//me:SECRET%2F@") + "/lab/catalog.json")
    outcome = take_in(store)
    assert states(store) == [("a.csv", "accepted"), ("b", "rejected")]
    assert {header for *_, header in lab.requests} == {f"Basic {b64encode(b'me:SECRET/').decode()}"}
    assert open_store(store).update() == 1
    assert "SECRET" not in f"{outcome} {open_store(store).status()}"
    assert files_holding(b"SECRET", store) == ["settings.toml"]


def test_a_missing_token_is_named(store, lab):
    follow(store, f"{lab.url}/lab/catalog.json", token_variable="NO_SUCH_TOKEN")
    assert "NO_SUCH_TOKEN" in str(take_in(store)[1])


def test_a_static_catalog_on_s3(store, bucket, tables, tmp_path):
    (tmp_path / "x.csv").write_bytes(tables[1])
    files = {
        "catalog.json": to_json(catalog("a/a.json", "b.json", "c.json")),
        "a/a.json": to_json(item("a", "../a.csv")),
        "a.csv": tables[0],
        "b.json": to_json(item("b", str(tmp_path / "x.csv"))),
        "c.json": to_json(item("c", "../private/x.csv")),
    }
    for key, content in files.items():
        open_storage(f"{bucket}/lab").write(key, content)
    follow(store, f"{bucket}/lab/catalog.json", reading={"method": "field"})
    take_in(store)
    assert states(store) == [("a.csv", "accepted"), ("b", "rejected"), ("c", "rejected")]
    assert batches(store)[0].options == {"method": "field"}
    assert take_in(store) == ([], {})


def test_another_stores_observations_give_its_accepted_batches(store, copied_store):
    open_store(copied_store).withdraw("second.csv")
    follow(store, str(copied_store / "observations/collection.json"))
    take_in(store)
    assert [(batch.state, batch.profiles) for batch in batches(store)] == [("accepted", 60)]


def test_a_real_stac_api(store, site, tables, monkeypatch):
    monkeypatch.setattr(outside, "PAGE_SIZE", 2)

    def entry(index, table):
        site.pages[f"/{index}.csv"] = table
        return item(f"lab-{index}", f"{site.url}/{index}.csv", table) | {"collection": "soil"}

    with stac_api() as api:
        extent = {"spatial": {"bbox": [[0, 0, 20, 60]]}, "temporal": {"interval": [["2024-01-01T00:00:00Z", None]]}}
        collection = catalog() | {"type": "Collection", "id": "soil", "license": "other", "extent": extent}
        requests.post(f"{api}/collections", json=collection).raise_for_status()
        for index in range(5):
            requests.post(f"{api}/collections/soil/items", json=entry(index, tables[index])).raise_for_status()
        for path in (
            "",
            "/collections",
            "/collections/soil/items",
            "/search?collections=soil&limit=2",
            "/collections/soil",
        ):
            follow(store, api + path, [site.url])
            taken, troubles = take_in(store)
            assert (troubles, states(store)) == ({}, [(f"{index}.csv", "accepted") for index in range(5)])
            assert len(taken) == (0 if path else 5)
        before = {batch.id for batch in batches(store)}
        requests.put(f"{api}/collections/soil/items/lab-0", json=entry(0, tables[5])).raise_for_status()
        requests.delete(f"{api}/collections/soil/items/lab-1").raise_for_status()
        site.requests.clear()
        take_in(store)
        after = {batch.id for batch in batches(store)}
        assert (len(after), len(after & before), downloads(site)) == (5, 4, ["/0.csv"])
    assert "Cannot reach" in str(take_in(store)[1])
    assert {batch.id for batch in batches(store)} == after
