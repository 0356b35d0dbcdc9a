"""The viewer in Chromium, on the small simulated case: what it shows is what the rasters hold."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from matplotlib import colormaps
from playwright.sync_api import expect

from irc_core import open_store
from irc_core.soil.grid import transformer
from irc_core.store.published import PublishedMap
from irc_core.viewer.server import serving
from tests.support.colours import assert_painted
from tests.support.stores import LAYERS

VIEW = (30, -24, 1 / 6)  # the whole map, at six screen pixels to each of its own
ROWS, COLUMNS = np.indices((48, 60))
PHONE = {"viewport": {"width": 360, "height": 640}, "is_mobile": True, "has_touch": True}


def raster(store, version, name, key):
    return PublishedMap.open(store, version).read(name, key)


def published_profile(store, versions, name, pixel):
    return [
        [
            [raster(store, version, name, layer.asset_key(part))[pixel] for part in ("mean", "p05", "p95")]
            for layer in LAYERS
        ]
        for version in versions
    ]


@pytest.fixture(scope="module")
def pixel(small):
    """A mapped pixel in the last tile."""
    row, column = np.argwhere(small.landscape.land[34:, 36:])[0]
    return int(row) + 34, int(column) + 36


def test_every_pixel_has_the_colour_that_the_legend_gives_its_value(visit, updated_store):
    visitor = visit(updated_store, view=VIEW)
    sand = raster(updated_store, 2, "sand", "mean_0_15cm")
    low, high = visitor.scale()
    assert np.isnan(sand).any()
    assert low <= np.nanpercentile(sand, 2) < np.nanpercentile(sand, 98) <= high
    assert high - low < 1.3 * (np.nanmax(sand) - np.nanmin(sand))
    assert visitor.text("#legend-title") == "Sand (%)"
    assert_painted(visitor.colours(ROWS, COLUMNS, VIEW), sand, (low, high))

    visitor.choose(property="ph", depth="15-40", statistic="p95", version=1)
    assert visitor.text("#legend-detail") == "95th percentile, 15–40 cm, version 1"
    ph = raster(updated_store, 1, "ph", "p95_15_40cm")
    assert_painted(visitor.colours(ROWS, COLUMNS, VIEW), ph, visitor.scale())

    visitor.page.fill("#legend-low", "2")
    visitor.page.press("#legend-low", "Enter")
    visitor.wait()
    assert_painted(visitor.colours(ROWS, COLUMNS, VIEW), ph, (2, visitor.scale()[1]))

    visitor.choose(statistic="width")
    width = ph - raster(updated_store, 1, "ph", "p05_15_40cm")
    assert_painted(
        visitor.colours(ROWS, COLUMNS, VIEW), width, visitor.scale(), lambda at: colormaps["magma"](0.95 - 0.83 * at)
    )


def test_a_swipe_shows_each_version_on_its_side(visit, updated_store):
    visitor = visit(updated_store, view=VIEW, property="clay", compare="swipe")
    prior, current = (raster(updated_store, version, "clay", "mean_0_15cm") for version in (0, 2))
    assert (visitor.text("#swipe-left"), visitor.text("#swipe-right")) == ("Prior", "Version 2")
    assert_painted(visitor.colours(ROWS, COLUMNS, VIEW), np.where(COLUMNS < 30, prior, current), visitor.scale())

    x, _ = visitor.places(0, 44.5, VIEW)
    visitor.page.drag_and_drop("#swipe-handle", "#map", target_position={"x": x, "y": 100}, force=True)
    assert_painted(visitor.colours(ROWS, COLUMNS, VIEW), np.where(COLUMNS < 45, prior, current), visitor.scale())

    visitor.page.press("#swipe-handle", "Home")
    assert_painted(visitor.colours(ROWS, COLUMNS, VIEW), current, visitor.scale())


def test_a_difference_is_orange_for_a_rise_and_blue_for_a_fall(visit, updated_store, pixel):
    visitor = visit(updated_store, view=VIEW, property="clay", compare="difference", pixel=pixel, **{"with": 1})
    change = raster(updated_store, 2, "clay", "mean_0_15cm") - raster(updated_store, 1, "clay", "mean_0_15cm")
    low, high = visitor.scale()
    red, _, blue = visitor.colours(ROWS, COLUMNS, VIEW).transpose(2, 0, 1)
    clear = np.abs(change) > high / 20
    assert low == -high
    assert set(np.sign(change[clear])) == {-1, 1}
    assert np.array_equal(np.sign(red - blue)[clear], np.sign(change[clear]))
    assert visitor.text("#legend-detail").endswith("version 2 minus version 1")
    shown = visitor.text("#profile-summary strong").replace("−", "-").removesuffix(" %")
    assert float(shown) == pytest.approx(change[pixel], abs=0.051)


def test_a_click_gives_the_published_profile_and_its_place(visit, updated_store, small, pixel):
    visitor = visit(updated_store, view=VIEW, property="ph")
    x, y = visitor.places(*pixel, VIEW)
    visitor.page.click("#map", position={"x": x, "y": y})
    expect(visitor.page.locator("#profile svg")).to_be_visible()
    published = np.array(published_profile(updated_store, (0, 2), "ph", pixel))
    np.testing.assert_allclose(visitor.profile(), published, atol=0.0051)
    expect(visitor.page.locator("#legend-pointer")).to_have_text(visitor.text("#profile-summary strong"))

    bands = visitor.page.eval_on_selector_all(
        ".band", "all => all.map(band => band.getBBox()).map(b => [b.x, b.x + b.width])"
    )
    assert np.corrcoef(np.ravel(bands), published[..., 1:].ravel())[0, 1] > 0.99999

    grid = small.landscape.grid
    longitude, latitude = transformer(grid.crs, "EPSG:4326").transform(*grid.coordinates(*pixel))
    place = [float(part) for part in visitor.page.input_value("#place").split(",")]
    assert place == pytest.approx([latitude, longitude], abs=2e-5)

    visitor.page.click("#map", position={"x": 100, "y": 5})
    expect(visitor.page.locator("#profile-summary")).to_have_text("Nothing is mapped here.")
    visitor.go_to(f"{latitude:.5f}° N {-longitude:.5f}° W")
    np.testing.assert_allclose(visitor.profile(), published, atol=0.0051)
    for typed, complaint in {
        f"{longitude}, {latitude}": "Swap the two",
        "0, 0": "off the map",
        "Davis": "Give latitude",
    }.items():
        visitor.go_to(typed)
        assert complaint in visitor.page.eval_on_selector("#place", "input => input.validationMessage")


def test_the_keyboard_alone_reaches_a_profile_and_its_depths(visit, updated_store, pixel):
    visitor = visit(updated_store, view=(pixel[1] + 0.5 - 5, -pixel[0] - 0.5 + 0.5, 1 / 8))
    page, keys = visitor.page, visitor.page.keyboard

    def tab_to(selector):
        for _ in range(25):
            keys.press("Tab")
            if page.locator(f"{selector}:focus").count():
                return
        pytest.fail(f"Tab never reaches {selector}")

    tab_to("#property")
    keys.press("ArrowDown")
    tab_to("#map")
    expect(page.locator("#map-keys")).to_be_visible()
    for key in ("ArrowRight", "Shift+ArrowDown", "Enter"):
        keys.press(key)
    visitor.wait()
    np.testing.assert_allclose(visitor.profile(), published_profile(updated_store, (0, 2), "silt", pixel), atol=0.051)
    keys.press("+")
    page.wait_for_url("**,0.0625*")

    tab_to('[data-depth="15-40"]')
    keys.press("Enter")
    visitor.wait()
    assert page.input_value("#depth") == "15-40"
    expect(page.locator('[data-depth="15-40"]')).to_be_focused()


def test_a_phone_fits_the_page_and_a_tap_gives_the_profile(visit, updated_store, pixel):
    view = (pixel[1] + 0.5, -pixel[0] - 0.5, 1 / 8)
    visitor = visit(updated_store, PHONE, view=view)
    visitor.page.tap("#map")
    expect(visitor.page.locator("#profile svg")).to_be_visible()
    np.testing.assert_allclose(visitor.profile(), published_profile(updated_store, (0, 2), "sand", pixel), atol=0.051)
    expect(visitor.page.locator("#legend-pointer")).to_have_text(visitor.text("#profile-summary strong"))
    assert visitor.page.evaluate("[innerWidth, document.documentElement.scrollWidth]") == [360, 360]
    assert visitor.page.locator("#map").bounding_box()["height"] >= 260


def test_applicability_is_offered_where_it_was_published(visit, updated_store):
    inside = raster(updated_store, 2, "ph", "applicability")
    outside = np.argwhere(inside == 0)[0]
    visitor = visit(updated_store, view=VIEW, property="ph", statistic="applicability", pixel=outside)
    colours = visitor.colours(ROWS, COLUMNS, VIEW)
    assert np.array_equal(colours[..., 1] < 100, inside == 0)
    assert visitor.text("#profile-summary").startswith("Outside the area of applicability\nNo profile has")
    visitor.choose(version=0)
    assert "Applicability" not in visitor.text("#statistic")
    assert visitor.page.is_hidden("#notice")


def test_a_shared_link_shows_the_same_view_and_names_its_version(visit, updated_store, pixel):
    sender = visit(updated_store, pixel=pixel)
    sender.choose(property="clay", depth="15-40", compare="swipe")
    sender.page.press("#swipe-handle", "PageDown")
    sender.page.click("#zoom-in")
    sender.page.wait_for_url("**view=*")
    sender.wait()
    seen = sender.screen()
    sender.page.click("#open-share")
    link = sender.text("#share code")
    assert "version=2" in link

    receiver = visit(link)
    assert (receiver.screen() == seen).mean() > 0.98  # the link rounds the centre
    assert receiver.text("aside") == sender.text("aside")


def test_the_report_downloads_and_citation_are_the_shown_versions(visit, updated_store):
    visitor, published = visit(updated_store, version=1, property="ph"), PublishedMap.open(updated_store, 1)
    page = visitor.page
    assert page.get_attribute("#report a", "href") == f"{visitor.host}/versions/{published.run}/report.html"
    assert f"{published.catalog['irc:properties']['ph']['skill']['posterior']['rmse']:.2f}" in visitor.text("#about")

    page.click("#open-citation")
    assert (
        visitor.text("#citation code") == f"{published.citation} {visitor.host}/versions/{published.run}/catalog.json"
    )
    page.click("#citation [aria-label=Close]")

    page.click("#open-downloads")
    with page.expect_download() as download:
        page.click("#downloads a[download] >> nth=-1")
    cog = Path(published.cog_address("ph", "mean_0_15cm", published.tiles[-1]))
    assert download.value.path().read_bytes() == cog.read_bytes()
    addresses = page.eval_on_selector_all("a[href^='http://'], aside a", "all => all.map(a => a.href)")
    vrt, _, zarr = page.locator("#downloads code").all_inner_texts()
    assert all(page.request.head(url).ok for url in [*addresses, vrt.removeprefix("/vsicurl/"), f"{zarr}/.zmetadata"])


def test_a_link_to_what_does_not_exist_lists_what_does(visit, copied_store):
    open_store(copied_store).prune(1)
    visitor = visit(
        copied_store, version=1, property="<b>zinc</b>", depth="0-5", view="x,,", range="9,1", pixel="-4,1e9"
    )
    assert visitor.page.locator("#notice p").all_inner_texts() == [
        "There is no version “1” here. The choices are 0, 2.",
        "There is no property “<b>zinc</b>” here. The choices are sand, silt, clay, ph.",
        "There is no depth “0-5” here. The choices are 0-15, 15-40.",
    ]
    assert visitor.text("#legend-detail") == "Mean, 0–15 cm, version 2"
    assert visitor.text("#profile-summary") == "Nothing is mapped here."


def test_a_raster_that_cannot_be_read_is_named_and_can_be_tried_again(visit, copied_store):
    published = PublishedMap.open(copied_store)
    cog = Path(published.cog_address("clay", "mean_0_15cm", published.tiles[0]))
    content, visitor = cog.read_bytes(), visit(copied_store, view=VIEW)
    cog.unlink()
    visitor.choose(property="clay")
    assert "answered 404 for versions/" in visitor.text("#notice")
    assert visitor.page.input_value("#property") == "sand"  # which is still what the map shows

    cog.write_bytes(b"not a raster")
    visitor.page.click("#retry")
    expect(visitor.page.locator("#notice")).to_contain_text("Cannot read the raster versions/")

    cog.write_bytes(content)
    visitor.page.click("#retry")
    visitor.wait()
    assert visitor.page.is_hidden("#notice")
    assert_painted(visitor.colours(ROWS, COLUMNS, VIEW), published.read("clay", "mean_0_15cm"), visitor.scale())


def test_the_catalogs_words_stay_text(visit, prior_store, tmp_path, pixel):
    maps, markup = shutil.copytree(prior_store / "maps", tmp_path / "maps"), "<img src=x> & <i>co</i>"
    root = json.loads((maps / "catalog.json").read_text())
    root |= {"title": markup, "description": markup, "irc:citation": markup, "irc:license": markup}
    root["irc:prior"] |= {"title": markup, "attribution": markup, "url": "javascript:void(0)"}
    root["irc:properties"]["sand"]["definition"] |= {"title": markup, "unit": markup}
    (maps / "catalog.json").write_text(json.dumps(root))
    visitor = visit(maps, pixel=pixel)
    assert visitor.text("h1") == markup
    assert visitor.page.locator("img, i, a[href^='javascript']").count() == 0

    with serving(maps) as url:
        (maps / "catalog.json").write_text(json.dumps(root | {"irc:format": 99}))
        assert "newer than this viewer" in visit(url).text("#notice")
