import pandas as pd

from tests.support.profile_tables import LOOSE, PLACE, TABLE, reasons


def test_without_ids_the_place_tells_the_profile(read):
    for table in (TABLE.drop(columns="profile_id"), TABLE.drop(columns="profile_id").assign(sample_id=[1, 2, 3])):
        assert pd.factorize(read(table.to_csv(index=False)).table.profile_id)[0].tolist() == [0, 0, 1]


def test_one_id_at_two_places_or_dates_is_two_profiles(read):
    rows = ["A,21,42,0,20,6,2001", "A,21,42,0,20,7,2020", "B,21.1,42,0,20,6,", "B,21.2,42,0,20,7,"]
    assert read("\n".join([f"{PLACE},ph,year", *rows])).table.profile_id.tolist() == ["A~1", "A~2", "B~1", "B~2"]


def test_a_mistyped_position_within_a_profile_is_dropped(read):
    reading = read(f"{PLACE},ph\nA,21,42,0,20,6\nA,21,42,20,40,6\nA,21,43,40,60,6\n")
    assert reasons(reading) == [(4, "its position differs from the rest of its profile")]


def test_two_pits_of_one_site_stay_apart_however_close(read):
    rows = ["A,21,42,0,20,6", "A,,,20,40,6.2", "A,21.0001,42,0,20,7.5", "A,21.0001,42,20,40,7.7"]
    reading = read("\n".join([f"{LOOSE},ph", *rows]))
    assert reading.table[["profile_id", "longitude", "ph"]].to_numpy().tolist() == [
        ["A~1", 21, 6],
        ["A~1", 21, 6.2],
        ["A~2", 21.0001, 7.5],
        ["A~2", 21.0001, 7.7],
    ]
    assert "several pits" in " ".join(reading.notes)


def test_a_drifting_gps_makes_no_second_pit(read):
    rows = ["A,21,42,0,20,6,", "A,21.0001,42,0,20,,30", "A,21.0002,42,20,40,7,35"]
    found = read("\n".join([f"{LOOSE},ph,clay", *rows])).table
    assert found[["profile_id", "longitude", "ph", "clay"]].to_numpy().tolist() == [
        ["A", 21.0001, 6, 30],
        ["A", 21.0001, 7, 35],
    ]
