"""Kriging in space and in covariates together (a Gaussian process), in time linear in the profiles."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
from scipy.linalg import cho_factor, cho_solve, lapack
from scipy.optimize import minimize
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

from irc_core.arrays import Floats, Ints
from irc_core.correction.kriging_model import Covariance, Kriging, Patch
from irc_core.correction.locations import Locations, complete, leading_components
from irc_core.parallel import on_all_cores

_PATCH_CORE, _PATCH_NEAR, _PATCH_FAR = 320, 512, 128  # locations that a patch answers for, and learns from
_BLOCK, _EVALUATIONS = 224, 15  # for the likelihood
_blas_lock, _blas_limit, _fits_running = threading.Lock(), ExitStack(), list[None]()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Our own threads share the cores, and BLAS then rounds alike on any number of them.

    The limit is the whole process's, so the first fit to start sets it and the last to end lifts it.
    """
    with _blas_lock:
        if not _fits_running:
            _blas_limit.enter_context(threadpool_limits(1, "blas"))
        _fits_running.append(None)
    try:
        yield
    finally:
        with _blas_lock:
            _fits_running.pop()
            if not _fits_running:
                _blas_limit.close()


def krige(position: Floats, values: Floats, fold: Ints) -> tuple[Kriging, Floats]:
    """Krige ``values`` (n, columns; NaN allowed) in space alone; also predict each fold from the others."""

    def fit_without(number: int) -> Kriging:
        rows = (fold != number) & np.isfinite(values).any(axis=1)
        if not rows.any():
            return fit_kriging(np.zeros((1, 2)), np.empty((1, 0)), np.zeros((1, values.shape[1])))
        places = Locations.of(position[rows], values[rows], np.zeros_like(values[rows]))
        return fit_kriging(position[rows][places.row], np.empty((len(places.row), 0)), complete(places.value), places)

    with one_blas_thread():
        kriging, *blind = on_all_cores(fit_without, range(-1, fold.max(initial=-1) + 1))
    held_out = np.empty(values.shape)
    for number, model in enumerate(blind):
        held_out[fold == number] = model.predict(position[fold == number])
    return kriging, held_out


def fit_kriging(
    position: Floats,
    features: Floats,
    values: Floats,
    places: Locations | None = None,
    guide: Floats | None = None,
    blocks: int = 4,
) -> Kriging:
    """Krige each column of ``values`` at distinct locations, with the covariance that is likeliest for ``guide``."""
    count, noise = (places.count, places.noise) if places else (np.ones(len(values)), np.zeros(len(values)))
    covariance = _likeliest(
        position, features, leading_components(values if guide is None else guide), count, noise, blocks
    )
    nugget = covariance.nugget(count, noise)
    points, centre, tree = covariance.points(position, features), values.mean(axis=0), KDTree(position)
    # A sample from all over the map lets each patch learn the covariates' effects beyond its own neighbourhood.
    far = np.linspace(0, len(values) - 1, _PATCH_FAR).astype(np.int64)
    patches = []
    for core, box in _divide(position, _PATCH_CORE if len(values) > _PATCH_NEAR + _PATCH_FAR else len(values)):
        low, high = position[core].min(axis=0), position[core].max(axis=0)
        around = np.union1d(core, tree.query((low + high) / 2, [*range(1, min(4 * _PATCH_NEAR, len(values)) + 1)])[1])
        outside = np.maximum(np.maximum(low - position[around], position[around] - high), 0)
        rows = np.union1d(around[np.argsort(np.hypot(*outside.T), kind="stable")[: max(_PATCH_NEAR, len(core))]], far)
        known = points.take(rows, axis=1)
        matrix = covariance.between(known, known)[0] + np.diag(nugget[rows])
        weights = cho_solve(cho_factor(matrix.T, overwrite_a=True, check_finite=False), values[rows] - centre)
        margin = max(0.06 * float((high - low).sum()), 1e-6)
        patches.append(Patch(box, margin, known, np.ascontiguousarray(weights.T, np.float32)))
    return Kriging(covariance, tuple(patches), centre.astype(np.float32))


