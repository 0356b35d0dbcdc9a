"""The Python interface for people who use the maps. It needs only ``maps/``."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from irc_core.observations.options import NO_OPTIONS, ReadOptions
from irc_core.products.selection import Names, select
from irc_core.store.published import PublishedMap
from irc_core.store.sources import local_copies

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

    from irc_core.products.export import Export


class SoilMap:
    """One version of a map. It stays that version while the store moves on."""

    def __init__(self, published: PublishedMap) -> None:
        self.published = published
        self.version, self.citation = published.version, published.citation

    def __repr__(self) -> str:
        return f"<SoilMap version {self.version}: {', '.join(self.published.properties)}>"

    def read(self, properties: list[str] | None = None) -> "xr.Dataset":
        """The map in memory: a variable per property, over ``statistic``, ``depth``, ``y`` and ``x``."""
        from irc_core.products.dataset import read_dataset

        return read_dataset(self.published, properties)

    def sample(
        self,
        points: "pd.DataFrame | str | Path",
        properties: Names = None,
        statistics: Names = None,
        depths: Names = None,
        options: ReadOptions = NO_OPTIONS,
    ) -> "pd.DataFrame":
        """A table or file of points, with a column such as ``clay_mean_0_5cm`` for each statistic. NaN off the map."""
        from irc_core.observations.points import read_points
        from irc_core.products.sample import sample

        selection = select(self.published, properties, statistics, depths)
        if isinstance(points, str | Path):
            with local_copies([points]) as files:
                return sample(self.published, read_points(files, options), selection)
        return sample(self.published, read_points(points, options), selection)

    def export(
        self, out: str | Path, *, format: str | None = None, overwrite: bool = False, **options: Any
    ) -> "Export":
        """As ``soil-irc export``, with its options as keywords: ``preset="clm", resolution=0.25, realisations=20``."""
        from irc_core.products.export import export
        from irc_core.products.request import ExportOptions

        return export(self.published, out, ExportOptions(**options), format, overwrite)


def open_map(location: str | Path, version: int | None = None) -> SoilMap:
    """From a store, its ``maps/`` folder or URL, or a version's own catalog. By default the current version."""
    return SoilMap(PublishedMap.open(location, version))
