import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pystac
import pytest
import rasterio
from scipy.ndimage import binary_dilation

from benchmarks.viewer import chromium
from irc_core import init_store, open_store
from irc_core.pipeline.evidence.report import Report
from irc_core.pipeline.overview import Overview, prior_of
from irc_core.pipeline.run import Run
from irc_core.pipeline.tile_record import read_record
from irc_core.store.published import PublishedMap
from tests.support.servers import require_program
from tests.support.stores import LAYERS

HOSTILE = "<img src=x onerror=alert(1)>"


def report_of(store, version=None):
    return PublishedMap.open(store, version).document("report.json")


def page_of(store):
    return store / "maps" / "versions" / PublishedMap.open(store).run / "report.html"


@pytest.fixture(scope="module")
def ph_inputs(small, tmp_path_factory):
    """One property, with a hostile covariate name, and a corner where that covariate is far out of range."""
    folder = tmp_path_factory.mktemp("ph")
    small.landscape.write_prior(folder / "prior", ["ph"], LAYERS)
    covariates = shutil.copytree(small.covariates, folder / "covariates")
    with rasterio.open(covariates / "elevation.tif", "r+", IGNORE_COG_LAYOUT_BREAK="YES") as raster:
        values = raster.read(1)
        values[:14, 42:] += 50 * np.nanstd(values)
        raster.write(values, 1)
    for name in ("elevation", "rock_type"):
        for path in covariates.glob(f"{name}.tif"):
            path.rename(covariates / f"{HOSTILE}{name}.tif")
    return folder


@pytest.fixture(scope="module")
def campaign(small, ph_inputs):
    """Version 1 from one batch, none of it in the odd corner; version 2 from half of it again, and new pits."""
    catalog = {"title": HOSTILE, "prior_attribution": HOSTILE}
    store = init_store(ph_inputs / "store", ph_inputs / "prior", ph_inputs / "covariates", catalog=catalog)
    elsewhere = np.ones(small.landscape.grid.shape, bool)
    elsewhere[:16, 40:] = False
    first, fresh = (small.landscape.profiles(count, seed, elsewhere) for count, seed in ((80, 11), (25, 12)))
    again = first[first["profile_id"].isin(first["profile_id"].unique()[:40])]
    again = again.assign(profile_id="other-" + again["profile_id"], longitude=again["longitude"].round(5)).round(
        {"ph": 1}
    )
    for name, table in {"smith-farm.csv": first, "jones-farm.csv": pd.concat([again, fresh])}.items():
        table.to_csv(ph_inputs / name, index=False)
        store.submit(ph_inputs / name)
        store.update()
    return ph_inputs / "store"


def test_every_version_links_its_report(updated_store):
    for catalog in (updated_store / "maps").glob("versions/*/catalog.json"):
        links = pystac.Catalog.from_file(catalog).get_links("describedby")
        assert {str(catalog.with_name(name)) for name in ("report.html", "report.json")} <= {
            link.absolute_href for link in links
        }
        assert not re.search(
            r"\b(nan|None|inf)\b", re.sub(r'base64,[^"]+', "", catalog.with_name("report.html").read_text())
        )


def test_the_report_has_every_score_and_diagnostic(updated_store):
    report = report_of(updated_store)
    found = report["properties"]["clay"]
    assert [row["depth"] for row in found["scores"]] == ["0-15cm", "15-40cm", "all"]
    for row in found["scores"]:
        for name in ("prior", "single_pass", "posterior"):
            assert None not in row[name].values()
            assert row[name]["rmse_interval"][0] < row[name]["rmse"] < row[name]["rmse_interval"][1]
    for key in (
        "reliability",
        "observed_against_predicted",
        "fan",
        "upper_tail",
        "convergence",
        "importance",
        "changes",
    ):
        assert found[key], key
    assert [each["azimuth"] for each in found["variograms"]["directions"]] == [0, 45, 90, 135]
    assert found["morans_i"][0]["observed"]["i"] > found["morans_i"][0]["posterior"]["i"]
    assert found["skill"] == open_store(updated_store).status()["skill"]["clay"]
    assert report["summary"]["What arrived"][0] == "1 new batch brought 60 profiles."
    assert (
        f"{-100 * found['scores'][-1]['posterior']['change']:.0f}\u00a0% for clay"
        in report["summary"]["What improved"][0]
    )


def overview_of(run, group):
    overview = Overview(run)
    for tile in run.tiles:
        overview.add(tile, read_record(run, tile, group))
    return overview


def test_the_report_is_the_same_each_time(updated_store):
    run = Run.open(str(updated_store), PublishedMap.open(updated_store).run)
    report = Report(run)
    for group in run.plan.groups:
        report.draw(group, overview_of(run, group))
    for attachment in report.attachments():
        assert attachment.content == page_of(updated_store).with_name(attachment.file).read_bytes()


def test_the_small_maps_are_those_of_the_cogs(updated_store):
    published = PublishedMap.open(updated_store)
    run = Run.open(str(updated_store), published.run)
    images, prior = overview_of(run, "ph").images, PublishedMap.open(updated_store, 0).read("ph", "p95_15_40cm")
    np.testing.assert_array_equal(images["ph"][3, 1], published.read("ph", "p95_15_40cm"))
    np.testing.assert_array_equal(images["applicability"], published.read("ph", "applicability"))
    np.testing.assert_allclose(images[prior_of("ph")][3, 1], prior, atol=run.store.properties["ph"].step / 2)