def _divide(position: Floats, most: int) -> Iterator[tuple[Ints, Floats]]:
    """Cut the plane into boxes that hold equally many locations, and no more than ``most``."""
    whole = np.array([[-np.inf, -np.inf], [np.inf, np.inf]])
    pending = [(np.arange(len(position)), whole, -(-len(position) // most))]
    while pending:
        rows, box, parts = pending.pop()
        if parts == 1:
            yield rows, box
            continue
        axis = np.ptp(position[rows], axis=0).argmax()
        rows, cut = rows[np.argsort(position[rows, axis], kind="stable")], len(rows) * (parts // 2) // parts
        below, above = box.copy(), box.copy()
        below[1, axis] = above[0, axis] = position[rows[cut - 1 : cut + 1], axis].mean()
        pending += [(rows[:cut], below, parts // 2), (rows[cut:], above, parts - parts // 2)]


def _likeliest(
    position: Floats, features: Floats, target: Floats, count: Floats, noise: Floats, most: int
) -> Covariance:
    """Maximise the likelihood of a few compact blocks, with each log parameter drawn toward a usual value."""
    blocks = [rows for rows, _ in _divide(position, _BLOCK)]
    blocks = [blocks[index] for index in np.unique(np.linspace(0, len(blocks) - 1, most).astype(int))]
    distances = [cdist(position[rows], position[rows]).astype(np.float32) for rows in blocks]
    spacing = np.median(np.concatenate([np.sort(each)[:, min(5, len(each) - 1)] for each in distances])) + 1e-6
    usual = np.log([0.2, spacing, 0.3, 0.3, 2 * position.std(axis=0).mean() + 1e-6, 0.2, 0.3, 0.15])
    width = features.shape[1]

    def covariance(shift: Floats) -> Covariance:
        relevance = 0.5 * np.exp(shift[8] + shift[9:]) / max(width, 1)
        return Covariance(*np.exp(usual + shift[:8]).tolist(), np.sqrt(relevance))  # type: ignore[call-arg]

    def cost(shift: Floats) -> tuple[float, Floats]:
        total, slope = float(shift @ shift) / 2, shift.copy()
        for rows, distance in zip(blocks, distances, strict=True):
            part, gradient = _misfit(
                covariance(shift), features[rows], distance, target[rows], count[rows], noise[rows]
            )
            total, slope = total + part, slope + gradient
        return total, slope

    limits, options = [(-6, 6)] * (9 + width), {"maxfun": _EVALUATIONS, "maxiter": _EVALUATIONS}
    return covariance(
        minimize(cost, np.zeros(9 + width), jac=True, method="L-BFGS-B", bounds=limits, options=options).x
    )


def _misfit(
    model: Covariance, features: Floats, distance: Floats, target: Floats, count: Floats, noise: Floats
) -> tuple[float, Floats]:
    """One block's negative log likelihood, and its gradient in the logs of the parameters."""
    scaled = (features * model.scales).astype(np.float32)
    products = scaled @ scaled.T
    unlike = np.add.outer(products.diagonal(), products.diagonal()) - 2 * products
    near, far = distance / model.local_range, (distance / model.regional_range) ** 2
    decay, wide = 1 / (1 + np.minimum(near + model.likeness * unlike, 800) / 8), 1 / (1 + unlike + far)
    local, regional = model.local * np.square(np.square(np.square(decay))), model.regional * wide
    matrix = (local + regional + model.linear * products + 1).astype(np.float64)
    matrix[np.diag_indices(len(matrix))] += model.nugget(count, noise)
    factor = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)[0]
    whitener = lapack.dtrtri(factor, lower=True)[0].astype(np.float32)
    inverse = whitener.T @ whitener
    solved = inverse @ target.astype(np.float32)
    pull = (inverse - solved @ solved.T) / 2  # the derivative by each entry of the matrix

    local, regional = pull * local, pull * regional
    by_decay, by_wide = local * decay, regional * wide
    by_unlike = -model.likeness * by_decay - by_wide
    by_linear = model.linear * (scaled * (pull @ scaled)).sum(axis=0)
    by_feature = 2 * (by_unlike.sum(axis=0) @ scaled**2 - (scaled * (by_unlike @ scaled)).sum(axis=0)) + by_linear
    gradient = [
        *(local.sum(), np.vdot(by_decay, near), -model.likeness * np.vdot(by_decay, unlike)),
        *(regional.sum(), 2 * np.vdot(by_wide, far), by_linear.sum()),
        *(model.site_nugget * pull.trace(), model.profile_nugget * (pull.diagonal() / count).sum()),
        *(by_feature.sum(), *by_feature),
    ]
    return float(np.log(factor.diagonal()).sum() + np.vdot(solved, target) / 2), np.array(gradient)
