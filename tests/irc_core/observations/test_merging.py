import numpy as np
import pandas as pd
import pytest

from irc_core.observations.merging import merge_batches

PIT = pd.DataFrame(
    {
        "profile_id": "A",
        "longitude": -98.308889,
        "latitude": 47.464722,
        "top_cm": [0.0, 20, 50],
        "bottom_cm": [20.0, 50, 90],
        "clay": [21.3, 28.6, 30.1],
        "ph": [6.1, 6.8, 7.9],
        "soc": [2.41, 0.83, 0.27],
        "date": pd.Timestamp(1990, 5, 1),
    }
)


def content(tables):
    return merge_batches(tables)[0].drop(columns=["profile_id", "batch"])


def test_no_batches():
    table, removed = merge_batches({})
    assert (len(table), removed, "profile_id" in table) == (0, 0, True)


@pytest.mark.parametrize(
    "copy",
    [
        PIT,
        PIT.round({"clay": 0, "longitude": 3}),
        PIT.assign(som=PIT.soc * 1.724).drop(columns=["soc", "date"]),
        PIT.head(2),
    ],
)
def test_one_pit_from_two_databases_counts_once(copy):
    table, removed = merge_batches({"ncss": PIT, "wosis": copy.assign(profile_id="77")})
    assert (len(table), table.profile_id.nunique(), removed) == (3, 1, 1)


def test_a_duplicate_lends_what_the_original_lacks():
    table, _ = merge_batches({"a": PIT, "b": PIT.drop(columns=["clay", "soc"]).assign(bd=1.4)})
    assert table[["clay", "bd"]].to_numpy().tolist() == [[21.3, 1.4], [28.6, 1.4], [30.1, 1.4]]


@pytest.mark.parametrize(
    "other",
    [
        PIT.assign(date=pd.Timestamp(2020, 5, 1)),
        PIT.assign(ph=PIT.ph + 0.1),
        PIT.assign(latitude=47.47),
        PIT.assign(bottom_cm=[20.0, 50, 120]),
        PIT.head(1).assign(latitude=47.4652),
    ],
)
def test_a_revisit_or_a_neighbour_is_kept(other):
    table, removed = merge_batches({"a": PIT, "b": other})
    assert (table.profile_id.nunique(), removed) == (2, 0)


def test_the_result_ignores_order_ids_and_splitting():
    random = np.random.default_rng(0)
    pits = [PIT.assign(profile_id=f"P{n}", clay=PIT.clay + 2 * n, latitude=47.0 + n % 2) for n in range(30)]
    pits += [pit.round({"clay": 0}).assign(profile_id=f"copy{n}") for n, pit in enumerate(pits[:10])]
    expected = content({"all": pd.concat(pits)})
    assert len(expected) == 90
    for _ in range(3):
        parts = np.array_split(random.permutation(len(pits)), 4)
        batches = {
            str(random.random()): pd.concat([pits[n] for n in part]).sample(frac=1, random_state=1) for part in parts
        }
        pd.testing.assert_frame_equal(content(batches), expected, check_exact=True)


def test_close_pits_with_one_value_are_kept_and_their_copies_are_not():
    north, east = np.indices((20, 20)).reshape(2, -1) * 1.5 / 111_195
    ph = np.random.default_rng(0).normal(6.5, 0.3, 400).round(1)
    ids = np.arange(400).astype(str)
    pits = pd.DataFrame(
        {"profile_id": ids, "longitude": east, "latitude": north, "top_cm": 0.0, "bottom_cm": 20.0, "ph": ph}
    )
    assert merge_batches({"a": pits})[1] == 0
    assert merge_batches({"a": pits, "b": pits})[1] == 400
