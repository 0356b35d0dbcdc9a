import pytest

from irc_core.errors import InputError
from irc_core.observations.points import read_points
from tests.support.profile_tables import CLEAN, X, Y, assert_clean, changed


def test_projected_coordinates(read):
    assert_clean(read(changed({"longitude": "Easting", "latitude": "Northing"}, longitude=X, latitude=Y), crs=32630))


def test_a_default_crs_leaves_degrees_alone(read):
    assert_clean(read(CLEAN, crs=32630))


@pytest.mark.parametrize(
    "headers",
    [
        'Longitude,,,Latitude,,,top,bottom,clay\n°,\',"""",°,\',"""",cm,cm,%',
        'Lon °,Lon \',"Lon """,Lat °,Lat \',"Lat """,top,bottom,clay',
        "Lon,min,sec,Lat,min,sec,top,bottom,clay",
        "lon_deg,lon_mins,lon_secs,lat_deg,lat_mins,lat_secs,top,bottom,clay",
    ],
)
def test_angles_in_several_cells(read, headers):
    found = read(f"{headers}\n21,30,36,41,15,18,0,20,20\n").table
    assert [*found.longitude, *found.latitude] == pytest.approx([21.51, 41.255])


@pytest.mark.parametrize("headers", ["lon,,,lat,,", "lon,a,b,lat,c,d", "lon,lon_min,b,lat,lat_min,d"])
def test_nameless_parts_of_angles_are_refused(read, headers):
    with pytest.raises(InputError, match="minutes or seconds"):
        read(f"{headers},top,bottom,clay\n21,30,36,41,15,18,0,20,20\n")


@pytest.mark.parametrize(("latitude", "sign"), [("41d15m18s", 1), ("41d15m18sS", -1), ("41d15m18S", -1)])
def test_s_after_m_is_seconds(read, latitude, sign):
    found = read(f"lon,lat,top,bottom,clay\n21d30m36s,{latitude},0,20,20\n").table
    assert [*found.longitude, *found.latitude] == pytest.approx([21.51, 41.255 * sign])


@pytest.mark.parametrize("zone", ["34", "33H"])
def test_a_zone_must_agree_with_the_crs(read, zone):
    text = "zone,easting,northing,top,bottom,clay\n33T,700000,4600000,0,20,20\n"
    assert len(read(text, crs="32633").table) == 1
    text += f"{zone},300000,4600000,0,20,20\n"
    with pytest.raises(InputError, match="--crs is"):
        read(text, crs="32633")
    assert len(read(text, crs="32633", ignore="zone").table) == 2


@pytest.mark.parametrize("header", ["{}_hemisphere", "GPS{}itudeRef"])
def test_hemispheres_in_columns_of_their_own(read, header):
    headers = f"lon,{header.format('long')},lat,{header.format('lat')},top,bottom,clay"
    found = read(f"{headers}\n51.1,W,21.1,S,0,20,20\n").table
    assert [*found.longitude, *found.latitude] == [-51.1, -21.1]


def test_two_different_positions_are_refused(read):
    with pytest.raises(InputError, match="Two columns are headed 'lon'"):
        read("id,lon,lat,lon,lat,top,bottom,clay\nA,21.1,41.1,22.1,42.1,0,20,20\n")


def test_real_degrees_minutes_and_datums(real_data):
    points = read_points([real_data / "formats" / "ncss_ca630_site_dms.csv"])
    assert points.loc[0, ["longitude", "latitude"]].tolist() == pytest.approx([-(120 + 7 / 60), 38.35])
    old = points[points.horizontal_datum_name == "NAD27"].dropna(subset="longitude")
    written = old.longitude_degrees + old.longitude_minutes / 60 + old.longitude_seconds.fillna(0) / 3600
    assert (-old.longitude - written).between(0.0009, 0.0012).all()  # about 90 m in California


@pytest.mark.parametrize(
    "text",
    [
        "x,y,depth,ph\n0.5,2,0-20,6\n4,7.25,0-20,6\n",
        "x,y,depth,ph\n12.345,8.112,0-20,6\n14.201,9.876,0-20,6\n",
        "x,y,depth,ph\n3.14159,8.11203,0-20,6\n64.20178,39.87611,0-20,6\n",
        "wkt,depth,ph\nPOINT (10 20),0-20,6\nPOINT (30 5),0-20,6\n",
    ],
    ids=["a tape", "a total station", "computed", "a geometry"],
)
def test_a_local_grid_does_not_pass_for_degrees(read, text):
    with pytest.raises(InputError, match=r"local grid.*--crs EPSG:4326"):
        read(text)
    assert len(read(text, crs=4326).table) == 2


@pytest.mark.parametrize(("headers", "x"), [("x,y", 21.12345), ("x_deg,y_deg", 21.5), ("x_lon,y_lat", 21.5)])
def test_x_and_y_that_are_evidently_degrees(read, headers, x):
    assert read(f"{headers},depth,ph\n{x},{x + 20},0-20,6\n").table.longitude.tolist() == [x]
