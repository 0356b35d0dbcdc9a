"""The first pass's predictions for profiles that it did not see, on which every later decision rests."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from irc_core.arrays import Floats, Ints
from irc_core.correction.calibrated_model import Distances
from irc_core.correction.features import Features, Target
from irc_core.correction.first_pass import FirstPass, Opinions
from irc_core.correction.first_pass_fit import Profiles, fit_first_pass
from irc_core.correction.folds import Folds, distance_to_other_folds, location_folds, matched_folds
from irc_core.correction.judging import Judged
from irc_core.correction.locations import reliability
from irc_core.parallel import on_all_cores

_CLEARLY_FARTHER = 2.5


@dataclass(frozen=True)
class Trials:
    """A *site* here is one location, held out under one design of folds. The first design is matched to the map."""

    folds: Folds  # of the profiles
    location: Ints  # (profiles,), which is also each profile's site under the first design
    fold: Ints  # (sites,): the location's fold under the first design
    features: Features
    opinions: Opinions
    forest_quantiles: Floats
    distances: Distances
    first_pass: FirstPass  # on all profiles, for the map
    blind: tuple[FirstPass, ...]  # to each fold of the first design

    def judged(self, profiles: Profiles, target: Target) -> Judged:
        """The property's scored values, once for each design."""
        sizes = np.bincount(self.location)
        designs = len(self.fold) // len(sizes)
        design, layer, row = np.nonzero(np.repeat(profiles.scored[None, target.columns], designs, axis=0))
        location, noise = self.location[row], profiles.noise[target.columns][layer, row]
        weight = reliability(noise) / np.sqrt(sizes[location])
        return Judged(
            layer, design * len(sizes) + location, profiles.value[target.columns][layer, row], noise, weight, location
        )


def run_trials(profiles: Profiles, map_positions: Floats, seed: int) -> Trials:
    places, row, location = np.unique(profiles.features.position, axis=0, return_index=True, return_inverse=True)
    location, designs = location.reshape(-1), _designs(places, map_positions, seed)
    held = [design.fold == number for design in designs for number in range(design.fold.max() + 1)]

    def fit(index: int) -> FirstPass:
        rows = location >= 0 if index < 0 else ~held[index][location]
        return fit_first_pass(profiles, rows, np.random.default_rng([seed, index + 1]))

    def predict(index: int) -> tuple[Floats, Floats, Floats]:
        features = profiles.features[row[held[index]]]
        opinions = blind[index].opinions(features)
        return opinions.members, opinions.distance, blind[index].quantiles(features)

    first_pass, *blind = on_all_cores(fit, range(-1, len(held)))
    fold_count = len(held) // len(designs)
    order = np.argsort(
        np.concatenate([np.flatnonzero(rows) + index // fold_count * len(row) for index, rows in enumerate(held)])
    )
    members, distance, quantiles = (
        np.concatenate(parts, axis=-1).take(order, axis=-1)
        for parts in zip(*on_all_cores(predict, range(len(held))), strict=True)
    )
    near, far, farthest = np.quantile(distance, [0.1, 0.9, 0.98]).tolist()
    radius = float(np.sqrt(places.var(axis=0).sum()))
    return Trials(
        Folds(designs[0].fold[location], designs[0].design, designs[0].clustered),
        location,
        np.tile(designs[0].fold, len(designs)),
        profiles.features[np.tile(row, len(designs))],
        Opinions(members, distance),
        quantiles,
        Distances(max(near, 1e-6), max(far, 3 * near, 1e-5), max(farthest, radius, 1e-6)),
        first_pass,
        tuple(blind[:fold_count]),
    )


def _designs(places: Floats, map_positions: Floats, seed: int) -> list[Folds]:
    """Folds matched to the map, then folds for any part of it that is much nearer to profiles, or much farther."""
    matched = matched_folds(places, map_positions, seed=seed)
    gaps = KDTree(places).query(map_positions)[0]
    remotest = map_positions[np.argsort(gaps, kind="stable")[len(gaps) * 4 // 5 :]]
    near, far = location_folds(places, seed=seed), matched_folds(places, remotest, seed=seed)
    at_near, at_matched, at_far = (
        np.median(distance_to_other_folds(places, each.fold)) for each in (near, matched, far)
    )
    return (
        [matched]
        + [near] * int(at_matched > _CLEARLY_FARTHER * at_near)
        + [far] * int(at_far > _CLEARLY_FARTHER * at_matched)
    )
