"""Serve the watch deployment from this machine, and start a run as soon as one is due."""

import asyncio
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import UUID

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.objects import State
from prefect.client.schemas.sorting import FlowRunSort
from prefect.runner import Runner

from flows.connection import connected
from flows.deployments import watch_options
from flows.events import reason_for, short_name
from flows.lookout import Backoff, Lookout
from flows.watch import watch_flow
from irc_core.errors import SoilIrcError
from irc_core.store.store import Store
from irc_core.watching.looking import look_outside


def serve(store: Store, every: timedelta, say: Callable[[str], None]) -> None:
    """Until interrupted. Each run has a process of its own, so nothing that a run does can end the watch."""
    name, burst = f"{short_name(store.url)}-local", timedelta(seconds=store.settings.watch.settle_seconds)
    runner = Runner(name=name, query_seconds=1, limit=1)
    with connected():
        deployment: Any = runner.add_flow(watch_flow, name, paused=False, **watch_options(store.url, every, burst))
    watcher = Watcher(Lookout(store, say), deployment, runner)
    watcher.lookout.look()
    say(f"Watching {store.url} as {watch_flow.name}/{name}. Drop files in its inbox/. Ctrl-C stops.")
    for loop in (watcher.poll_store, watcher.poll_outside):
        threading.Thread(target=loop, daemon=True).start()
    asyncio.run(runner.start())


@dataclass
class Watcher:
    lookout: Lookout
    deployment: UUID
    runner: Runner
    backoff: Backoff = field(default_factory=Backoff)
    news_outside: threading.Event = field(default_factory=threading.Event)
    since: datetime = field(default_factory=lambda: datetime.now(UTC))

    def poll_store(self) -> None:
        self._repeat("polling", self._start_run_if_due, lambda: self.lookout.store.settings.watch.poll_seconds)

    def poll_outside(self) -> None:
        """In a thread of its own, so that a slow source never delays the inbox."""
        backoff = Backoff()

        def look() -> None:
            store = self.lookout.store
            due = self.lookout.due_from("sources", look_outside(store)) if store.settings.watch.sources else set()
            if backoff.allows(due):
                backoff.note_run(due)
                self.news_outside.set()
            elif not due:  # a run under way has read it
                self.news_outside.clear()

        self._repeat("polling outside", look, lambda: self.lookout.store.settings.watch.interval_seconds)

    def _repeat(self, topic: str, action: Callable[[], None], pause: Callable[[], float]) -> None:
        while True:
            try:
                action()
                self.lookout.tell(topic, [])
            except Exception as error:  # an outage or a slip in the settings passes, and the watch must outlast it
                reason = str(error) if isinstance(error, SoilIrcError) else f"{type(error).__name__}: {error}."
                self.lookout.tell(topic, [f"{reason} Still watching."])
            time.sleep(pause())

    def _start_run_if_due(self) -> None:
        with connected() as client:
            # Asked before the look, or a run that ends in between would seem to have left work undone.
            latest = self._latest_state(client)
            is_free = not (latest and latest.is_scheduled()) and self.runner.has_slots_available()
            due, outside = self.lookout.look(), self.news_outside.is_set()
            if latest and (latest.is_failed() or latest.is_crashed()):
                self.lookout.tell("runs", [f"The update failed: {reason_for(latest)}"])
            elif latest and latest.is_completed():
                self.lookout.tell("runs", [])
            if is_free and (self.backoff.allows(due) or outside):
                client.create_flow_run_from_deployment(self.deployment, parameters={"outside": outside})
                self.backoff.note_run(due)
                if outside:
                    self.news_outside.clear()

    def _latest_state(self, client: SyncPrefectClient) -> State[Any] | None:
        """Of the deployment's runs that fell due since the watch began."""
        wanted = {
            "deployment_id": {"any_": [self.deployment]},
            "expected_start_time": {"after_": self.since, "before_": datetime.now(UTC)},
        }
        runs = client.read_flow_runs(
            flow_run_filter=FlowRunFilter.model_validate(wanted), sort=FlowRunSort.EXPECTED_START_TIME_DESC, limit=1
        )
        return runs[0].state if runs else None
