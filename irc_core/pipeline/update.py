"""An update, from plan to published version. Whoever runs it, and wherever, these are the steps."""

from pathlib import Path

from irc_core.errors import SoilIrcError
from irc_core.pipeline.execution import Executor
from irc_core.pipeline.status import is_up_to_date
from irc_core.store import layout
from irc_core.store.store import Store


def update(location: str | Path, execute: Executor) -> list[int]:
    """Publish until the catalog matches the ledger and the settings. Returns the versions that it saw through."""
    published = []
    while not is_up_to_date(store := Store(location)):
        from irc_core.pipeline.plan import plan  # slow to import, and most polls have nothing to do

        parent, run = store.root_catalog()["irc:run"], None
        try:
            (run,) = execute(plan, [(store.url,)])
            if run:
                carry_out(store.url, run, execute)
        except SoilIrcError:
            # If the catalog has moved on, this run won after all, or lost and was pruned. Either way, look again.
            if store.root_catalog()["irc:run"] == parent:
                raise
        if run and store.root_catalog()["irc:run"] == run:
            published.append(layout.version_of(run))
    return published


def carry_out(store: str, run_name: str, execute: Executor) -> None:
    """Take a planned run to its commit, skipping whatever an earlier attempt finished."""
    from irc_core.pipeline.fit import fit
    from irc_core.pipeline.publish import publish
    from irc_core.pipeline.run import Run
    from irc_core.pipeline.tiles import correct_tile

    try:
        run = Run.open(store, run_name)
        execute(fit, [(store, run_name, group) for group in run.own_groups])
        execute(correct_tile, [(store, run_name, tile, group) for tile, group in run.unfinished_tiles()])
        execute(publish, [(store, run_name)])
    finally:
        Run.close_all()
