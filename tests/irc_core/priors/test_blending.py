import json

import numpy as np
import pytest

from irc_core.errors import InputError
from irc_core.priors.routes.blending import blend_priors


@pytest.fixture
def halves(field, tmp_path, write):
    """Two maps of means, each right in its own half."""
    for name, wrong in {"west": field.ph >= 6, "east": field.ph < 6}.items():
        clay = field.clay + 15 * wrong
        for soil_property, values in {
            "ph": field.ph + wrong,
            "clay": clay,
            "silt": 30 + 0 * clay,
            "sand": 75 - clay,
        }.items():
            write(tmp_path / name / f"{soil_property}_0-30cm_mean.tif", values)
        (tmp_path / name / "prior.json").write_text(json.dumps({"attribution": f"By {name}.", "trained_on": [name]}))
    return [tmp_path / "west", tmp_path / "east"]


def test_each_map_wins_where_it_is_right(field, halves, tmp_path, read):
    made, out = blend_priors(field.profiles(120, 1), tmp_path / "out", halves), tmp_path / "out"
    assert (read(out / "winners/ph_0-30cm.tif") == np.where(field.ph < 6, 1, 2)).mean() > 0.93
    assert json.loads((out / "winners/ph_0-30cm.legend.json").read_text()) == {"1": "west", "2": "east"}
    assert np.abs(read(out / "ph_0-30cm_mean.tif") - field.ph).mean() < 0.1
    assert sum(read(out / f"{name}_0-30cm_mean.tif") for name in ("sand", "silt", "clay")) == pytest.approx(
        100, abs=0.05
    )
    scores = made.notes.scores["properties"]["ph"]
    assert scores["rmse"] < 0.6 * min(alone["rmse"] for alone in scores["maps"].values())
    assert 0.84 < scores["coverage"] < 0.96
    assert (made.notes.attribution, made.notes.trained_on) == ("By west. By east.", ("east", "west"))


def test_a_map_that_is_best_everywhere_is_kept_and_the_other_fills_its_gaps(field, tmp_path, write, read):
    gap = field.ph > 6.8
    write(tmp_path / "poor/ph_0-30cm_mean.tif", field.ph + 2)
    write(tmp_path / "good/ph_0-30cm_mean.tif", np.where(gap, np.nan, field.ph))
    made = blend_priors(field.profiles(60, 1), tmp_path / "out", [tmp_path / "poor", tmp_path / "good"])
    assert made.notes.scores["properties"]["ph"]["rule"] == "single"
    assert read(tmp_path / "out/ph_0-30cm_mean.tif") == pytest.approx(field.ph + 2 * gap, abs=0.002)


def test_the_least_sure_fraction_takes_what_a_map_lacks_of_100(field, tmp_path, write, read):
    for name, shift in {"good": 0, "poor": -10}.items():
        fractions = {"sand": 55 - field.clay + shift, "silt": 30 + 0 * field.clay, "clay": field.clay - shift}
        for fraction, values in fractions.items():
            write(tmp_path / name / f"{fraction}_0-30cm_mean.tif", values)
    blend_priors(field.profiles(60, 1), tmp_path / "out", [tmp_path / "good", tmp_path / "poor"], rule="single")
    assert read(tmp_path / "out/sand_0-30cm_mean.tif") == pytest.approx(70 - field.clay, abs=2)


def test_profiles_that_trained_a_map_have_no_say(field, halves, tmp_path):
    table = field.profiles(40, 1)
    table[["longitude", "latitude"]][:25].to_csv(halves[0] / "training-sites.csv")
    made = blend_priors(table.drop(columns=["sand", "silt", "clay"]), tmp_path / "out", halves, rule="constant")
    assert made.notes.scores["properties"]["ph"]["profiles"] == 15
    assert "texture: left out, with profiles in fewer than 10 mapped pixels" in made.remarks
    with pytest.raises(InputError, match="Every profile lies where"):
        blend_priors(table, tmp_path / "again", [tmp_path / "out", halves[1]])


def test_maps_that_cannot_be_blended_are_refused(field, halves, tmp_path, write):
    others = {
        "two different maps": halves[0],
        "nothing to blend": write(tmp_path / "ph_0-20cm_mean.tif", field.ph),
        "lies off": write(tmp_path / "far/ph_0-30cm_mean.tif", field.ph, (0.01, 0, 50, 0, -0.01, 10)),
        "outside 2-12": write(tmp_path / "tenfold/ph_0-30cm_mean.tif", 10 * field.ph),
    }
    for cause, other in others.items():
        with pytest.raises(InputError, match=cause):
            blend_priors(field.profiles(12, 1).drop(columns=["sand", "silt"]), tmp_path / "out", [halves[0], other])
    assert not (tmp_path / "out").exists()
