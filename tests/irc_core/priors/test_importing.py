import json

import numpy as np
import pandas as pd
import pytest
import shapely

from irc_core import init_store
from irc_core.errors import InputError, StorageError
from irc_core.observations.options import ReadOptions
from irc_core.priors.routes import folder
from irc_core.priors.routes.importing import import_prior
from irc_core.priors.routes.job import Job
from irc_core.priors.routes.region import Region
from irc_core.soil.grid import transformer
from irc_core.soil.properties import PROPERTIES
from irc_core.store.prior_source import open_prior
from irc_core.store.storage import open_storage
from tests.support.web import serving_folder

ONES = np.ones((40, 60))
RAMP = ONES * np.arange(60)
WINDOW = Region(bbox=(20.1, 41.7, 20.3, 41.9))


@pytest.fixture
def soilgrids(tmp_path, write):
    for statistic, level in {"mean": 50, "Q0.05": 40, "Q0.5": 49, "Q0.95": 60}.items():
        write(tmp_path / f"raw/phh2o_0-5cm_{statistic}.tif", level + RAMP // 2, dtype="int16", nodata=-32768)
    return tmp_path / "raw"


@pytest.fixture
def polaris(tmp_path, write):
    """Two tiles with a third absent between them, as over water. Organic matter is lognormal about 10 %."""
    for west in (-90, -88):
        for statistic, log in {"mean": 1, "p5": 0.5, "p50": 1, "p95": 1.5, "mode": 0}.items():
            path = tmp_path / f"raw/om/{statistic}/0_5/lat3637_lon{west}{west + 1}.tif"
            write(path, np.full((10, 10), log), (0.1, 0, west, 0, -0.1, 37), nodata=-9999)
    return tmp_path / "raw"


def test_soilgrids_window_is_in_physical_units_and_carries_its_credit(soilgrids, tmp_path, read):
    import_prior(soilgrids, tmp_path / "out", "soilgrids", Job(WINDOW))
    assert read(tmp_path / "out/ph_0-5cm_p95.tif") == pytest.approx(6 + RAMP[:20, 10:30] // 2 / 10)
    prior = open_prior(str(tmp_path / "out"), PROPERTIES)
    assert prior.properties["ph"].statistics == ("mean", "p05", "p50", "p95")
    assert prior.grid.bounds == pytest.approx(WINDOW.bbox)
    assert "ISRIC" in prior.notes.attribution


def test_a_soilgrids_download_without_crs_or_nodata_is_completed(tmp_path, write, read):
    x, y = transformer("EPSG:4326", "ESRI:54052").transform(21, 41)
    write(tmp_path / "raw/phh2o_0-5cm_mean.tif", np.where(RAMP < 30, 65, 0), (250, 0, x, 0, -250, y), None, "int16")
    made = import_prior(tmp_path / "raw", tmp_path / "out", "soilgrids", Job(Region(crs="EPSG:4326")))
    values = read(tmp_path / "out/ph_0-5cm_mean.tif")
    assert values[np.isfinite(values)] == pytest.approx(6.5)
    assert made.grid.bounds[3] == pytest.approx(41, abs=0.01)
    assert 0.3 < np.isfinite(values).mean() < 0.5


def test_polaris_tiles_are_joined_and_the_mean_of_logs_is_not_taken_for_a_mean(polaris, tmp_path, read):
    import_prior(polaris, tmp_path / "out", "polaris")
    mean, median = (read(tmp_path / f"out/som_0-5cm_{name}.tif") for name in ("mean", "p50"))
    assert np.isfinite(mean[0]).tolist() == [True] * 10 + [False] * 10 + [True] * 10
    assert median[0, 0] == pytest.approx(10)
    assert mean[0, -1] == pytest.approx(10 * np.exp((0.5 * np.log(10) / 1.645) ** 2 / 2), rel=0.02)


def test_tiles_are_found_on_a_server_without_listings_and_only_those_of_the_window(polaris, tmp_path, read):
    job = Job(Region(bbox=(-87.8, 36.2, -87.2, 36.8)), properties=["som"])
    with serving_folder(polaris) as (url, asked):
        import_prior(url, tmp_path / "out", "polaris", job)
        with pytest.raises(InputError, match="comes in tiles"):
            import_prior(url, tmp_path / "other", "polaris")
    assert read(tmp_path / "out/som_0-5cm_p95.tif") == pytest.approx(np.full((6, 6), 10**1.5))
    assert ("lon-88" in "".join(asked), "lon-90" in "".join(asked)) == (True, False)


def test_slga_variables_of_different_releases_are_found_on_a_server_without_listings(tmp_path, write, read):
    write(tmp_path / "raw/CLY/CLY_000_005_EV_N_P_AU_TRN_N_20210902.tif", 30 * ONES)
    write(tmp_path / "raw/PHW/PHW_000_005_EV_N_P_AU_TRN_N_20220520.tif", 6 * ONES)
    with serving_folder(tmp_path / "raw") as (url, _):
        import_prior(url, tmp_path / "out", "slga", Job(properties=["clay", "ph"]))
    assert [read(tmp_path / f"out/{name}_0-5cm_mean.tif").mean() for name in ("clay", "ph")] == [30, 6]


def test_solus_points_become_layers_and_its_limits_hold_95_percent(tmp_path, write, read):
    for depth, ph in {0: 600, 5: 640, 15: 700, 60: 800}.items():
        for statistic, shift in {"p": 0, "l": -100, "h": 100}.items():
            write(tmp_path / f"raw/ph1to1h2o_{depth}_cm_{statistic}.tif", ONES * ph + shift, dtype="uint16")
    made = import_prior(tmp_path / "raw", tmp_path / "out", "solus")
    assert read(tmp_path / "out/ph_0-5cm_mean.tif") == pytest.approx(6.2)
    assert read(tmp_path / "out/ph_5-15cm_p2.5.tif") == pytest.approx(5.7)
    assert "ph at 15-30cm, 30-60cm, 60-100cm, 100-150cm is left out, for want of a mean or a median" in made.remarks


def test_slga_limits_are_mended_and_counted_and_the_newest_release_is_taken(tmp_path, write, read):
    low = np.where(RAMP == 0, -4, np.where(RAMP == 1, 45, 10))
    for statistic, values in {"EV": 20 * ONES, "05": low, "95": 40 * ONES}.items():
        write(tmp_path / f"raw/CLY_000_005_{statistic}_N_P_AU_TRN_N_20210902.tif", values)
    write(tmp_path / "raw/CLY_000_005_EV_N_P_AU_TRN_N_20140801.tif", 33 * ONES)
    made = import_prior(tmp_path / "raw", tmp_path / "out", "slga")
    assert read(tmp_path / "out/clay_0-5cm_mean.tif") == pytest.approx(20)
    assert read(tmp_path / "out/clay_0-5cm_p05.tif")[0, :3].tolist() == [0, 40, 10]
    assert "clay: 40 percentiles outside the bounds were set to the bound" in made.remarks
    assert "clay: 40 sets of crossed percentiles were sorted" in made.remarks
    assert made.notes.silt_limit_um == 20


def test_openlandmap_limits_come_from_a_coarser_grid_and_a_scale_tag_is_not_applied_twice(tmp_path, write, read):
    name = "raw/oc_iso.10694.1995.wpml_{}_b0cm..30cm_20200101_20221231_g_epsg.4326_v20250204.tif"
    write(tmp_path / name.format("m_30m"), 250 * ONES, dtype="int16", scale=0.1)
    write(
        tmp_path / name.format("p84_120m"),
        np.full((10, 15), 400),
        (0.04, 0, 20, 0, -0.04, 42),
        dtype="int16",
        scale=0.1,
    )
    import_prior(tmp_path / "raw", tmp_path / "out", "openlandmap")
    assert read(tmp_path / "out/soc_0-30cm_mean.tif") == pytest.approx(2.5 * ONES)
    assert read(tmp_path / "out/soc_0-30cm_p84.tif") == pytest.approx(4 * ONES)


def test_isda_bands_are_split_and_a_deviation_of_logs_becomes_percentiles(tmp_path, write, read):
    write(tmp_path / "raw/ph/ph.tif", [level * ONES for level in (60, 65, 2, 3)], dtype="uint8")
    write(tmp_path / "raw/carbon_organic.tif", [level * ONES for level in (30, 20, 2, 3)], dtype="uint8")
    import_prior(tmp_path / "raw", tmp_path / "out", "isda")
    expected = {"ph_20-50cm_mean": 6.5, "ph_20-50cm_sd": 0.3, "soc_0-20cm_mean": 1.90855, "soc_0-20cm_p16": 1.54446}
    assert {name: read(tmp_path / f"out/{name}.tif")[0, 0] for name in expected} == pytest.approx(expected, rel=1e-4)


def test_a_user_can_describe_a_product(tmp_path, write, read):
    description = (
        """title = "Ours"\nnames = ["{variable}{top}{statistic}"]\ndepths = [[0, 25]]\nstatistics = {x = "mean"}"""
    )
    (tmp_path / "ours.toml").write_text(description + '\nvariables.ton = {property = "clay", divisor = 4}')
    write(tmp_path / "raw/ton0x.tif", 100 * ONES)
    import_prior(tmp_path / "raw", tmp_path / "out", str(tmp_path / "ours.toml"))
    assert read(tmp_path / "out/clay_0-25cm_mean.tif") == pytest.approx(25)
    (tmp_path / "ours.toml").write_text(description)
    with pytest.raises(InputError, match="variables: Field required"):
        import_prior(tmp_path / "raw", tmp_path / "other", str(tmp_path / "ours.toml"))


def test_a_boundary_crops_and_masks(soilgrids, tmp_path, read):
    triangle = shapely.Polygon([(20.1, 41.7), (20.3, 41.7), (20.1, 41.9)])
    (tmp_path / "area.geojson").write_text(shapely.to_geojson(triangle))
    import_prior(soilgrids, tmp_path / "out", "soilgrids", Job(Region(boundary=str(tmp_path / "area.geojson"))))
    mapped = np.isfinite(read(tmp_path / "out/ph_0-5cm_mean.tif"))
    assert (mapped.shape, mapped[-1, 0], mapped[0, -1]) == ((20, 20), True, False)


def test_a_map_of_several_tiles_on_a_given_grid_has_no_seams(soilgrids, tmp_path, write, read):
    like = write(tmp_path / "like.tif", np.ones((3, 1200)), (0.0005, 0, 20, 0, -0.0005, 41.8))
    import_prior(soilgrids, tmp_path / "out", "soilgrids", Job(Region(like=str(like))))
    steps = np.diff(read(tmp_path / "out/ph_0-5cm_mean.tif")[1])
    assert len(steps) == 1199
    assert -1e-5 < steps.min() < steps.max() < 0.0051


def test_it_is_scored_only_on_profiles_that_did_not_train_it(soilgrids, tmp_path):
    sites = {"profile_id": list("abcdef"), "longitude": 20.005, "latitude": 41.7 + np.arange(6) / 50}
    table = pd.DataFrame(sites | {"top_cm": 0, "bottom_cm": 5, "ph": 5.5})
    made = import_prior(soilgrids, tmp_path / "out", "soilgrids", score_with=table)
    assert made.notes.scores["properties"]["ph"]["bias"] == pytest.approx(-0.5)
    with pytest.raises(InputError, match="come from wosis"):
        import_prior(soilgrids, tmp_path / "other", "soilgrids", Job(reading=ReadOptions(databases="wosis")), table)


@pytest.mark.parametrize(
    ("product", "job", "cause"),
    [
        (
            "soilgrids",
            Job(Region(bbox=(41.7, 20.1, 41.9, 20.3))),
            "lies off SoilGrids 2.0, which covers 20,41.6,20.6,42",
        ),
        ("soilgrids", Job(Region(resolution=250)), "unit of the CRS, the degree"),
        ("soilgrids", Job(Region(resolution=1e-7)), "the limit is"),
        ("soilgrids", Job(Region(crs="EPSG:0")), "no known CRS"),
        ("soilgrids", Job(properties=["som"]), "Cannot map som"),
        ("soilgrids", Job(properties=["ph", "clay"]), "Cannot map clay"),
        ("soilgrids", Job(properties=["ph", "sand"]), r"Cannot map sand: .* \(no files\)"),
        ("solus", Job(), "named like sandtotal_0_cm_p.tif"),
        ("soilgrid", Job(), "no known product"),
    ],
)
def test_bad_requests_name_their_cause(soilgrids, tmp_path, product, job, cause):
    with pytest.raises(InputError, match=cause):
        import_prior(soilgrids, tmp_path / "out", product, job)
    assert [path.name for path in tmp_path.iterdir()] == ["raw"]


@pytest.mark.parametrize(
    ("values", "cause"), [({"phh2o": 6.5}, "outside 2-12"), ({"sand": 40, "silt": 40, "clay": 20}, "sum to 10 %")]
)
def test_files_that_are_converted_already_are_refused_and_nothing_is_left(tmp_path, write, values, cause):
    for name, value in values.items():
        write(tmp_path / f"raw/{name}_0-5cm_mean.tif", value * ONES)
    with pytest.raises(InputError, match=cause):
        import_prior(tmp_path / "raw", tmp_path / "out", "soilgrids")
    assert [path.name for path in tmp_path.iterdir()] == ["raw"]


def test_an_existing_folder_is_never_overwritten(soilgrids):
    with pytest.raises(InputError, match="never overwrites"):
        import_prior(soilgrids, soilgrids, "soilgrids")


def test_from_a_bucket_to_a_bucket_and_a_failed_upload_leaves_nothing(soilgrids, bucket, tmp_path, monkeypatch):
    for path in soilgrids.iterdir():
        open_storage(bucket).write(f"raw/{path.name}", path.read_bytes())
    import_prior(f"{bucket}/raw", f"{bucket}/prior", "soilgrids")
    init_store(tmp_path / "store", f"{bucket}/prior")
    assert "ISRIC" in json.loads((tmp_path / "store/maps/catalog.json").read_text())["irc:prior"]["attribution"]

    def fail_midway(send, keys):
        send(keys[0])
        with pytest.raises(InputError, match="not whole"):
            open_prior(f"{bucket}/broken", PROPERTIES)
        raise StorageError("The connection broke.")

    monkeypatch.setattr(folder, "concurrently", fail_midway)
    with pytest.raises(StorageError, match="broke"):
        import_prior(soilgrids, f"{bucket}/broken", "soilgrids")
    assert open_storage(bucket).names() == ["prior", "raw"]


@pytest.mark.parametrize(
    ("clip", "product", "file", "extremes"),
    [
        ("soilgrids2_hispaniola", "soilgrids", "clay_0-5cm_mean", (28.3, 47.4)),
        ("soilgrids2_juan_fernandez", "soilgrids", "bd_5-15cm_mean", (0.89, 1.12)),
        ("slga_brisbane", "slga", "clay_0-5cm_p05", (0, 19.3219)),
    ],
)
def test_real_clips_are_refused_raw_and_read_once_imported(real_data, tmp_path, read, clip, product, file, extremes):
    with pytest.raises(InputError, match=f"prior import .* --product {product}"):
        open_prior(str(real_data / "products" / clip), PROPERTIES)
    import_prior(real_data / "products" / clip, tmp_path / "out", product)
    values = read(tmp_path / "out" / f"{file}.tif")
    assert (np.nanmin(values), np.nanmax(values)) == pytest.approx(extremes, abs=1e-4)
    assert file.partition("_")[0] in open_prior(str(tmp_path / "out"), PROPERTIES).properties


def test_the_finer_of_rival_files_is_taken(tmp_path, write, read):
    write(tmp_path / "raw/clay_0-5cm_mean.tif", ONES * 200)
    write(tmp_path / "raw/clay_0-5cm_mean_5000.tif", np.full((4, 6), 400), (0.1, 0, 20, 0, -0.1, 42))
    import_prior(tmp_path / "raw", tmp_path / "out", "soilgrids")
    assert read(tmp_path / "out/clay_0-5cm_mean.tif") == pytest.approx(ONES * 20)


def test_the_newer_of_rival_files_is_taken(tmp_path, write, read):
    write(tmp_path / "raw/old/CLY_000_005_EV_N_P_AU_NAT_C_20140801.tif", ONES * 20)
    write(tmp_path / "raw/new/CLY_000_005_EV_N_P_AU_TRN_N_20210902.tif", ONES * 30)
    import_prior(tmp_path / "raw", tmp_path / "out", "slga")
    assert read(tmp_path / "out/clay_0-5cm_mean.tif") == pytest.approx(ONES * 30)


@pytest.mark.parametrize("stored", [{"clay": 25.3}, {"soc": 1.7}, {"bdod": 1.3}, {"sand": 40, "clay": 25}])
def test_converted_clips_are_not_divided_again(tmp_path, write, stored):
    for name, value in stored.items():
        write(tmp_path / f"raw/{name}_0-5cm_mean.tif", ONES * value)
    with pytest.raises(InputError, match="converted already"):
        import_prior(tmp_path / "raw", tmp_path / "out", "soilgrids")


@pytest.mark.parametrize("stored", [{"clay": 25}, {"clay": 25, "sand": 930}, {"clay": 25.5, "sand": 930.5}])
def test_a_sandy_window_is_imported(tmp_path, write, read, stored):
    for name, value in stored.items():
        write(tmp_path / f"raw/{name}_0-5cm_mean.tif", ONES * value)
    import_prior(tmp_path / "raw", tmp_path / "out", "soilgrids")
    assert read(tmp_path / "out/clay_0-5cm_mean.tif") == pytest.approx(ONES * stored["clay"] / 10)


def test_clips_in_two_zones_are_both_imported(tmp_path, write, read):
    for zone, x, value in ((33, 740_000, 200), (34, 255_000, 300)):
        path = tmp_path / f"raw/{zone}/clay_0-5cm_mean.tif"
        write(path, np.full((5, 5), value), (250, 0, x, 0, -250, 4_600_000), f"EPSG:326{zone}", nodata=-1)
    import_prior(tmp_path / "raw", tmp_path / "out", "soilgrids")
    values = read(tmp_path / "out/clay_0-5cm_mean.tif")
    assert min(np.isclose(values, level).sum() for level in (20, 30)) >= 20


def test_a_small_layer_does_not_crop_the_others(tmp_path, write, read):
    write(tmp_path / "raw/sand_0-5cm_mean.tif", ONES[:3, :3] * 400)
    write(tmp_path / "raw/clay_0-5cm_mean.tif", ONES * 200)
    import_prior(tmp_path / "raw", tmp_path / "out", "soilgrids")
    assert read(tmp_path / "out/clay_0-5cm_mean.tif") == pytest.approx(ONES * 20)