def test_only_pits_that_the_version_had_not_seen_test_it(campaign):
    first, second = (entry["batches"][0] for entry in report_of(campaign)["history"])
    assert first["scores"]["ph"]["previous"] == first["scores"]["ph"]["prior"]
    assert (second["profiles"], second["already_seen"], second["scores"]["ph"]["profiles"]) == (65, 40, 25)
    assert second["scores"]["ph"]["previous"]["rmse"] < second["scores"]["ph"]["prior"]["rmse"]


def test_the_history_outlives_pruning_and_withdrawal(campaign, tmp_path):
    store, before = open_store(shutil.copytree(campaign, tmp_path / "store")), report_of(campaign)["history"]
    store.prune(keep=1)
    store.withdraw("jones-farm.csv")
    store.update()
    report = report_of(store.url)
    before[1]["batches"][0]["removed"] = True
    assert report["history"][:2] == before
    assert report["summary"]["What arrived"][0] == "1 batch was withdrawn or replaced."


def test_the_applicability_layer_marks_covariates_unlike_any_profiles(campaign):
    published = PublishedMap.open(campaign)
    inside, mapped = published.read("ph", "applicability"), np.isfinite(published.read("ph", "mean_0_15cm"))
    assert np.array_equal(np.isfinite(inside), mapped)
    assert set(inside[mapped]) == {0, 1}, "anything finer would show the profiles' pixels"
    assert np.nanmax(inside[:14, 42:]) == 0
    assert np.nanmean(inside[16:]) > 0.8
    area = report_of(campaign)["properties"]["ph"]["applicability"]
    assert area == {"outside_mostly": "north-east", "outside_share": pytest.approx(1 - inside[mapped].mean(), rel=1e-3)}


def test_the_share_outside_counts_every_pixel_however_coarse_the_pictures(campaign, tmp_path, monkeypatch):
    store = shutil.copytree(campaign, tmp_path / "store")
    settings = store / "settings.toml"
    settings.write_text(re.sub(r"tile_size = \d+", "tile_size = 25", settings.read_text()))
    monkeypatch.setattr(Run, "coarse_stride", 13)
    open_store(store).update()
    before, after = (report_of(store, version)["properties"]["ph"]["applicability"] for version in (2, 3))
    assert after == before


def test_profiles_beside_the_map_test_the_version_before_them(small, campaign, tmp_path):
    store, land = open_store(shutil.copytree(campaign, tmp_path / "store")), small.landscape.land
    shore = replace(small.landscape, land=binary_dilation(land) & ~land)
    store.submit(shore.profiles(8, seed=21))
    store.update()
    assert store.report()["history"][-1]["batches"][0]["scores"]["ph"]["profiles"] == 8


def test_the_applicability_layer_does_not_depend_on_the_tile_size(campaign, tmp_path):
    store = shutil.copytree(campaign, tmp_path / "store")
    settings = store / "settings.toml"
    settings.write_text(re.sub(r"tile_size = \d+", "tile_size = 25", settings.read_text()))
    open_store(store).update()
    whole, tiled = (PublishedMap.open(store, version) for version in (2, 3))
    assert len(tiled.tiles) > len(whole.tiles)
    np.testing.assert_array_equal(tiled.read("ph", "applicability"), whole.read("ph", "applicability"))
    assert report_of(store)["properties"] == report_of(campaign)["properties"]


def test_nothing_in_a_report_names_a_profile_or_a_file(campaign):
    table = pd.read_csv(campaign.parent / "jones-farm.csv")
    degrees = {f"{value:.8f}"[:-4] for value in (*table["longitude"], *table["latitude"])}
    for path in (campaign / "maps").glob("versions/*/report.*"):
        text = path.read_text()
        assert not [secret for secret in ("pit-1", "-farm", str(campaign.parent)) if secret in text]
        assert len(degrees & set(re.findall(r"-?\d+\.\d{4}", text))) <= 1  # one may be a score's by chance
    density = report_of(campaign)["properties"]["ph"]["density"]["at_least"]
    assert set(np.ravel(density)) <= {0, 1, 5, 20, 100, 500}
    assert np.size(density) <= 48 * 60 / 8**2 + 6


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("profiles", [2, 12])
def test_a_few_profiles_and_a_prior_of_means_give_a_report(small, ph_inputs, tmp_path, profiles):
    prior = shutil.copytree(ph_inputs / "prior", tmp_path / "prior", ignore=shutil.ignore_patterns("*_p*", "*_sd*"))
    store = init_store(tmp_path / "store", prior)
    store.submit(small.landscape.profiles(profiles, 5))
    store.update()
    page, found = page_of(tmp_path / "store").read_text(), report_of(store.url)["properties"]["ph"]
    assert "not enough data" in page
    assert not re.search(r"\b(nan|None|inf)\b", re.sub(r'base64,[^"]+', "", page))
    json.dumps(found, allow_nan=False)
    if profiles == 2:
        assert "scores" not in found
        assert found["applicability"]["outside_share"] == 1
    else:
        assert found["skill"]["prior"]["coverage"] is None
        assert found["morans_i"][0]["observed"] is None


def test_the_page_stands_alone_fits_a_phone_and_keeps_text_as_text(campaign):
    with chromium(require_program("chromium")) as browser:
        page, requests, errors = browser.new_page(viewport={"width": 360, "height": 700}), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: errors.append(message.text))
        page.goto(page_of(campaign).as_uri())
        assert [url for url in requests if not url.startswith("data:")] == [page_of(campaign).as_uri()]
        assert not errors
        assert page.inner_text("h1") == HOSTILE
        assert page.locator("svg text", has_text="<img").count()
        assert page.locator("[onerror]").count() == 0
        assert page.evaluate("[...document.images].filter(image => image.naturalWidth).length") == 10
        assert page.evaluate("document.documentElement.scrollWidth") == 360
