import numpy as np

from irc_core.correction.folds import distance_to_other_folds, location_folds, matched_folds

MAP = np.random.default_rng(0).uniform(0, 100, (1000, 2))


def test_rows_at_one_location_share_a_fold():
    fold = location_folds(np.repeat(MAP[:50], 3, axis=0)).fold
    assert (fold.reshape(50, 3) == fold[::3, None]).all()
    assert np.bincount(fold).tolist() == [30] * 5


def test_even_profiles_get_random_folds():
    assert not matched_folds(np.random.default_rng(1).uniform(0, 100, (400, 2)), MAP).clustered


def test_campaigns_are_held_out_whole():
    position = np.repeat(MAP[:20], 30, axis=0) + np.random.default_rng(1).normal(0, 0.3, (600, 2))
    folds = matched_folds(position, MAP)
    assert folds.clustered
    assert "clusters" in folds.design
    assert np.median(distance_to_other_folds(position, folds.fold)) > 5


def test_few_locations_make_few_folds():
    assert sorted(matched_folds(MAP[:3], MAP).fold) == [0, 1, 2]
    assert len(matched_folds(MAP[:0], MAP).fold) == 0
