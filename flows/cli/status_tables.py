"""A store's status, as people read it."""

from collections import defaultdict
from typing import Any

from rich import box
from rich.table import Column, Table

from flows.cli.console import out

SHOWN_BATCHES = 20
_STATE_STYLES = {"accepted": "green", "held": "yellow", "rejected": "red", "withdrawn": "dim"}


def show_status(status: dict[str, Any]) -> None:
    due = "up to date" if status["up_to_date"] else "an update is due"
    out.print(f"Version {status['version']}, published {status['datetime']}; {due}.")
    out.print(f"Catalog: {status['catalog']}\nReport: {status['report']}")
    if pinned := [str(version["version"]) for version in status["versions"] if version["pinned"]]:
        out.print(f"Pinned: {', '.join(pinned)}")
    _show_batches(status["batches"])
    show_skill(status)


def show_skill(status: dict[str, Any]) -> None:
    if status["skill"]:
        headers = ("Profiles", "Prior RMSE", "New RMSE", "Change", "In 90 % interval")
        table = Table("Property", *(Column(header, justify="right") for header in headers), box=box.SIMPLE_HEAD)
        table.caption = "Scored on profiles that the model did not see."
        for name, skill in status["skill"].items():
            before, after = skill["prior"]["rmse"], skill["posterior"]["rmse"]
            change = f"{100 * (after / before - 1):+.0f} %" if before else ""
            table.add_row(
                name,
                f"{skill['profiles']:,}",
                f"{before:.3g}",
                f"{after:.3g}",
                change,
                f"{100 * skill['posterior']['coverage']:.0f} %",
            )
        out.print(table)
    for name, kept in status["kept_prior"].items():
        layers = defaultdict(list)
        for label, why in kept.items():
            layers[why].append(label)
        for why, labels in layers.items():
            out.print(f"{name} keeps its prior at {', '.join(labels)}: {why}")
    for note in status["notes"]:
        out.print(note)


def _show_batches(batches: list[dict[str, Any]]) -> None:
    if not batches:
        out.print("No batches yet. Add one with `soil-irc submit`.")
        return
    shown = [batch for batch in batches[:-SHOWN_BATCHES] if batch["reason"]] + batches[-SHOWN_BATCHES:]
    table = Table(
        Column("Batch", no_wrap=True),
        "State",
        Column("Profiles", justify="right"),
        "Received",
        "File",
        box=box.SIMPLE_HEAD,
    )
    for batch in shown:
        table.add_row(
            batch["id"],
            batch["state"],
            f"{batch['profiles']:,}",
            batch["received"][:10],
            batch["name"],
            style=_STATE_STYLES[batch["state"]],
        )
    if len(shown) < len(batches):
        table.caption = f"And {len(batches) - len(shown):,} earlier batches, which --json lists."
    out.print(table)
    for batch in shown:
        if batch["reason"]:
            out.print(f"{batch['id']} is {batch['state']}: {batch['reason']}")
