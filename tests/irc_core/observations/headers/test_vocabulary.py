import pytest

from tests.support.profile_tables import PLACE, column, reasons, table


@pytest.mark.parametrize("headers", ["Zn,Mo", "yr,mo", "Zn,MO (ppm)", "Zn,MO mg/kg", "ZN,MO", "YR,MO"])
def test_molybdenum_and_months_are_not_organic_matter(read, headers):
    assert "som" not in read(table(f"pH,{headers}", "6.5,20,3")).table


@pytest.mark.parametrize("header", ["MO", "M.O. (%)"])
def test_mo_in_capitals_is_organic_matter(read, header):
    assert read(table(f"Zn,{header}", "20,3")).table.som.tolist() == [3]


def test_an_empty_column_gives_way(read):
    assert read(table("clay,Clay (%)", ",20", "NA,25")).table.clay.tolist() == [20, 25]


@pytest.mark.parametrize(
    "header",
    ["pH_KCl", "pH (CaCl2)", "pH 1M KCl", "db_13b", "Bulk density 1/3 bar", "Total carbon %", "Fine sand", "OC (t/ha)"],
)
def test_look_alikes_are_never_taken(read, header):
    assert list(read(column(["30,2.1"], f"clay,{header}")).table.columns[5:]) == ["clay", "line"]


def test_what_resembles_a_property_is_never_lost_in_silence(read):
    assert any("'OC (t/ha)' is not read" in line for line in read(column(["6,33"], "ph,OC (t/ha)")).summary())
    rows = ["A,21,42,0,20,pH,5,,KCl", "A,21,42,0,20,pH,6,,water", "A,21,42,0,20,OC,33,t/ha,"]
    reading = read("\n".join([f"{PLACE},property,value,unit,method", *rows]))
    assert reasons(reading) == [(2, "not pH in water"), (4, "not a known property, or in an unknown unit")]
    assert reading.table[["ph", "method"]].to_numpy().tolist() == [[6, "water"]]
