"""Small made-up tables of profiles, for the tests of the reader."""

import io

import numpy as np
import pandas as pd
import pyproj

HEADER = "profile_id,longitude,latitude,top_cm,bottom_cm,sand,silt,clay,ph,bd,soc"
ROWS = """\
Peña,-3.625,42.25,0,20,37.5,17.9,44.6,6.1,1.325,2.5
Peña,-3.625,42.25,20,55,31.7,13.7,54.6,6.3,,1.2
P2,-3.7525,42.0625,0,15,35,21,44,7,1.5,3.1
"""
CLEAN = f"{HEADER}\n{ROWS}"
TABLE = pd.read_csv(io.StringIO(CLEAN))


def assert_clean(reading, expected=TABLE):
    pd.testing.assert_frame_equal(reading.table.drop(columns="line"), expected, check_dtype=False, atol=1e-7, rtol=0)


def changed(renames=None, **columns):
    return TABLE.assign(**columns).rename(columns=renames or {}).to_csv(index=False)


X, Y = pyproj.Transformer.from_crs(4326, 32630, always_xy=True).transform(TABLE.longitude, TABLE.latitude)
ATTRIBUTES = TABLE.drop(columns=["longitude", "latitude"])


def table(headers, *rows):
    body = "".join(f"P{index},21.{index + 1},41.1,0,20,{row}\n" for index, row in enumerate(rows))
    return f"id,lon,lat,top,bottom,{headers}\n{body}"


PLACE = "profile_id,longitude,latitude,top_cm,bottom_cm"
LOOSE = "site,lon,lat,top,bottom"


def column(values, header, start=PLACE):
    return f"{start},{header}\n" + "".join(
        f"P{row},21.{row + 1},42.5,0,20,{value}\n" for row, value in enumerate(values)
    )


def reasons(reading):
    return list(zip(reading.dropped.line, reading.dropped.reason, strict=True))


def on_map(longitude, latitude):
    return (np.abs(longitude - 21.5) < 1) & (np.abs(latitude - 42.5) < 1)
