import numpy as np

from irc_core.evaluation.applicability import Applicability


def fitted(covariates, categorical=(), fold=None):
    count = covariates.shape[1]
    fold = np.arange(len(covariates)) % 5 if fold is None else fold
    return Applicability.fit(covariates, np.isin(np.arange(count), categorical), np.zeros(count), fold)


def sample(count, seed, columns=4):
    return np.random.default_rng(seed).normal(size=(count, columns)).astype(np.float32)


def test_ground_like_the_profiles_is_inside_and_ground_beyond_them_outside():
    area, pixels = fitted(sample(300, 0)), sample(2000, 1)
    assert area.contains(pixels).mean() > 0.9
    assert area.contains(pixels + np.float32([8, 0, 0, 0])).mean() < 0.01


def test_a_gap_between_two_sampled_ranges_is_outside():
    profiles = sample(300, 0, 1) + np.float32(20) * (np.arange(300) % 2)[:, None].astype(np.float32)
    assert fitted(profiles).contains(np.float32([[0], [10], [20]])).tolist() == [True, False, True]


def test_an_unseen_class_is_outside_however_near_its_code():
    profiles, pixels = sample(400, 0, 2), sample(500, 1, 2)
    profiles[:, 1] = np.where(np.arange(400) % 2, 1, 900)
    area = fitted(profiles, categorical=[1])
    for code, inside in {1: True, 900: True, 2: False}.items():
        pixels[:, 1] = code
        assert (area.contains(pixels).mean() > 0.5) == inside


def test_the_verdict_does_not_depend_on_the_other_pixels():
    area, pixels = fitted(sample(500, 0)), 1.5 * sample(3000, 1)
    pixels[::7, 2] = np.nan
    whole, order = area.contains(pixels), np.random.default_rng(2).permutation(3000)
    assert 0.2 < whole.mean() < 0.9
    assert np.array_equal(whole[order], np.concatenate([area.contains(part) for part in np.split(pixels[order], 30)]))


def test_covariates_that_are_constant_or_absent_at_the_profiles():
    profiles = np.column_stack([np.full(30, 0.1), np.full(30, np.nan)]).astype(np.float32)
    assert fitted(profiles).contains(np.float32([[0.1, np.nan], [5, np.nan]])).tolist() == [True, False]
