"""Every method's accuracy on four real cases, scored on profiles that are in no batch.

SOIL_IRC_DATA=path/to/data python -m benchmarks.accuracy [--cases edgeroi] [--methods calibrated] [--by-property]
"""

import argparse
import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import numpy as np
import pandas as pd

import irc_core
from benchmarks import baselines
from irc_core.arrays import Floats
from irc_core.correction.methods import fit_correction
from irc_core.correction.model import Problem
from irc_core.correction.options import CorrectionOptions
from irc_core.evaluation.scores import score
from irc_core.pipeline.problem import accepted_profiles, build_problem, group_profiles
from irc_core.soil.depths import Layer
from irc_core.soil.properties import Property, property_groups
from irc_core.soil.sites import Sites
from irc_core.store.ledger import read_ledger
from irc_core.store.store import Store

COVARIATES = {"macedonia": "macedonia", "macedonia-fao": "macedonia", "edgeroi": "edgeroi", "africa": "africa"}


def ours(method: Literal["calibrated", "published"], problem: Problem, sites: Sites) -> dict[str, Floats]:
    correction, _ = fit_correction(problem, CorrectionOptions(method=method))
    return {name: posterior.summary() for name, posterior in correction.apply(sites).items()}


def each_alone(
    baseline: Callable[[Problem, Property, Sites], Floats], problem: Problem, sites: Sites
) -> dict[str, Floats]:
    return {each.name: baseline(problem, each, sites) for each in problem.properties}


METHODS: dict[str, Callable[[Problem, Sites], dict[str, Floats]]] = {
    "prior": partial(each_alone, lambda _, each, sites: sites.prior_summary[each.name]),
    "published": partial(ours, "published"),
    "single-pass": partial(each_alone, baselines.single_pass),
    "residual-kriging": partial(each_alone, baselines.residual_kriging),
    "quantile-forest": partial(each_alone, baselines.quantile_forest),
    "calibrated": partial(ours, "calibrated"),
}


def scores(value: Floats, predicted: Floats) -> dict[str, float | None]:
    """``predicted`` is ``(values, 4)``: the mean, p05, p50 and p95."""
    if not (np.isfinite(predicted).all() and (found := score(value, predicted))):
        raise SystemExit("A method left values unpredicted, so its scores cannot be compared with the others'.")
    return {key: found[key] for key in ("rmse", "quantile_loss", "coverage")}


def score_case(data: Path, case: str, methods: list[str]) -> Iterator[dict[str, str | float | None]]:
    truth = pd.read_csv(data / case / "truth.csv")
    places = truth.drop_duplicates(["longitude", "latitude"])[["longitude", "latitude"]]
    truth = truth.merge(places.assign(site=range(len(places))))
    with TemporaryDirectory() as folder:
        opened = irc_core.init_store(folder, data / case / "prior", data / COVARIATES[case] / "covariates")
        for batch in sorted((data / case).glob("batch-*.csv")):
            opened.submit(batch)
        store = Store(folder)
        table, _ = accepted_profiles(store, read_ledger(store.storage).accepted)
        sites = store.inputs.at_points(places["longitude"].to_numpy(), places["latitude"].to_numpy())
        for names in property_groups(store.manifest.properties).values():
            problem = build_problem(store, group_profiles(store, table, names), names)
            for method in methods:
                for name, predicted in METHODS[method](problem, sites).items():
                    rows = truth[truth["property"] == name]
                    layer = [
                        problem.layers[name].index(Layer(*depths)) for depths in rows[["top_cm", "bottom_cm"]].values
                    ]
                    found = scores(rows["value"].to_numpy(), predicted[rows["site"].to_numpy(), layer])
                    yield {"case": case, "property": name, "method": method, **found}


def markdown(results: pd.DataFrame, by: list[str]) -> str:
    """Errors as ratios to the prior's, in the geometric mean over the properties."""
    indexed = results.set_index(["case", "property", "method"])
    logs = np.log(indexed[["rmse", "quantile_loss"]])
    ratios = (logs - logs.xs("prior", level="method")).reindex(indexed.index).assign(coverage=indexed["coverage"])  # type: ignore[attr-defined]
    means = ratios.groupby([*by, "method"], sort=False).mean()
    cells = means.apply(
        lambda row: f"{np.exp(row.rmse):.3f} / {np.exp(row.quantile_loss):.3f} / {row.coverage:.0%}", axis=1
    )
    table = cells.unstack("method", sort=False)
    lines = [[", ".join(by).capitalize(), *table.columns], ["---"] * (len(table.columns) + 1)]
    lines += [[key if isinstance(key, str) else ", ".join(key), *row] for key, row in table.iterrows()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cases", nargs="+", choices=COVARIATES, default=list(COVARIATES))
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--by-property", action="store_true", help="add a table with a row for each property")
    arguments = parser.parse_args()
    if not (data := os.environ.get("SOIL_IRC_DATA")):
        parser.error("set SOIL_IRC_DATA to the folder that holds the cases")
    methods = list(dict.fromkeys(["prior", *arguments.methods]))
    results = pd.DataFrame(row for case in arguments.cases for row in score_case(Path(data), case, methods))
    print("RMSE / quantile loss, as ratios to the prior's / share of values inside the 90 % interval\n")
    print(markdown(results, ["case"]))
    if arguments.by_property:
        print("\n" + markdown(results, ["case", "property"]))


if __name__ == "__main__":
    main()
