from base64 import b64encode

import pytest

from irc_core.errors import InputError, NotFoundError, SoilIrcError
from irc_core.store.downloads import Downloader
from irc_core.store.sources import local_copies
from irc_core.store.storage import open_storage
from tests.support.stac import web_site


@pytest.fixture
def site():
    with web_site() as served:
        yield served


def fetched(*locations):
    with local_copies(locations) as paths:
        return {path.name: path.read_bytes() for path in paths}


def test_a_shapefile_on_the_web_brings_the_parts_that_it_has(site):
    site.pages |= {"/my%20pits.shp": "/moved", "/moved": b"shp", "/my%20pits.dbf": b"dbf", "/my%20pits.cpg": 403}
    assert fetched(f"{site.url}/my%20pits.shp") == {"my pits.shp": b"shp", "my pits.dbf": b"dbf"}


def test_a_file_in_a_bucket(bucket):
    open_storage(bucket).write("lab/é #1.csv", b"table")
    assert fetched(f"{bucket}/lab/é #1.csv") == {"é #1.csv": b"table"}
    with pytest.raises(NotFoundError, match=r"other\.csv does not exist"):
        fetched(f"{bucket}/lab/other.csv")


@pytest.mark.parametrize(("answer", "cause"), [(404, "does not exist"), (403, "answered 403"), ("a.csv", "redirects")])
def test_a_failure_is_named_without_the_credentials(site, answer, cause):
    site.pages["/a.csv"] = answer
    with pytest.raises(SoilIrcError, match=cause) as failure:
        fetched(site.url.replace("//", "//me:SECRET@") + "/a.csv?signature=SECRET")
    assert "SECRET" not in str(failure.value)
    assert site.requests[0] == ("GET", "/a.csv?signature=SECRET", f"Basic {b64encode(b'me:SECRET').decode()}")


def test_a_password_does_not_follow_a_redirect_to_another_server(site):
    with web_site() as other:
        site.pages["/a.csv"], other.pages["/a.csv"] = f"{other.url}/a.csv", b"table"
        assert fetched(site.url.replace("//", "//me:SECRET@") + "/a.csv") == {"a.csv": b"table"}
    assert other.requests == [("GET", "/a.csv", None)]


def test_a_file_that_says_it_is_too_large_is_refused_at_its_first_block(site):
    site.pages["/a.csv"] = bytes(3 * 2**20)
    with Downloader().blocks(f"{site.url}/a.csv", 2 * 2**20) as blocks, pytest.raises(InputError, match="over 2 MiB"):
        next(iter(blocks))
