"""The public databases need no options. The small tables here are made up, in their layouts."""

import pytest

from irc_core.errors import InputError
from irc_core.observations.options import ReadOptions
from irc_core.observations.reader import read_profiles

WOSIS = (
    "profile_id\tupper_depth\tlower_depth\tvalue\tvalue_avg\tlongitude\tlatitude\torganic_surface\n"
    "7\t0\t20\t{{1:{0}}}\t{0}\t5.5\t52.5\tf\n"
)
LAYOUTS = {
    "wosis 2023": {
        f"wosis_202312_{code}.tsv": WOSIS.format(value) for code, value in {"orgc": 15, "phaq": 6.5, "phkc": 5}.items()
    },
    "wosis 2019": {
        "profiles.tsv": "profile_id\tlatitude\tlongitude\n7\t52.5\t5.5\n",
        "layers.tsv": "profile_id\tprofile_layer_id\tupper_depth\tlower_depth\t"
        "orgc_value\torgc_value_avg\tphaq_value_avg\n"
        "7\t1\t0\t20\t{1:15}\t15\t6.5\n",
    },
    "ncss": "pedon_key,hzn_top,hzn_bot,ph_h2o,estimated_organic_carbon,"
    "latitude_decimal_degrees,longitude_decimal_degrees\n"
    "7,0,20,6.5,,52.5,5.5\n7,0,20,,1.5,52.5,5.5\n",
    "lucas 2018": "Depth,POINTID,pH_CaCl2,pH_H2O,OC,N,TH_LAT,TH_LONG,SURVEY_DATE\n"
    "0-20 cm,7,5,6.5,15,< LOD,52.5,5.5,06-07-18\n",
    "lucas 2009": "POINT_ID,GPS_LAT,GPS_LONG,clay,silt,sand,OC,pH_in_H2O\n7,52.5,5.5,20,40,40,15,6.5\n",
    "iscn": "profile_name;lat (dec. deg);long (dec. deg);datum (datum);"
    "layer_top (cm);layer_bot (cm);oc (percent);ph_h2o\n"
    "7;52.5;5.5;WGS84;0;20;1.5;6.5\n",
    "febr": {
        "observacao.txt": "dataset_id;observacao_id;coord_x;coord_y\na;7;5,5;52,5\nb;7;9,5;50,5\n",
        "camada.txt": "dataset_id;observacao_id;profund_sup;profund_inf;carbono;ph\na;7;0;20;15;6,5\n",
    },
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_known_layouts(read, name):
    reading = read(LAYOUTS[name])
    columns = ["profile_id", "longitude", "latitude", "top_cm", "bottom_cm", "soc", "ph"]
    assert reading.table[columns].to_numpy().tolist() == [["7", 5.5, 52.5, 0, 20, 1.5, 6.5]]
    assert {reading.layout} == reading.databases == {name.split()[0]}


@pytest.mark.parametrize(
    ("pattern", "options", "profiles", "first"),
    [
        ("febr_*", {}, 143, {"longitude": -50.227824, "soc": 28.05, "ph": 4}),
        ("kssl_*", {}, 6, {"clay": 37.7537524, "bd": 1.67300396, "soc": 2.08, "nitrogen": 2.33121111}),
        ("macedonia_*", {"crs": 6204}, 4245, {"sand": 37.2, "ph": 6.8, "som": 3, "bd": 1.42}),
        ("ncss_*_sample.csv", {}, 2, {"ph": 5.8, "soc": 2.76}),
        ("wosis2019_layers*", {}, 81, {"top_cm": 0, "soc": 0.3, "clay": 18}),
        ("argentina_*", {"depth": "0-20"}, 565, {"ph": 7.06, "som": 2.344285487, "cec": 21.8}),
    ],
)
def test_real_files(real_data, pattern, options, profiles, first):
    reading = read_profiles(sorted((real_data / "formats").glob(pattern)), ReadOptions(**options))
    assert reading.table.profile_id.nunique() == profiles
    assert reading.table.iloc[0][list(first)].to_dict() == pytest.approx(first)
    assert reading.hold is None


@pytest.mark.parametrize(
    ("pattern", "lack"),
    [
        ("febr_camada*", "longitude"),
        ("argentina_*", "depths"),
        ("ncss_ca630*", "soil property"),
        ("wosis*profiles*", "depths"),
    ],
)
def test_real_files_that_lack_something(real_data, pattern, lack):
    with pytest.raises(InputError, match=f"lacks .*{lack}"):
        read_profiles(list((real_data / "formats").glob(pattern)))
