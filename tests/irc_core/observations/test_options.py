import pytest

from irc_core.errors import InputError
from irc_core.observations.options import ReadOptions


def test_options_merge_and_name_their_mistakes():
    merged = ReadOptions(units={"soc": "%"}).over(
        ReadOptions.from_toml('crs = 4326\nunits = {soc = "g/kg", depth = "m"}')
    )
    assert merged == ReadOptions(crs="EPSG:4326", units={"soc": "%", "depth": "m"})
    with pytest.raises(InputError, match="'colums' is not a reading option"):
        ReadOptions.from_toml("colums = {}")
