"""Which profiles can test a version: those that neither it nor its prior was fitted to."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from irc_core.arrays import Floats
from irc_core.observations.duplicates import originals
from irc_core.observations.harmonise import harmonise, horizon_values
from irc_core.observations.methods import Method, method_kinds
from irc_core.pipeline.problem import read_batch, without_training_sites
from irc_core.soil.depths import Layer
from irc_core.soil.properties import Property
from irc_core.store.storage import concurrently
from irc_core.store.store import Store

_NEAR_KM = 0.5  # well beyond how far apart two records of one pit can lie
_ENOUGH_LAB_PROFILES = 30


def read_batches(store: Store, batch_ids: Sequence[str]) -> pd.DataFrame:
    """The batches one after another, each whole: unlike an update, this folds no duplicates."""

    def labelled(batch_id: str) -> pd.DataFrame:
        table = read_batch(store, batch_id)
        return table.assign(batch=batch_id, profile_id=f"{batch_id}/" + table["profile_id"].astype(str))

    return pd.concat(concurrently(labelled, batch_ids), ignore_index=True)


def unseen_profiles(store: Store, table: pd.DataFrame, seen_batches: Sequence[str]) -> pd.DataFrame:
    """The table without the prior's training sites, and without any pit that one of the batches also holds."""
    table = without_training_sites(store, table)[0]
    if not seen_batches or table.empty:
        return table
    seen, grid = read_batches(store, seen_batches), store.manifest.grid
    here, there = (
        grid.kilometres(*grid.project(part["longitude"].to_numpy(), part["latitude"].to_numpy()))
        for part in (table, seen)
    )
    seen = seen[KDTree(here).query(there, distance_upper_bound=_NEAR_KM)[0] < np.inf]
    if seen.empty:
        return table
    both = pd.concat([part.assign(is_seen=part is seen) for part in (seen, table)], ignore_index=True)
    both = both.sort_values(["is_seen", "profile_id", "top_cm", "bottom_cm"], ignore_index=True)
    profile = both.groupby(["is_seen", "profile_id"]).ngroup().to_numpy()
    pit = originals(both, profile, [name for name in store.settings.known_properties if name in both])[profile]
    is_seen = both["is_seen"].to_numpy()
    repeats = both.loc[~is_seen & np.isin(pit, pit[is_seen]), "profile_id"]
    return table[~table["profile_id"].isin(repeats)].reset_index(drop=True)


def values_to_score(table: pd.DataFrame, soil_property: Property, layers: Sequence[Layer], prior: Floats) -> Floats:
    """``(profiles, layers)``: only laboratory values, in a layer that has enough of them.

    A laboratory sample of exactly a layer's depths counts as it is, without the spline's smoothing.
    """
    measured = harmonise(table, soil_property, layers, prior[..., 0])
    values, given = measured.value.copy(), horizon_values(table, soil_property.name)[0]
    profile, is_usable = pd.factorize(table["profile_id"])[0], np.isfinite(given) & (method_kinds(table) == Method.LAB)
    top, bottom = table["top_cm"].to_numpy(), table["bottom_cm"].to_numpy()
    for index, layer in enumerate(layers):
        exact = is_usable & (top == layer.top) & (bottom == layer.bottom)
        values[profile[exact], index] = given[exact]
    lab = measured.is_lab & np.isfinite(values)
    return np.where(lab | (lab.sum(axis=0) < _ENOUGH_LAB_PROFILES), values, np.nan)
