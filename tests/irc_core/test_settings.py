import traceback

import pytest

from irc_core.errors import InputError
from irc_core.settings import Settings


def test_settings_read_back_as_written():
    settings = Settings.from_values(
        {
            "tile_size": 64,
            "catalog": {"title": 'A "map"\n[of] soils'},
            "covariates": {"categorical": ["rock"]},
            "properties": {"zinc": {"unit": "mg/kg", "lower": 0, "upper": 500}, "som": {"max_age_years": 10}},
            "reading": {"columns": {"clay": "Ton"}, "crs": 4326},
        }
    )
    assert Settings.from_toml(settings.to_toml(), "settings.toml") == settings


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("tilesize = 3", "tilesize: there is no such setting"),
        ("tile_size = 0", "tile_size: Input should be greater"),
        ("[properties.zinc]\nunit = 'mg/kg'", "needs a unit, a lower and an upper bound"),
        ("[properties.clay]\nunit = 'g/kg'", "clay is always in %"),
        ("title = Soils", "not valid TOML"),
    ],
)
def test_a_bad_setting_is_named(text, cause):
    with pytest.raises(InputError, match=cause):
        Settings.from_toml(text.encode(), "settings.toml")


@pytest.mark.parametrize(
    "url",
    [
        "ftp://me:SECRET@lab.test",
        "s3://KEY:SECRET@bucket/catalog.json",
        "s3://KEY:SECRET/more@bucket/catalog.json",
        "https://me:SECRET#more@lab.test/stac",
        "https://me:a/SECRET@lab.test/stac",
        "https://me@lab.test:a/SECRET@lab.test/catalog.json",
        "https://me:a@b/SECRET@lab.test/catalog.json",
    ],
)
def test_a_refused_url_stays_out_of_the_traceback_that_a_failed_run_logs(url):
    with pytest.raises(InputError, match=r"watch\.sources\.0\.url") as refusal:
        Settings.from_values({"watch": {"sources": [{"url": url}]}})
    assert "SECRET" not in "".join(traceback.format_exception(refusal.value))


@pytest.mark.parametrize("url", ["https://me:a%2Fb@lab.test:8443/x", "http://lab.test:80/?by=a@b", "s3://lab/a@b.json"])
def test_a_port_or_an_at_sign_is_not_taken_for_a_password(url):
    assert Settings.from_values({"watch": {"sources": [{"url": url}]}}).watch.sources[0].url == url
