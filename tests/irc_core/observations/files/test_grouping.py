from irc_core.observations.files.grouping import group_files


def test_files_are_grouped_by_name():
    groups = [
        ("a.shp", "a.dbf", "a.shx", "a.toml"),
        ("farm_sites.csv", "farm_horizons.csv", "farm.toml"),
        ("other_horizons.csv",),
        ("wosis_202312_clay.tsv", "wosis_202312_orgc.tsv"),
    ]
    clutter = ["~$book.xlsx", ".~lock.a.csv#", "b.csv.crdownload", ".DS_Store", "early.dbf", "early.toml"]
    assert group_files([*clutter, *(name for group in reversed(groups) for name in group)]) == groups
