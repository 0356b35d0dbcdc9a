from tests.support.profile_tables import LOOSE, PLACE


def test_replicates_and_part_filled_rows_are_merged_but_methods_stay_apart(read):
    rows = ["A,21,42,0,20,6,,lab", "A,21,42,0,20,7,,lab", "A,21,42,0,20,,30,lab", "A,21,42,0,20,5,,field kit"]
    table = read("\n".join([f"{PLACE},ph,clay,method", *rows])).table
    assert table[["ph", "clay", "method"]].fillna(0).to_numpy().tolist() == [[6.5, 30, "lab"], [5, 0, "field kit"]]


def test_litter_is_dropped_and_the_soil_starts_below_it(read):
    table = read(f"{PLACE},som,organic_surface\nA,21,42,0,4,80,true\nA,21,42,4,24,5,false\n").table
    assert table[["top_cm", "bottom_cm", "som"]].to_numpy().tolist() == [[0, 20, 5]]


def test_averaged_replicates_are_reported_and_part_filled_rows_are_not(read):
    reading = read(f"{LOOSE},ph\nA,21,42,0,20,6\nA,21,42,0,20,6.1\nB,22,42,0,20,5\nB,22,42,0,20,8\n")
    assert reading.table.ph.tolist() == [6.05, 6.5]
    assert "averaged: 2. The furthest apart are ph 5 and 8 in 'B'" in " ".join(reading.notes)
    assert "averaged" not in " ".join(read(f"{LOOSE},ph,clay\nA,21,42,0,20,6,\nA,21,42,0,20,,30\n").notes)


def test_replicates_in_a_table_of_results_are_reported(read):
    samples = "sample,lon,lat,depth,clay\nS1,21,42,0-20,30\nS2,22,42,0-20,30\n"
    reading = read({"samples.csv": samples, "lab.csv": "sample,ph\nS1,7\nS2,5\nS2,6\n"})
    assert reading.table.ph.tolist() == [7, 5.5]
    assert "ph 5 and 6 in 'S2'" in " ".join(reading.notes)
