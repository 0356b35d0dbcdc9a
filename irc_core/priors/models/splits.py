"""Ways to hold profiles out, as the mapping papers do it. Profiles at one position always stay together."""

import numpy as np
from scipy.spatial import KDTree

from irc_core.arrays import Bools, Floats, Ints
from irc_core.correction.folds import Folds, distance_to_other_folds

_MUCH_FARTHER = 4
_STANDARD_ERRORS = 2


def stratified_folds(position: Floats, count: int) -> Folds:
    """Folds that each cover the whole area: compact strata of a few locations a fold, dealt out in turn."""
    places, location = np.unique(position, axis=0, return_inverse=True)
    random, count = np.random.default_rng(0), min(count, len(places))
    pending, dealt = [np.arange(len(places))], []
    while pending:
        rows = pending.pop()
        if len(rows) <= 4 * count:
            dealt.append(random.permutation(rows))
        else:
            along = places[rows, np.ptp(places[rows], axis=0).argmax()]
            pending += np.array_split(rows[np.argsort(along, kind="stable")], 2)
    fold = np.empty(len(places), np.int64)
    fold[np.concatenate(dealt)] = np.arange(len(places)) % count
    return Folds(fold[location.reshape(-1)], f"{count} spatially stratified folds", clustered=False)


def is_clear_gain(gains: Floats) -> bool:
    """The least of several held-out losses is partly luck, so a gain must stand out from its spread over places."""
    return bool(gains.mean() > _STANDARD_ERRORS * gains.std() / np.sqrt(len(gains)))


def beyond_reach(position: Floats, fold: Ints, map_positions: Floats) -> tuple[float, float] | None:
    """The median distance to a profile from the map, and from a held-out profile, if the first is much greater."""
    if not len(map_positions):
        return None
    mapped = float(np.median(KDTree(position).query(map_positions)[0]))
    tested = float(np.median(distance_to_other_folds(position, fold)[fold >= 0]))
    return (mapped, tested) if mapped > _MUCH_FARTHER * tested else None


def kennard_stone(features: Floats, location: Ints, share: float) -> Bools:
    """The rows to train on: again and again, the location least like those taken so far."""
    _, first_row, location = np.unique(location, return_index=True, return_inverse=True)
    points = features[first_row] - features[first_row].mean(axis=0)
    points /= np.maximum(points.std(axis=0), 1e-30)
    lengths = np.square(points).sum(axis=1)
    gap, taken, farthest = np.full(len(points), np.inf), np.zeros(len(points), bool), lengths.argmax()
    for _ in range(round(share * len(points))):
        taken[farthest] = True
        np.minimum(gap, lengths + lengths[farthest] - 2 * points @ points[farthest], out=gap)
        gap[farthest] = -np.inf
        farthest = gap.argmax()
    return taken[location]
