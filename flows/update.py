"""The update as a Prefect flow. This says where each step runs; ``irc_core.pipeline.update`` puts them in order."""

from prefect import flow

from flows.events import announce_batches, announce_failure, announce_versions
from flows.steps import tile_executor
from flows.tasks import as_tasks, progress, threads
from irc_core.pipeline.update import update
from irc_core.store.store import Store


@flow(name="soil-irc-update", task_runner=threads(), on_failure=[announce_failure], on_crashed=[announce_failure])
def update_flow(store: str) -> list[int]:
    """Publish versions until the store's catalog matches its ledger."""
    return publish_what_is_due(store)


def publish_what_is_due(store: str) -> list[int]:
    announce_batches(store)
    on_tile_workers = tile_executor(Store(store).settings.compute, as_tasks, progress.get())
    runs_on = {
        "plan": as_tasks,  # one task: which batches, which groups, which tiles
        "fit": as_tasks,  # a task for each property group that changed
        "correct_tile": on_tile_workers,  # a task for each tile and group: here, in a work pool, or on Dask
        "publish": as_tasks,  # one task: the catalog, and the one compare-and-swap that commits it
    }
    published = update(store, lambda step, calls: runs_on[step.__name__](step, calls) if calls else [])
    announce_versions(store, published)
    return published
