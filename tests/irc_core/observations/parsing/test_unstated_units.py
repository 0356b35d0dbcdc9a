import pytest

from irc_core.errors import InputError
from tests.support.profile_tables import LOOSE, column, table


def test_coarse_fragments_that_could_be_fractions_are_refused(read):
    with pytest.raises(InputError, match="--unit cfvo=fraction"):
        read(table("cfvo", "0.1", "0.25", "0.05"))


@pytest.mark.parametrize(("nitrogen", "is_read"), [(1.4, True), (0.14, False)])
def test_canonical_nitrogen_in_per_cent_is_not_taken_for_g_per_kg(read, nitrogen, is_read):
    found = read(f"profile_id,longitude,latitude,top_cm,bottom_cm,soc,nitrogen\nA,21.1,41.1,0,20,1.5,{nitrogen}\n")
    assert ("nitrogen" in found.table) == is_read


@pytest.mark.parametrize(
    ("headers", "rows", "unit", "clay"),
    [
        ("clay", ["0.2"], "fraction", [20]),
        ("sand,clay", ["0.5,0.2", "0.4,0.35"], "fraction", [20, 35]),
        ("sand,clay", ["450,80", "600,50"], "g/kg", [8, 5]),
    ],
)
def test_part_of_a_texture_in_a_tiny_table_needs_its_unit(read, headers, rows, unit, clay):
    with pytest.raises(InputError, match=f"--unit texture={unit}"):
        read(table(headers, *rows))
    assert read(table(headers, *rows), units={"texture": unit}).table.clay.tolist() == clay


@pytest.mark.parametrize(
    ("headers", "row", "clay"),
    [("sand,silt,clay", "0.5,0.25,0.2", 20), ("sand,silt,clay", "500,370,80", 8), ("sand,clay", "97,0.8", 0.8)],
)
def test_the_other_fractions_tell_the_unit_of_texture(read, headers, row, clay):
    assert read(table(headers, row, row)).table.clay.tolist() == [clay, clay]


@pytest.mark.parametrize(
    ("text", "other"),
    [
        (table("OM", 4, 6, 7), "g/kg"),
        (table("OM", 0.02, 0.035), "fraction"),
        (f"{LOOSE},OM\nA,21,42,60,90,2\n", "g/kg"),
        (f"{LOOSE},OM\nA,21,42,0,20,6\nA,21,42,20,50,2.5\nA,21,42,50,90,1\n", "g/kg"),
    ],
    ids=["grassland or savanna", "fractions", "subsoil alone", "a low median over all depths"],
)
def test_organic_matter_that_fits_two_units_is_refused(read, text, other):
    with pytest.raises(InputError, match=f"--unit som={other}"):
        read(text)


@pytest.mark.parametrize(("row", "som"), [("6.9,4", 6.9), ("2.6,0.15", 0.26)])
def test_carbon_tells_the_unit_of_organic_matter(read, row, som):
    assert read(table("OM,OC (%)", row)).table.som.tolist() == [som]


@pytest.mark.parametrize(("text", "som"), [(table("OM", 2.5), 2.5), (column([25], "som"), 25)])
def test_organic_matter_taken_as_per_cent_says_so(read, text, som):
    reading = read(text)
    assert reading.table.som.tolist() == [som]
    assert "--unit som=g/kg" in " ".join(reading.notes)
