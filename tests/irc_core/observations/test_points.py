import numpy as np
import pytest

from irc_core.observations.options import ReadOptions
from irc_core.observations.points import read_points


def test_points_keep_every_row_and_their_own_columns(tmp_path):
    (tmp_path / "points.csv").write_text("name;Lat;Lon;height\n007;42,25;-3,625;1,5\n008;;;2\n009;95;4;3\n")
    points = read_points([tmp_path / "points.csv"], ReadOptions())
    assert points.name.tolist() == ["007", "008", "009"]
    assert points.height.tolist() == [1.5, 2, 3]
    np.testing.assert_array_equal(points.longitude, [-3.625, np.nan, np.nan])


@pytest.mark.parametrize("ids", [["9998", "9999"], ["1.1", "1.10"], ["12", "x"], ["12", "NA"], ["1,234", "5"]])
def test_points_keep_their_ids(tmp_path, ids):
    (tmp_path / "p.csv").write_text("tag;lon;lat\n" + "".join(f"{name};21.1;41.1\n" for name in ids))
    assert read_points([tmp_path / "p.csv"]).tag.astype(str).tolist() == ids
