from concurrent.futures import ThreadPoolExecutor

import pytest

from irc_core.errors import InputError, NotFoundError, StorageError
from irc_core.store.local import LocalStorage
from irc_core.store.storage import open_storage, redact, require_conditional_writes
from irc_core.store.versions import change_document


@pytest.fixture(params=["folder", "s3"])
def storage(request, tmp_path):
    return open_storage(tmp_path if request.param == "folder" else f"{request.getfixturevalue('bucket')}/a prefix")


def test_objects_are_written_listed_and_deleted(storage):
    for key in ("a/b/one", "a/two", "ab/three"):
        storage.write(key, key.encode())
    assert storage.read("a/two") == b"a/two"
    assert storage.names("a") == ["b", "two"]
    assert [entry.key for entry in storage.entries("a")] == ["a/b/one", "a/two"]
    storage.delete_folder("a")
    assert storage.names() == ["ab"]
    with pytest.raises(NotFoundError):
        storage.read("a/two")


def test_one_of_sixteen_racing_swaps_wins(storage):
    storage.write("key", b"old")
    _, tag = storage.read_tagged("key")
    with ThreadPoolExecutor(16) as pool:
        won = list(pool.map(lambda number: storage.swap("key", b"%d" % number, tag), range(16)))
    assert sum(won) == 1
    assert storage.read("key") == b"%d" % won.index(True)


def test_the_first_write_stands(storage):
    assert [storage.write_once("key", content) for content in (b"first", b"second")] == [b"first", b"first"]


def test_racing_edits_of_a_document_all_land(storage):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda name: change_document(storage, "doc", lambda old: (old or {}) | {name: 1}), "abcdefgh"))
    assert sorted(storage.read_json("doc")) == list("abcdefgh")


def test_a_server_that_ignores_conditions_is_refused(storage, tmp_path):
    class Heedless(LocalStorage):
        def swap(self, key, content, tag):
            self.write(key, content)
            return True

    for each in (storage, Heedless(tmp_path)):
        each.write("store.json", b"{}")
    require_conditional_writes(storage)
    with pytest.raises(StorageError, match="ignores conditional writes"):
        require_conditional_writes(Heedless(tmp_path))


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("https://me:secret@example.org/a.csv?X-Amz-Signature=secret", "https://example.org/a.csv"),
        ("https://me:se/c#r@et@example.org:8443/a.csv", "https://example.org:8443/a.csv"),
        ("https://secret@example.org/a@b.csv#secret", "https://example.org/a@b.csv"),
        ("http://example.org:80/a@b.csv?by=c@d", "http://example.org:80/a@b.csv"),
        ("http://[bad?secret", "http://[bad"),
        ("sftp://me:secret@example.org/a.csv", "sftp://example.org/a.csv"),
        ("https://me@lab.test:sec#ret@example.org/a.csv", "https://example.org/a.csv"),
        ("https://me:p@ss/word@example.org/a.csv", "https://example.org/a.csv"),
        ("https://me:pw@example.org/a.csv?by=a@b&signature=secret", "https://example.org/a.csv"),
        ("s3://KEY:sec/ret@bucket/a.csv", "s3://bucket/a.csv"),
        ("s3://bucket/12:30 @ home #1?.csv", "s3://bucket/12:30 @ home #1?.csv"),
        ("/data/me:a@b?.csv", "/data/me:a@b?.csv"),
    ],
)
def test_passwords_and_signatures_are_redacted(address, shown):
    assert redact(address) == shown


def test_keys_in_an_s3_url_are_refused_and_not_repeated():
    with pytest.raises(InputError, match=r"^Give s3://bucket/store without keys"):
        open_storage("s3://KEY:sec/ret@bucket/store")
