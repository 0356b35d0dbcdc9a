import pandas as pd
import pytest

from irc_core.errors import InputError
from irc_core.observations.reader import read_profiles
from tests.support.profile_tables import ATTRIBUTES, TABLE, assert_clean


def test_sites_and_horizons_in_two_files_or_sheets(read, tmp_path):
    sites = TABLE[["profile_id", "longitude", "latitude"]].drop_duplicates()
    assert_clean(read({"a.csv": ATTRIBUTES.to_csv(index=False), "b.csv": sites.to_csv(index=False, sep=";")}))
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"About": ["A survey"]}).to_excel(book, sheet_name="Notes", index=False)
        sites.to_excel(book, sheet_name="Sites", index=False)
        ATTRIBUTES.to_excel(book, sheet_name="Horizons", index=False, startrow=3, startcol=1)
    reading = read_profiles([tmp_path / "book.xlsx"])
    assert_clean(reading)
    assert reading.table.line.tolist() == [5, 6, 7]


SITES = "id,lon,lat\n1,21.1,41.1\n2,21.2,41.2\n3,21.3,41.3\n"


@pytest.mark.parametrize("link", ["loc_id", "loc"])
def test_row_numbers_are_not_joined_to_sites(read, link):
    files = {"s.csv": SITES, "h.csv": f"id,{link},top,bottom,clay\n1,1,0,20,20\n2,1,20,40,30\n3,2,0,20,40\n"}
    with pytest.raises(InputError, match="--column profile_id="):
        read(files)
    assert read(files, columns={"profile_id": link}).table.longitude.tolist() == [21.1, 21.1, 21.2]


def test_ids_join_whatever_their_case(read):
    files = {"s.csv": "pit,lon,lat\nP1,21.1,41\nP2,21.2,41\n", "h.csv": "pit,top,bottom,clay\np1,0,20,9\nP2,0,20,8\n"}
    assert read(files).table.longitude.tolist() == [21.1, 21.2]
