"""A file as people save or type it gives the same table as the clean one."""

import gzip
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from irc_core.observations.reader import read_profiles
from tests.support.profile_tables import CLEAN, HEADER, ROWS, TABLE, assert_clean, changed

EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def ranges(form):
    ends = zip(TABLE.top_cm, TABLE.bottom_cm, strict=True)
    return (
        TABLE.assign(Depth=[form.format(*pair) for pair in ends])
        .drop(columns=["top_cm", "bottom_cm"])
        .to_csv(index=False)
    )


LONG = TABLE.melt(list(TABLE.columns[:5]), var_name="Parameter").dropna()
VARIATIONS = {
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces": TABLE.to_string(index=False) + "\n",
    "decimal commas": EUROPEAN,
    "quoted decimal commas": TABLE.to_csv(index=False, decimal=","),
    "separator line": f"sep=;\n{EUROPEAN}",
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "separate accents": CLEAN.replace("ñ", "n\u0303"),
    "case and spaces": f"{HEADER.upper().replace('_', ' ').replace(',', ' , ')}\n{ROWS}",
    "title": f"Soil survey, 2024\nLab: A; clay, sand\n\n{CLEAN}",
    "empty rows": CLEAN.replace("\n", "\n,,,\n\n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "total row": f"{CLEAN}Mean,-3.7,42.2,7,30,35,17,48,6.5,1.4,2.3\n",
    "repeated header": CLEAN + CLEAN,
    "units row": changed(soc=TABLE.soc * 10).replace("\n", "\n,deg,deg,cm,cm,%,%,%,-,g/cm3,g/kg\n", 1),
    "two header rows": f"Pit,Lon,Lat,Depth (cm),,Texture (%),,,pH,BD,OC\n,,,from,to,sand,silt,clay,H2O,,%\n{ROWS}",
    "synonyms": f"Site,Long,Lat,Upper depth,Lower depth,Arena,Limo,% Clay,pH (H₂O),Bulk density,Org. C [%]\n{ROWS}",
    "units in headers": changed({"soc": "OC (g kg-1)", "bd": "BD kg/m³"}, soc=TABLE.soc * 10, bd=TABLE.bd * 1000),
    "units in cells": changed(soc=["25 g/kg", "1.2%", "31 g/kg"], top_cm=["0 cm", "0.2 m", "0 cm"]),
    "texture in g/kg": changed(**{name: TABLE[name] * 10 for name in ("sand", "silt", "clay")}),
    "minus signs": CLEAN.replace("-", "−"),
    "depth ranges": ranges("{}-{} cm"),
    "depth ranges in words": ranges("{} to {}"),
    "degrees, minutes, seconds": changed(
        longitude=["3°37'30\"W", "W 3 37.5", "-3:45:09"], latitude=["42°15′N", "42.25 N", "42º 3' 45''"]
    ),
    "id and place written once": CLEAN.replace("Peña,-3.625,42.25,20", ",,,20"),
    "a row for each value": LONG.to_csv(index=False),
    "a row for each value, with units": LONG.assign(
        Unit=LONG.Parameter.map({"soc": "g/kg", "clay": "%"}),
        value=LONG.value * np.where(LONG.Parameter == "soc", 10, 1),
    ).to_csv(index=False),
    "gzip": gzip.compress(CLEAN.encode()),
    **{
        f"missing as {code}": CLEAN.replace(",,", f",{code},")
        for code in ("NA", "n/a", "-9999", "< LOD", "<0.1", "-", "#N/A")
    },
    **{
        f"depths in {unit}": changed(
            {"top_cm": f"Top ({unit})", "bottom_cm": f"Bottom ({unit})"},
            top_cm=TABLE.top_cm / cm,
            bottom_cm=TABLE.bottom_cm / cm,
        )
        for unit, cm in {"mm": 0.1, "m": 100, "in": 2.54}.items()
    },
}


@pytest.mark.parametrize("kind", VARIATIONS)
def test_text_variations(read, kind):
    assert_clean(read(VARIATIONS[kind]))


@settings(derandomize=True, max_examples=25, deadline=None, database=None)
@given(
    values=st.lists(st.integers(1, 9999), min_size=3, max_size=3),
    order=st.permutations(list(TABLE.columns)),
    notation=st.sampled_from([(",", "."), (",", ","), (";", ","), (";", "."), ("\t", ",")]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    name=st.from_regex(re.compile(r'[A-Zéüñ][a-z,;" ]{0,6}[1-9]'), fullmatch=True),
)
def test_any_way_of_saving_gives_the_same_table(tmp_path_factory, values, order, notation, encoding, name):
    expected = TABLE.assign(soc=np.array(values) / 1000, profile_id=[name, name, "other"])
    path = tmp_path_factory.mktemp("saved") / "table.csv"
    expected[order].to_csv(path, index=False, sep=notation[0], decimal=notation[1], encoding=encoding)
    assert_clean(read_profiles([path]), expected)
