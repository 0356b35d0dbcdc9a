"""Step 1: decide what the next version is made of."""

import hashlib
from datetime import UTC, datetime, timedelta

import pandas as pd

from irc_core.errors import InputError
from irc_core.pipeline.problem import accepted_profiles, group_profiles
from irc_core.pipeline.run import PLAN, PROFILES, GroupPlan, Plan, extract_of, run_key
from irc_core.pipeline.status import fingerprint
from irc_core.release import RELEASE
from irc_core.settings import Settings
from irc_core.soil.properties import property_groups
from irc_core.store import layout
from irc_core.store.ledger import Ledger, read_ledger
from irc_core.store.storage import digest, require_conditional_writes
from irc_core.store.store import Store


def plan(store_url: str) -> str | None:
    """The name of the run that the ledger and the settings call for, or None if the current version is that already."""
    store = Store(store_url)
    # The catalog is read before the ledger, so a run from an older ledger can never succeed one from a newer.
    root, ledger = store.root_catalog(), read_ledger(store.storage)
    wanted = fingerprint(ledger, store.settings)
    if wanted == root["irc:fingerprint"]:
        return None
    parent = Plan.model_validate_json(store.storage.read(run_key(root["irc:run"], PLAN)))
    run = layout.run_name(layout.version_of(parent.run) + 1, digest(store.manifest.id, RELEASE, wanted, parent.run))
    if store.storage.exists(run_key(run, PLAN)):
        return run
    require_conditional_writes(store.storage)
    _require_unchanged_classes(store)
    table, notes = accepted_profiles(store, ledger.accepted)
    longitude, latitude = table[["longitude", "latitude"]].drop_duplicates().to_numpy(float).T
    store.inputs.fill_extract(extract_of(store, run), longitude, latitude, extract_of(store, parent.run))
    groups = {}
    for group, names in property_groups(store.properties).items():
        profiles = group_profiles(store, table, names)
        key = _group_key(store, names, profiles)
        if key == parent.groups[group].key:
            groups[group] = parent.groups[group]
        else:
            groups[group] = GroupPlan(properties=names, key=key, run=run)
            store.storage.write_once(run_key(run, group, PROFILES), profiles.to_parquet())
    return _write(store, run, parent, ledger, groups, notes)


def plan_prior(store: Store) -> str:
    """The run that publishes the prior as version 0."""
    run = layout.run_name(0, digest(store.manifest.id))
    groups = {
        group: GroupPlan(properties=names, key="prior", run=run)
        for group, names in property_groups(store.properties).items()
    }
    return _write(store, run, None, Ledger(), groups, store.manifest.notes)


def _write(
    store: Store, run: str, parent: Plan | None, ledger: Ledger, groups: dict[str, GroupPlan], notes: list[str]
) -> str:
    moment, size = datetime.now(UTC).replace(microsecond=0), store.settings.tile_size
    if parent:  # clients merge items by datetime, so no two versions may share one
        moment = max(moment, datetime.fromisoformat(parent.datetime) + timedelta(seconds=1))
    same_tiles = parent and parent.settings.tile_size == size
    planned = Plan(
        run=run,
        parent=parent.run if parent else None,
        prior_run=parent.prior_run if parent else run,
        datetime=moment.strftime("%Y-%m-%dT%H:%M:%SZ"),
        release=RELEASE,
        fingerprint=fingerprint(ledger, store.settings),
        settings=Settings.from_values(store.settings.shaping_the_maps()),
        batches=ledger.accepted,
        groups=groups,
        tiles=parent.tiles
        if parent and same_tiles
        else [(tile.row, tile.column) for tile in store.inputs.mapped_tiles(size)],
        notes=notes,
    )
    store.storage.write_once(run_key(run, PLAN), planned.model_dump_json().encode())
    return run


def _group_key(store: Store, names: tuple[str, ...], profiles: pd.DataFrame) -> str:
    rows = hashlib.sha256(pd.util.hash_pandas_object(profiles, index=False).to_numpy().tobytes()).hexdigest()
    definitions = [vars(store.properties[name]) for name in names]
    options = store.settings.model_dump(mode="json", include={"correction", "tile_size"})
    return digest(store.manifest.id, RELEASE, options, definitions, names, list(profiles.columns), rows)


def _require_unchanged_classes(store: Store) -> None:
    classes = {
        name
        for name, is_class in zip(store.manifest.covariate_names, store.manifest.categorical, strict=True)
        if is_class
    }
    if late := sorted(set(store.settings.covariates.categorical) - classes):
        raise InputError(
            f"{', '.join(late)} was not a class covariate when the store was made, and may have been averaged. "
            "Take it out of [covariates], or make a new store with `soil-irc init --categorical`."
        )
