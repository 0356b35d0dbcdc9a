"""The Python interface, for notebooks and scripts. It runs everything on this machine's cores."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from irc_core.observations.options import NO_OPTIONS, ReadOptions
from irc_core.pipeline import retention
from irc_core.pipeline.execution import LocalExecutor
from irc_core.pipeline.status import status
from irc_core.pipeline.update import update
from irc_core.products.api import SoilMap, open_map
from irc_core.settings import Settings
from irc_core.store import ledger
from irc_core.store.sources import local_copies
from irc_core.store.storage import redact
from irc_core.store.store import Store

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

    from irc_core.pipeline.submit import Submission

Location = str | Path


class SoilStore:
    def __init__(self, location: Location) -> None:
        self.url = Store(location).url

    def __repr__(self) -> str:
        return f"SoilStore({self.url!r})"

    def submit(
        self, profiles: "pd.DataFrame | Location | Sequence[Location]", options: ReadOptions = NO_OPTIONS
    ) -> "Submission":
        """Add a batch: a DataFrame, a file, or the files that make up one table."""
        import pandas as pd

        from irc_core.pipeline.submit import submit

        if isinstance(profiles, pd.DataFrame):
            with TemporaryDirectory() as scratch:
                path = Path(scratch, "dataframe.csv")
                profiles.to_csv(path, index=any(profiles.index.names))
                return submit(Store(self.url), [path], options, "a DataFrame")
        locations = [profiles] if isinstance(profiles, str | Path) else profiles
        with local_copies(locations) as files:
            return submit(Store(self.url), files, options, f"submitted: {redact(str(locations[0]))}")

    def update(self) -> int:
        """Publish the next version if the batches or the settings changed. Returns the current version."""
        update(self.url, LocalExecutor())
        return int(self.status()["version"])

    def status(self) -> dict[str, Any]:
        return status(Store(self.url))

    def read(self, version: int | None = None, properties: list[str] | None = None) -> "xr.Dataset":
        """A version in memory, by default the current one."""
        return self.map(version).read(properties)

    def map(self, version: int | None = None) -> SoilMap:
        """A version to sample or export, by default the current one."""
        return open_map(self.url, version)

    def report(self, version: int | None = None) -> dict[str, Any]:
        """The figures of a version's report."""
        figures: dict[str, Any] = self.map(version).published.document("report.json")
        return figures

    def evaluate(
        self, profiles: "pd.DataFrame | Location", version: int | None = None, options: ReadOptions = NO_OPTIONS
    ) -> dict[str, Any]:
        """Score a version on your own profiles, without adding them."""
        from irc_core.pipeline.evidence.against import evaluate_against

        if not isinstance(profiles, str | Path):
            return evaluate_against(self.url, profiles, version, options)
        with local_copies([profiles]) as files:
            return evaluate_against(self.url, files, version, options)

    def withdraw(self, batch: str) -> ledger.Batch:
        return ledger.withdraw(Store(self.url).storage, batch)

    def release(self, batch: str) -> ledger.Batch:
        return ledger.release(Store(self.url).storage, batch)

    def pin(self, version: int, pinned: bool = True) -> None:
        retention.pin(Store(self.url), version, pinned)

    def prune(self, keep: int) -> retention.Pruned:
        return retention.prune(Store(self.url), keep)


def open_store(location: Location) -> SoilStore:
    """An existing store, in a local folder or at an ``s3://`` URL."""
    return SoilStore(location)


def init_store(
    location: Location,
    prior: Location,
    covariates: Location | None = None,
    categorical: Sequence[str] = (),
    **settings: Any,
) -> SoilStore:
    """Make a store. Further keywords are settings, as in ``tile_size=256, correction={"method": "published"}``."""
    from irc_core.pipeline.create import create_store

    chosen = Settings.from_values(settings | {"covariates": {"categorical": categorical}})
    return SoilStore(create_store(location, prior, covariates, chosen, LocalExecutor()).url)
