"""How fast `prior build` maps, beside quantile-forest with as many trees, and how long a whole build takes."""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from quantile_forest import RandomForestQuantileRegressor

from benchmarks.jobs import REFERENCE, Job, time_command
from irc_core.arrays import Floats
from irc_core.evaluation.scores import quantile_loss
from irc_core.parallel import core_count
from irc_core.priors.models.features import Places, at_every_layer
from irc_core.priors.models.survey import Survey
from irc_core.priors.models.workflow import TREES, fit_property
from irc_core.priors.routes.building import surveys_of
from irc_core.priors.routes.job import EVERYTHING
from irc_core.priors.routes.points import Profiles
from irc_core.priors.routes.terrain import Terrain
from irc_core.soil.depths import GLOBAL_SOIL_MAP
from irc_core.soil.distribution import PUBLISHED_LEVELS

TEST_SHARE = 0.2
BASELINE_PIXELS = 8_000


def timed(work: Callable[[], object]) -> Floats:
    """The wall and CPU seconds."""
    start = time.perf_counter(), time.process_time()
    work()
    return np.subtract((time.perf_counter(), time.process_time()), start)


def compare(survey: Survey, terrain: Terrain, tiles: list[Places]) -> tuple[Floats, Floats]:
    """Print a row for one property group, and return both sides' seconds."""
    tested = np.random.default_rng(0).random(survey.places.location.max() + 1)[survey.places.location] < TEST_SHARE
    train, test, pixels = survey[~tested], survey[tested], sum(map(len, tiles))
    model = fit_property(train, terrain.covariates.categorical, terrain.sample_positions)[0]
    our_loss = quantile_loss(test.observed, model.predict(test.places)[..., 1:])
    ours = timed(lambda: [model.predict(tile) for tile in tiles])

    def rows(places: Places) -> Floats:
        return at_every_layer(model.learners.features.values(places), np.array([each.middle for each in survey.layers]))

    # The same covariates and tuning. For texture it too gets one forest for all three fractions.
    tried = min(round(model.shape.mtry * rows(test.places).shape[1] ** 0.5), rows(test.places).shape[1])
    baseline = RandomForestQuantileRegressor(
        TREES, min_samples_leaf=model.shape.leaf, max_features=tried, n_jobs=core_count(), random_state=0
    ).fit(rows(train.places)[train.measured], train.values.squeeze())
    predicted = baseline.predict(rows(test.places)[test.measured], list(PUBLISHED_LEVELS))
    their_loss = quantile_loss(test.values, predicted.reshape(*test.values.shape, -1))
    share = max(tiles, key=len)[:BASELINE_PIXELS]
    theirs = timed(lambda: baseline.predict(rows(share), list(PUBLISHED_LEVELS))) * pixels / len(share)
    print_row(", ".join(each.name for each in survey.properties), ours, theirs, f"{our_loss:.4g} | {their_loss:.4g}")
    return ours, theirs


def print_row(name: str, ours: Floats, theirs: Floats, losses: str) -> None:
    ratios = theirs / ours
    print(f"| {name} | {ours[0]:.1f} | {theirs[0]:.0f} | {ratios[0]:.1f} | {ratios[1]:.1f} | {losses} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="10,000 pixels and 400 profiles")
    parser.add_argument(
        "--case", type=Path, help="also time a whole build from this folder's legacy.csv and covariates/"
    )
    arguments = parser.parse_args()
    job = Job(10_000, 400) if arguments.small else REFERENCE
    with tempfile.TemporaryDirectory() as scratch:
        job.write(folder := Path(scratch))
        terrain = Terrain.open(str(folder / "covariates"), (), EVERYTHING)
        given = Profiles.read([folder / "profiles.csv"], terrain.grid, EVERYTHING.reading, EVERYTHING.known)
        tiles = [places for _, _, places in terrain.tiles()]
        print(f"{sum(map(len, tiles)):,} simulated pixels at six depths, {TREES} trees, {core_count()} cores.")
        print(f"quantile-forest is timed on {BASELINE_PIXELS:,} pixels at most, and scaled.\n")
        print("| Property | Ours, s | quantile-forest, s | Ratio | Ratio of CPU time | Our quantile loss | Its loss |")
        print("|---|---|---|---|---|---|---|")
        surveys = surveys_of(*terrain.at(given), GLOBAL_SOIL_MAP, EVERYTHING, [])
        ours, theirs = np.sum([compare(survey, terrain, tiles) for survey in surveys], axis=0)
        print_row("all", ours, theirs, " | ")
        if case := arguments.case:
            whole = time_command(
                "prior", "build", case / "legacy.csv", folder / "out", "--covariates", case / "covariates"
            )
            print(f"\nThe whole build of {case.name}: {whole}, {whole.cpu_seconds:.0f} s of CPU time.")


if __name__ == "__main__":
    main()
