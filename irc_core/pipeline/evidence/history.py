"""The history of a map's skill: each batch, scored against the version before it."""

import numpy as np
import pandas as pd

from irc_core.arrays import Floats
from irc_core.evaluation.scorecard import Json, as_json
from irc_core.evaluation.scores import score
from irc_core.observations.harmonise import profile_sites
from irc_core.pipeline.evidence.gathering import REPORT_JSON
from irc_core.pipeline.evidence.unseen import read_batches, unseen_profiles, values_to_score
from irc_core.pipeline.problem import source_columns
from irc_core.pipeline.run import Run
from irc_core.products.points import statistics_at
from irc_core.store import layout
from irc_core.store.published import PublishedMap

_KEPT_SCORES = ("rmse", "bias", "coverage")


def history(run: Run, parent_run: str, skill: Json) -> list[Json]:
    """An entry for every version from 1 to this one. The parent's report has the earlier ones, pruned or not."""
    storage = run.store.storage
    parent = PublishedMap.open(storage.address(f"{layout.MAPS}/{layout.version_folder(parent_run)}"))
    seen, accepted = Run.open(run.store.url, parent_run).plan.batches, set(run.plan.batches)
    latest = {"version": run.version, "datetime": run.plan.datetime, "held_out": skill}
    latest |= {"removed_batches": len(set(seen) - accepted), "batches": [], "new_profiles": {}}
    if new := sorted(accepted - set(seen)):
        latest |= _test(run, parent, read_batches(run.store, new), seen)
    entries: list[Json] = [*(parent.document(REPORT_JSON)["history"] if parent.version else []), latest]
    for entry in entries:
        for batch in entry["batches"]:
            batch["removed"] = batch["batch"] not in accepted
    return entries


def _test(run: Run, parent: PublishedMap, arrived: pd.DataFrame, seen: list[str]) -> Json:
    """The parent's scores on each new batch, and on all of them together."""
    table = unseen_profiles(run.store, arrived, seen)
    sites = profile_sites(table)
    compared = _observed_and_predicted(run, parent, table, sites) if len(sites) else {}
    rows_of = sites.groupby("batch").indices
    batches = []
    for batch, count in arrived.groupby("batch")["profile_id"].nunique().items():
        rows = rows_of.get(batch, np.arange(0))
        scores = {name: _scores(*(part[rows] for part in parts)) for name, parts in compared.items()}
        batches.append({"batch": batch, "profiles": count, "already_seen": count - len(rows), "scores": scores})
    together = {name: _scores(*parts) for name, parts in compared.items()}
    return {"batches": as_json(batches), "new_profiles": as_json(together)}


def _observed_and_predicted(
    run: Run, parent: PublishedMap, table: pd.DataFrame, sites: pd.DataFrame
) -> dict[str, tuple[Floats, Floats, Floats]]:
    """By measured property: the observations, and the prior's and the parent's summaries."""
    store, place = run.store, (sites["longitude"].to_numpy(float), sites["latitude"].to_numpy(float))
    names = [name for name in store.properties if table[source_columns(table, [name])].notna().any(axis=None)]
    prior = store.inputs.at_points(*place, run.extract).prior_summary
    previous = (
        statistics_at(parent, *store.inputs.moved_onto_map(*place, run.extract), names) if parent.version else prior
    )
    return {
        name: (
            values_to_score(table, store.properties[name], parent.layers(name), prior[name]),
            prior[name],
            previous[name],
        )
        for name in names
    }


def _scores(observed: Floats, prior: Floats, previous: Floats) -> Json | None:
    observed = np.where(np.isfinite(prior[..., 0] + previous[..., 0]), observed, np.nan)
    found: Json = {"profiles": np.isfinite(observed).any(axis=1).sum()}
    for name, summary in {"prior": prior, "previous": previous}.items():
        if not (scores := score(observed, summary)):
            return None
        found[name] = {key: scores[key] for key in _KEPT_SCORES}
    return found
