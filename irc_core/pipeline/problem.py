"""From a store's accepted batches to what one property group's fit reads."""

import io
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

import numpy as np
import pandas as pd

from irc_core.correction.model import Problem
from irc_core.observations.harmonise import harmonise, profile_sites
from irc_core.observations.merging import merge_batches
from irc_core.store import layout
from irc_core.store.batch_catalog import TABLE
from irc_core.store.extract import Extract
from irc_core.store.storage import concurrently
from irc_core.store.store import Store

SAME_LOCATION_KM = 0.01
_CONVERTIBLE = {"som": "soc", "soc": "som"}
_PLACE = ["profile_id", "longitude", "latitude", "top_cm", "bottom_cm"]


def read_batch(store: Store, batch_id: str) -> pd.DataFrame:
    content = store.storage.read(f"{layout.batch_folder(batch_id)}/{TABLE}")
    return pd.read_parquet(io.BytesIO(content)).drop(columns="geometry")


def accepted_profiles(store: Store, batch_ids: Sequence[str]) -> tuple[pd.DataFrame, list[str]]:
    """The batches as one table, without duplicates or the prior's own training profiles, and notes on what went."""
    tables = concurrently(lambda batch_id: read_batch(store, batch_id), batch_ids)
    table, duplicates = merge_batches(dict(zip(batch_ids, tables, strict=True)))
    table, trained = without_training_sites(store, table)
    counts = {
        "profiles arrived more than once and count once": duplicates,
        "profiles lie where the prior was trained and are left out": trained,
    }
    return table, [f"{count:,} {what}" for what, count in counts.items() if count]


def without_training_sites(store: Store, table: pd.DataFrame) -> tuple[pd.DataFrame, int]:
    """The prior fits its own profiles too well for their residuals to say anything about its errors."""
    sites, grid = store.inputs.training_sites(), store.manifest.grid
    if not len(sites) or table.empty:
        return table, 0
    from scipy.spatial import KDTree

    trained = grid.kilometres(*grid.project(*sites.T))
    here = grid.kilometres(*grid.project(table["longitude"].to_numpy(), table["latitude"].to_numpy()))
    shared = KDTree(trained[np.isfinite(trained).all(axis=1)]).query(here)[0] <= SAME_LOCATION_KM
    return table[~shared].reset_index(drop=True), table.loc[shared, "profile_id"].nunique()


def source_columns(table: pd.DataFrame, names: Iterable[str]) -> list[str]:
    """The columns that measure these properties, directly or by conversion."""
    return [column for name in names for column in (name, _CONVERTIBLE.get(name)) if column and column in table]


def group_profiles(store: Store, table: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """Exactly the rows and columns that a group's fit reads, so that equal tables mean equal maps."""
    table = table.copy()
    for name in names:
        columns, years = source_columns(table, [name]), store.settings.max_age_years(name)
        if years and "date" in table:
            # Counted back from the newest sample, not from today: a version must not depend on when it is made.
            newest = table.loc[table[columns].notna().any(axis=1), "date"].max()
            table.loc[table["date"] < newest - pd.Timedelta(days=365.25 * years), columns] = np.nan
    values = source_columns(table, names)
    table = table[table[values].notna().any(axis=1)]
    optional = [*values, *(f"{column}_sd" for column in values), "date", "method"]
    table = table[_PLACE + [column for column in optional if column in table and table[column].notna().any()]]
    return table.assign(profile_id=pd.factorize(table["profile_id"])[0].astype(str)).reset_index(drop=True)


def build_problem(store: Store, table: pd.DataFrame, names: Sequence[str], extract: Extract | None = None) -> Problem:
    """The inputs and measurements at the table's profiles, for correcting the named properties together."""
    places, manifest = profile_sites(table), store.manifest
    sites = store.inputs.at_points(places["longitude"].to_numpy(float), places["latitude"].to_numpy(float), extract)
    layers = {name: prior.layers for name, prior in manifest.properties.items()}
    return Problem(
        properties=tuple(store.properties[name] for name in names),
        layers=layers,
        covariate_names=manifest.covariate_names,
        categorical=manifest.categorical,
        profiles=sites,
        measurements={
            name: harmonise(table, store.properties[name], layers[name], sites.prior_summary[name][..., 0])
            for name in names
        },
        map_positions=store.inputs.sample_positions(),
    )


def sampling_period(table: pd.DataFrame) -> tuple[datetime, datetime] | None:
    if "date" not in table or table["date"].isna().all():
        return None
    first, last = (moment.to_pydatetime().replace(tzinfo=UTC) for moment in (table["date"].min(), table["date"].max()))
    return first, last
