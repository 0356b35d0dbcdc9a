"""Score a published version on a user's own profiles, without taking them in."""

from pathlib import Path

import numpy as np

from irc_core.arrays import Bools, Floats
from irc_core.errors import InputError, StorageError, StoreError
from irc_core.evaluation.report.wording import counted
from irc_core.evaluation.scorecard import Json, scorecard
from irc_core.observations.harmonise import profile_sites
from irc_core.observations.opening import Source
from irc_core.observations.options import NO_OPTIONS, ReadOptions
from irc_core.observations.reader import read_profiles
from irc_core.pipeline.evidence.unseen import unseen_profiles, values_to_score
from irc_core.pipeline.problem import source_columns
from irc_core.pipeline.run import Run
from irc_core.products.points import statistics_at
from irc_core.store.published import PublishedMap
from irc_core.store.store import Store


def evaluate_against(
    location: str | Path, source: Source, version: int | None = None, options: ReadOptions = NO_OPTIONS
) -> Json:
    """The prior's and the version's scores by property and depth, laid out as in ``report.json``, and ``notes``.

    ``location`` is a store or its ``maps/``. Only a store can tell which of the profiles the version has seen.
    """
    published, store = PublishedMap.open(location, version), _store_at(location)

    def on_grid(longitude: Floats, latitude: Floats) -> Bools:
        return published.grid.locate(longitude, latitude)[2]

    reading = read_profiles(
        source, options.over(store.settings.reading) if store else options, published.properties, on_grid
    )
    table, notes = reading.table, [*reading.summary(), *filter(None, [reading.hold])]
    names = [name for name in published.properties if table[source_columns(table, [name])].notna().any(axis=None)]
    if not names:
        raise InputError(
            f"The table measures none of the mapped properties ({', '.join(published.properties)}). "
            "Check its columns with `soil-irc check`."
        )
    if trained := sorted(reading.databases & set(published.catalog["irc:prior"]["trained_on"])):
        notes.append(f"The prior was trained on {' and '.join(trained)}, so these profiles flatter both maps.")
    if store:
        table = unseen_profiles(store, table, Run.open(store.url, published.run).plan.batches)
        if seen := reading.table["profile_id"].nunique() - table["profile_id"].nunique():
            notes.append(
                f"Left out: {counted(seen, 'profile')} that version {published.version} or its prior was fitted to. "
                "To test on a batch that was submitted, give the --version before it."
            )
    elif published.version:
        notes.append("The maps alone cannot tell whether the version was fitted to any of these profiles.")

    sites = profile_sites(table)
    place = sites["longitude"].to_numpy(float), sites["latitude"].to_numpy(float)
    maps = {"prior": statistics_at(PublishedMap.open(location, 0), *place, names)}
    if published.version:
        maps["posterior"] = statistics_at(published, *place, names)
    if unmapped := int(np.all([np.isnan(each).all(axis=(1, 2)) for each in maps["prior"].values()], axis=0).sum()):
        notes.append(f"Left out: {counted(unmapped, 'profile')} where nothing is mapped.")
    properties = {}
    for name in names:
        soil_property, layers = published.properties[name], published.layers(name)
        observed = values_to_score(table, soil_property, layers, maps["prior"][name])
        scores = scorecard(observed, {label: summaries[name] for label, summaries in maps.items()}, layers)
        properties[name] = {"title": soil_property.title, "unit": soil_property.unit, "scores": scores}
    return {"version": published.version, "run": published.run, "properties": properties, "notes": notes}


def _store_at(location: str | Path) -> Store | None:
    try:
        return Store(location)
    except (StoreError, StorageError):  # a public bucket may refuse to say what else it holds
        return None
