"""Run ``compare`` on the four terrain sites, and set its results beside the findings that were published for them.

python -m benchmarks.terrain_sites FOLDER [--variables N] [--save FILE]
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from irc_core.comparing.points import compare
from irc_core.evaluation.comparison import STRONG, WEAK

_FIRST_SOIL_COLUMN = 8  # after two coordinates and six terrain attributes


def measure(folder: Path, variables: int | None) -> pd.DataFrame:
    """A row for each site, variable and learner."""
    rows = []
    for path in sorted(folder.glob("*.xls")):
        table = pd.read_excel(path, engine="calamine")
        headers = list(table.columns)
        targets, terrain = headers[_FIRST_SOIL_COLUMN:][:variables], headers[2:_FIRST_SOIL_COLUMN]
        for name, found in compare(table, targets=targets, predictors=terrain)["variables"].items():
            for learner, scores in found["learners"].items():
                row = {"site": path.stem, "variable": name, "learner": learner, "values_i": found["morans_i"]["i"]}
                for kind, own in {"held-out": scores, "fitted": scores["fitted"]}.items():
                    row |= {f"{kind} RMSE": own["rmse"], f"{kind} I": own["residual_morans_i"]["i"]}
                ranks = {f"rank {each[:4].lower()}": rank for rank, each in enumerate(scores["importance"], 1)}
                rows.append(row | ranks)
    return pd.DataFrame(rows)


def report(results: pd.DataFrame) -> None:
    measures = ["held-out RMSE", "held-out I", "fitted RMSE", "fitted I"]
    wide = results.pivot(index=["site", "variable", "values_i"], columns="learner", values=measures)
    structure, learners = wide.index.get_level_values("values_i").to_numpy(), list(results["learner"].unique())
    best = wide["held-out RMSE"].T.idxmin()

    print(f"{len(wide)} variables. Means, and in brackets the correlation with the values' Moran's I.\n")
    _table("Learner", *measures, "Lowest held-out RMSE", heading=True)
    for learner in learners:
        cells = [
            f"{wide[each, learner].mean():.2f} ({_correlation(structure, wide[each, learner])})" for each in measures
        ]
        _table(learner, *cells, str((best == learner).sum()))

    print("\nMean held-out RMSE, and residual Moran's I.\n")
    _table("Moran's I of the values", "Variables", *learners, heading=True)
    bands = {f"under {WEAK}": structure < WEAK, "between": (structure >= WEAK) & (structure <= STRONG)}
    for label, among in (bands | {f"over {STRONG}": structure > STRONG}).items():
        means = wide[among].mean()
        cells = [f"{means['held-out RMSE', each]:.2f}, {means['held-out I', each]:.2f}" for each in learners]
        _table(label, str(among.sum()), *cells)

    print()
    for plain, spatial in (("least squares", "spatial filtering"), ("random forest", "forest with distances")):
        gains = [f"{each} {_correlation(structure, wide[each, plain] - wide[each, spatial])}" for each in measures]
        print(f"- Gain of {spatial} over {plain}, correlated with the values' Moran's I: {', '.join(gains)}.")
    ranks = results.groupby(["learner", "site"])[[name for name in results if str(name).startswith("rank")]].mean()
    for learner in learners[1:]:
        pairs = (ranks.loc[each].to_numpy().ravel() for each in ("least squares", learner))
        print(f"- Mean importance ranks by site, {learner} against least squares: r = {_correlation(*pairs)}.")


def _correlation(first: object, second: object) -> str:
    found = stats.pearsonr(np.asarray(first), np.asarray(second))
    return f"{found.statistic:+.2f}{'*' * bool(found.pvalue < 0.05)}"


def _table(*cells: str, heading: bool = False) -> None:
    print(f"| {' | '.join(cells)} |" + (f"\n|{'---|' * len(cells)}" if heading else ""))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the folder of the four workbooks")
    parser.add_argument("--variables", type=int, help="only the first few of each site")
    parser.add_argument("--save", type=Path, help="also write every result as CSV")
    arguments = parser.parse_args()
    results = measure(arguments.folder, arguments.variables)
    if arguments.save:
        results.to_csv(arguments.save, index=False)
    report(results)


if __name__ == "__main__":
    main()
