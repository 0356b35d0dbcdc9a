"""Cross-validation folds that keep a location together and resemble the map's distances to the profiles."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy.spatial import KDTree

from irc_core.arrays import Bools, Floats, Ints

FOLD_COUNT = 5
_MOST_CLUSTERS = 1024
_CLEARLY_CLOSER = 0.75  # clusters cost training data, so they must match the map this much better than random folds
_QUANTILES = np.linspace(0.01, 0.99, 50)


@dataclass(frozen=True)
class Folds:
    fold: Ints  # (n,), from 0; fewer than asked for only if there are fewer locations
    design: str  # a phrase for the report
    clustered: bool


def location_folds(position: Floats, count: int = FOLD_COUNT, seed: int = 0) -> Folds:
    """Random folds in which rows at the same position stay together."""
    location = np.unique(position, axis=0, return_inverse=True)[1].reshape(-1)
    fold = _deal(location, count, np.random.default_rng(seed))
    return Folds(fold, f"{fold.max(initial=0) + 1} random folds, grouped by location", clustered=False)


def matched_folds(position: Floats, map_positions: Floats, count: int = FOLD_COUNT, seed: int = 0) -> Folds:
    """K-fold nearest-neighbour distance matching.

    Of random folds and folds of ever larger clusters, take those in which held-out rows are about as far from the
    training rows as the map's pixels are from all rows, by the Wasserstein distance.
    """
    best = location_folds(position, count, seed)
    places, first_row, location = np.unique(position, axis=0, return_index=True, return_inverse=True)
    if len(places) <= count or len(map_positions) == 0:
        return best
    wanted = np.quantile(KDTree(places).query(map_positions)[0], _QUANTILES)

    def mismatch(fold: Ints) -> float:
        found = distance_to_other_folds(places, fold[first_row])[location.reshape(-1)]
        return float(np.abs(np.quantile(found, _QUANTILES) - wanted).mean())

    least = _CLEARLY_CLOSER * mismatch(best.fold)
    for cluster in _clusterings(places, count):
        fold = _deal(cluster[location.reshape(-1)], count, np.random.default_rng(seed))
        if np.bincount(fold).max() <= max(0.5, 1.5 / count) * len(fold) and (found := mismatch(fold)) < least:
            design = f"{count} folds of {cluster.max() + 1} spatial clusters, matched to the map's distances"
            least, best = found, Folds(fold, design, clustered=True)
    return best


def distance_to_other_folds(position: Floats, fold: Ints) -> Floats:
    """From each row to the nearest row of another fold; infinite if there is none."""
    distance = np.full(len(position), np.inf)
    for held in (fold == number for number in np.unique(fold)):
        if not held.all():
            distance[held] = KDTree(position[~held], balanced_tree=False).query(position[held])[0]
    return distance


def farthest_first(places: Floats) -> Iterator[tuple[int, Bools]]:
    """Each time the place farthest from all before it, and the places to which it is nearer than those are."""
    east, north = places.T.copy()
    gap = np.full(len(places), np.inf)
    for _ in places:
        centre = int(gap.argmax())
        distance = (east - east[centre]) ** 2 + (north - north[centre]) ** 2
        yield centre, distance < gap
        np.minimum(gap, distance, out=gap)


def _clusterings(places: Floats, fewest: int) -> list[Ints]:
    """Each place's nearest centre, for ever more centres. Taking the farthest place as the next centre parts sampling
    campaigns before it cuts through any."""
    cluster, wanted = np.zeros(len(places), np.int64), fewest
    found: list[Ints] = []
    most = min(len(places) // 2 + fewest // 2, _MOST_CLUSTERS)
    for number, (_, nearest) in enumerate(islice(farthest_first(places), most)):
        cluster[nearest] = number
        if number + 1 == wanted:
            found.append(cluster.copy())
            wanted = round(wanted * 1.6)
    return found


def _deal(group: Ints, count: int, random: np.random.Generator) -> Ints:
    """Give whole groups to folds: the largest first, each to the emptiest fold."""
    sizes = np.bincount(group)
    order = np.lexsort((random.random(len(sizes)), -sizes))
    fold, filled = np.zeros(len(sizes), np.int64), [0] * count
    for index, size in zip(order.tolist(), sizes[order].tolist(), strict=True):
        fold[index] = emptiest = filled.index(min(filled))
        filled[emptiest] += size
    return fold[group]
