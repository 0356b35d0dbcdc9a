"""Iterative residual correction as Xu, Scudiero, Anderson and Chaney (2026) describe it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from irc_core.arrays import Bools, Floats, Ints
from irc_core.correction.constraints import close_texture
from irc_core.correction.evidence import Evidence
from irc_core.correction.folds import FOLD_COUNT, Folds, matched_folds
from irc_core.correction.importance import permutation_importance, relative_rise
from irc_core.correction.model import HeldOut, Iteration, Problem
from irc_core.correction.options import CorrectionOptions
from irc_core.correction.published_steps import Chain, Covariates, PublishedCorrection, SoilColumns, Step, unordered
from irc_core.correction.scales import to_model_scale
from irc_core.forest.binning import Binning
from irc_core.forest.growing import grow_bagged
from irc_core.parallel import on_all_cores
from irc_core.soil.distribution import LEVELS, VALUE_COUNT, WEIGHTS, Distribution
from irc_core.soil.properties import Property

# The paper gives no settings for its forests. These are the usual ones for regression, with a cap on a tree's rows.
TREES = 100
LEAF_SIZE = 5
ROWS_PER_TREE = 2048
STABLE_PASSES = 3


def iterate(
    columns: SoilColumns, observed: Floats, trees: int, options: CorrectionOptions, random: np.random.Generator
) -> Iterator[Step]:
    """The paper's loop. ``observed`` is ``(n, layers)`` on the model's scale."""

    def residuals(layer: int) -> Floats:
        return observed[:, layer, None] - columns.state.values[:, layer]

    unconverged = np.flatnonzero(np.isfinite(observed).any(axis=0)).tolist()
    history = {layer: [residuals(layer)] for layer in unconverged}
    while unconverged:
        # Select an unconverged layer at random.
        layer = int(random.choice(unconverged))
        # Build the feature space from the current values, and train a random forest on the residuals.
        step = _train_forest(columns, layer, residuals(layer), trees, random)
        # Add the predicted residuals to the values, and enforce the physical bounds.
        columns.add_residuals(step)
        yield step
        # The layer has converged once its residuals have stopped changing.
        history[layer].append(residuals(layer))
        threshold = options.convergence.get(columns.soil_property.name)
        if _has_converged(history[layer], threshold) or len(history[layer]) > options.max_passes:
            unconverged.remove(layer)


def _has_converged(history: list[Floats], threshold: float | None) -> bool:
    if len(history) <= STABLE_PASSES:
        return False
    if threshold is None:
        threshold = float(np.nanpercentile(np.abs(history[-STABLE_PASSES:]), 5))
    return bool(np.nanmedian(np.abs(history[-1] - history[-2])) <= threshold)


def _train_forest(columns: SoilColumns, layer: int, residuals: Floats, trees: int, random: np.random.Generator) -> Step:
    rows = np.flatnonzero(np.isfinite(residuals))
    binning = Binning.fit(columns.soil_features(layer)[rows])
    features, target = columns.feature_space(layer, binning)[rows], residuals.reshape(-1)[rows]
    return Step(layer, binning, grow_bagged(features, target, min(len(rows), ROWS_PER_TREE), trees, LEAF_SIZE, random))


def fit_published(problem: Problem, options: CorrectionOptions) -> tuple[PublishedCorrection, dict[str, HeldOut]]:
    sites = problem.profiles
    covariates = Covariates.fit(sites, problem.categorical)
    evidence = {each.name: Evidence.of(problem, each.name, options.min_profiles) for each in problem.properties}
    folds = matched_folds(sites.position, problem.map_positions, seed=options.seed)
    chains, held_out = {}, {}
    for each in problem.properties:
        chains[each.name] = Chain(each, problem.layers[each.name], (), {})
        if evidence[each.name].layers:
            fit = _PropertyFit(problem, each, evidence[each.name], covariates, folds, options)
            chains[each.name], held_out[each.name] = fit.run()
    for field in ("single_pass", "posterior"):
        means = {name: getattr(held_out[name], field) if name in held_out else sites.prior[name] for name in chains}
        closed = close_texture(means, problem.layers)
        held_out = {name: replace(scores, **{field: closed[name]}) for name, scores in held_out.items()}  # type: ignore[arg-type]
    return PublishedCorrection(covariates, chains, {name: evidence[name].kept_prior for name in chains}), held_out


class _PropertyFit:
    """Runs the loop on all profiles for the map, and again without each fold to see how it does on unseen profiles."""

    def __init__(
        self,
        problem: Problem,
        soil_property: Property,
        evidence: Evidence,
        covariates: Covariates,
        folds: Folds,
        options: CorrectionOptions,
    ) -> None:
        self.problem, self.evidence, self.covariates, self.folds, self.options = (
            problem,
            evidence,
            covariates,
            folds,
            options,
        )
        self.empty = Chain(soil_property, problem.layers[soil_property.name], (), {})
        self.prior = problem.profiles.prior[soil_property.name]
        self.codes = covariates.codes(problem.profiles.covariates, problem.profiles.position)

    def run(self) -> tuple[Chain, HeldOut]:
        fold, observed, sites = self.folds.fold, self.evidence.observed, self.problem.profiles
        chain, *blind = on_all_cores(self._fit_without, range(-1, fold.max() + 1))
        after = self._held_out_passes(blind)
        posterior = after[-1].values.copy()
        for number in range(len(blind)):
            spread = replace(self.empty, spread=self._missing_spread(after[-1], fold != number))
            posterior[fold == number] = spread.with_spread(after[-1][fold == number]).values

        def predict(number: int, rows: Ints, covariates: Floats) -> Floats:
            return (
                blind[number].replay(self.covariates.codes(covariates, sites.position[rows]), self.prior[rows]).mean()
            )

        random = np.random.default_rng(self.options.seed)
        errors = permutation_importance(predict, sites.covariates, self.problem.covariate_names, observed, fold, random)
        iterations: list[Iteration] = []
        for step in chain.steps:
            passes = sum(earlier.layer == step.layer for earlier in iterations)
            error = after[passes][:, step.layer].mean() - observed[:, step.layer]
            iterations.append(Iteration(step.layer, float(np.sqrt(np.nanmean(error**2))), applied=True))
        scores = HeldOut(
            observed,
            self.prior,
            after[0],
            unordered(posterior, self.prior.weights),
            fold,
            self.folds.design,
            tuple(iterations),
            relative_rise(errors),
        )
        return replace(chain, spread=self._missing_spread(after[-1], fold >= 0)), scores

    def _start(self, rows: Bools) -> SoilColumns:
        return SoilColumns.start(self.empty.soil_property, self.empty.layers, self.codes[rows], self.prior[rows])

    def _fit_without(self, fold: int) -> Chain:
        rows = (self.folds.fold != fold) & np.isfinite(self.evidence.value).any(axis=1)
        observed = to_model_scale(self.evidence.value[rows], self.empty.soil_property)
        trees, random = TREES if fold < 0 else TREES // FOLD_COUNT, np.random.default_rng([self.options.seed, fold + 1])
        return replace(self.empty, steps=tuple(iterate(self._start(rows), observed, trees, self.options, random)))

    def _held_out_passes(self, blind: list[Chain]) -> list[Distribution]:
        """Every layer's held-out values after its first pass, its second, and so on."""
        after = np.repeat(self.prior.values[None], self.options.max_passes, axis=0)
        for number, chain in enumerate(blind):
            rows = self.folds.fold == number
            columns, passes = self._start(rows), [0] * len(chain.layers)
            for step in chain.steps:
                columns.add_residuals(step)
                after[passes[step.layer] :, rows, step.layer] = columns.physical(step.layer).values
                passes[step.layer] += 1
        return [unordered(values, self.prior.weights) for values in after]

    def _missing_spread(self, held_out: Distribution, rows: Bools) -> dict[int, Floats]:
        """The paper moves a prior's values but cannot part them, so a mean-only layer takes its held-out errors."""
        spread = {}
        for layer in self.evidence.layers:
            errors = (self.evidence.observed[:, layer] - held_out[:, layer].mean())[rows]
            if np.isfinite(errors).any() and not np.nanmax(np.ptp(self.prior.values[:, layer], axis=1)) > 0:
                quantiles = np.nanquantile(errors, LEVELS).reshape(VALUE_COUNT)
                spread[layer] = (quantiles - quantiles @ WEIGHTS).astype(np.float32)
        return spread
