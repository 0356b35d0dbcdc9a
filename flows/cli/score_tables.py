"""Scores and comparisons, as people read them in a terminal."""

from typing import Any

from rich import box
from rich.table import Column, Table

from flows.cli.console import out
from irc_core.evaluation.report.wording import NOT_ENOUGH, SERIES, bias, counted, depth, fixed, number, percent, span

Json = dict[str, Any]

_LOSSES = {"crps": ("CRPS", ""), "quantile_loss": ("Loss", ", and Loss the quantile loss")}


def show_report(report: Json, by_depth: bool, page: str) -> None:
    out.print(f"{report['title']}, version {report['version']}", style="bold")
    for sentences in filter(None, report["summary"].values()):
        out.print("\n" + " ".join(sentences), soft_wrap=False)
    if scored := [found for found in report["properties"].values() if "scores" in found]:
        _show_scores(scored, by_depth, "crps")
        out.print(f"Held out in {'; or '.join(dict.fromkeys(found['design'] for found in scored))}.")
    _show_history(report)
    out.print(f"\nThe report: {page}")


def show_test(test: Json, by_depth: bool) -> None:
    out.print(f"Version {test['version']}, scored on your profiles. The store is unchanged.", style="bold")
    _show_scores(list(test["properties"].values()), by_depth, "quantile_loss")
    for note in test["notes"]:
        out.print(note)


def show_comparison(comparison: Json) -> None:
    out.print(f"Covariates: {', '.join(comparison['covariates'])}", soft_wrap=False)
    for name, found in comparison["variables"].items():
        sampled = f" sampled from {found['available']:,}" if found["available"] > found["places"] else ""
        out.print(f"\n{name}: {counted(found['places'], 'place')}{sampled}", style="bold")
        if not found["learners"]:
            out.print(found["why_not"])
            continue
        table = _table("Learner", "RMSE", "R²", "Residual I (p)", "Most important")
        table.columns[-1].justify, table.columns[-1].no_wrap = "left", False
        for learner, scores in found["learners"].items():
            leading = ", ".join([each for each, rise in scores["importance"].items() if rise > 0][:3])
            cells = (number(scores["rmse"]), fixed(scores["r2"]), _moran(scores["residual_morans_i"]), leading)
            table.add_row(learner, *cells, style="bold" if learner == found["best"] else None)
        out.print(table)
        out.print(f"Moran's I of the values is {_moran(found['morans_i'])}: {found['advice']}", soft_wrap=False)
        out.print(f"The lowest error here, over {found['design']}: {found['best']}.", soft_wrap=False)
    for note in comparison["notes"]:
        out.print(note)


def _table(*headers: str) -> Table:
    columns = (Column(header, justify="right" if at else "left", no_wrap=True) for at, header in enumerate(headers))
    return Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, padding=(0, 1, 0, 0), show_edge=False)


def _show_scores(properties: list[Json], by_depth: bool, loss: str) -> None:
    heading, meaning = _LOSSES[loss]
    for found in properties:
        for row in found["scores"] if by_depth else found["scores"][-1:]:
            title = f"\n{found['title']} ({found['unit']}), {depth(row['depth']).lower()}: "
            out.print(title + counted(row["profiles"], "profile"), style="bold")
            if not row["prior"]:
                out.print(NOT_ENOUGH)
                continue
            table = _table("", "RMSE", "95 % CI", "Bias", "R²", "r", "Lin", heading, "Width", "Inside")
            for name in (name for name in SERIES if name in row):
                scores = row[name]
                table.add_row(
                    SERIES[name],
                    number(scores["rmse"]),
                    span(scores["rmse_interval"]),
                    bias(scores),
                    *(fixed(scores[key]) for key in ("r2", "correlation", "concordance")),
                    *(number(scores[key]) for key in (loss, "width")),
                    percent(scores["coverage"]),
                )
            out.print(table)
    out.print(f"\nLin is the concordance{meaning}. Width and Inside are of the 90 % interval.", soft_wrap=False)


def _show_history(report: Json) -> None:
    table = _table("Property", "Version", "New profiles", "Prior RMSE", "Version's RMSE", "Inside")
    for entry in report["history"][-3:]:
        removed = " (a batch removed)" if any(batch["removed"] for batch in entry["batches"]) else ""
        for name, test in entry["new_profiles"].items():
            if test:
                errors = (number(test[each]["rmse"]) for each in ("prior", "previous"))
                inside = percent(test["previous"]["coverage"])
                table.add_row(name, str(entry["version"] - 1), f"{test['profiles']:,}{removed}", *errors, inside)
    if table.rows:
        out.print("\nEarlier versions, each scored on the profiles that came next", style="bold")
        out.print(table)


def _moran(moran: Json | None) -> str:
    return f"{fixed(moran['i'])} (p {moran['p']:.3f})" if moran else "–"
