"""Start an update or an init in the way that the environment and the settings ask for."""

from flows.connection import connected, is_configured, keep_prefect_quiet
from flows.steps import Routed, tile_executor
from irc_core.pipeline.execution import Executor, LocalExecutor, Progress
from irc_core.pipeline.update import update
from irc_core.settings import Settings
from irc_core.store.store import Store


def run_update(location: str, show_progress: Progress) -> list[int]:
    """As a flow when a Prefect server is configured; otherwise the same steps directly, which saves starting one."""
    store = Store(location)
    if not is_configured():
        return update(store.url, executor_for(store.settings, show_progress))
    keep_prefect_quiet()
    from flows.tasks import progress
    from flows.update import update_flow

    progress.set(show_progress)
    with connected():
        return update_flow(store.url)


def executor_for(settings: Settings, show_progress: Progress) -> Executor:
    keep_prefect_quiet()
    here = LocalExecutor(show_progress)
    return Routed(here, tile_executor(settings.compute, here, show_progress))
