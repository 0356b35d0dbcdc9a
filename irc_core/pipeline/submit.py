"""Check a batch of profiles and enter it in the ledger."""

import hashlib
import io
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd

from irc_core.errors import InputError
from irc_core.observations.guard import review
from irc_core.observations.harmonise import profile_sites
from irc_core.observations.options import ReadOptions
from irc_core.observations.reader import read_profiles
from irc_core.observations.reading import Reading
from irc_core.pipeline.problem import sampling_period, source_columns, without_training_sites
from irc_core.store import layout
from irc_core.store.batch_catalog import ITEM, TABLE, batch_item
from irc_core.store.ledger import Batch, change_ledger, read_ledger
from irc_core.store.storage import digest, printable, require_conditional_writes, to_json
from irc_core.store.store import Store

FINDINGS = "findings.csv"


@dataclass(frozen=True)
class Submission:
    batch: Batch
    is_new: bool
    replaced: list[str] = field(default_factory=list)  # ids of the batches whose place it takes
    findings: list[str] = field(default_factory=list)


def submit(
    store: Store, files: Sequence[Path], options: ReadOptions, source: str, stamp: str | None = None
) -> Submission:
    """Add local files as one batch. If they cannot be used, raise ``InputError`` and leave the store as it was.

    ``source`` says where they came from. A watched source also gives its ``stamp``, and replaces its earlier batch.
    """
    options = options.over(store.settings.reading)
    batch = identify(files, options, source)
    require_conditional_writes(store.storage)
    before = read_ledger(store.storage)
    known = before.get(batch.id)
    findings: list[str] = []
    if known and known.state != "rejected":
        batch = known.model_copy(update={"sources": batch.sources})
    else:
        reading = read_profiles(files, options, store.settings.known_properties, store.inputs.on_map)
        hold, notes = _judge(store, reading)
        findings = [*reading.summary(), *notes]
        batch = _save(
            store, batch.model_copy(update={"state": "held" if hold else "accepted", "reason": hold}), files, reading
        )
    after = change_ledger(store.storage, lambda ledger: ledger.record(batch, stamp))
    replaced = [old.id for old in before.batches if not after.get(old.id)]
    return Submission(after.get(batch.id) or batch, known is None or known.state == "rejected", replaced, findings)


def identify(files: Sequence[Path], options: ReadOptions, source: str) -> Batch:
    """The same files with the same reading options are one batch, whatever they are called."""
    checksum = hashlib.sha256("".join(sorted(map(_sha256, files))).encode()).hexdigest()
    chosen = options.model_dump(mode="json", exclude_defaults=True)
    received = datetime.now(UTC).isoformat(timespec="seconds")
    return Batch(
        id=digest(checksum, chosen),
        checksum=checksum,
        state="accepted",
        name=printable(files[0].name),
        sources=[printable(source)],
        received=received,
        options=chosen,
    )


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _judge(store: Store, reading: Reading) -> tuple[str | None, list[str]]:
    """Why the batch should be held, if it should, and its smaller oddities."""
    table = reading.table
    measured = [name for name in store.properties if table[source_columns(table, [name])].notna().any(axis=None)]
    if not measured:
        raise InputError(
            f"The batch measures none of the mapped properties ({', '.join(store.properties)}). "
            "See how its columns are read with `soil-irc check`."
        )
    sites = profile_sites(table)
    summaries = store.inputs.at_points(sites["longitude"].to_numpy(), sites["latitude"].to_numpy()).prior_summary
    verdict = review(
        table,
        {name: (store.properties[name], store.manifest.properties[name].layers, summaries[name]) for name in measured},
    )
    notes = list(verdict.notes)
    if left_out := without_training_sites(store, sites)[1]:
        notes.append(f"Updates leave out {left_out:,} of {len(sites):,} profiles, because the prior was trained there.")
    if trained := sorted(reading.databases & set(store.manifest.prior.trained_on)):
        return f"It comes from {' and '.join(trained)}, which trained the prior and so cannot also correct it.", notes
    return reading.hold or verdict.hold, notes


def _save(store: Store, batch: Batch, files: Sequence[Path], reading: Reading) -> Batch:
    """Write the batch's files. They count for nothing until the ledger names them."""
    table = reading.table
    bbox = (table["longitude"].min(), table["latitude"].min(), table["longitude"].max(), table["latitude"].max())
    batch = batch.model_copy(
        update={"profiles": table["profile_id"].nunique(), "horizons": len(table), "bbox": tuple(map(float, bbox))}
    )
    contents = {TABLE: _geoparquet(table), FINDINGS: reading.rejected_csv()}
    names = [path.name for path in files]
    contents |= {
        f"original/{f'{index}-' if names.count(path.name) > 1 else ''}{printable(path.name)}": path.read_bytes()
        for index, path in enumerate(files)
    }
    folder = layout.batch_folder(batch.id)
    stored = {key: store.storage.write_once(f"{folder}/{key}", content) for key, content in contents.items()}
    item = batch_item(batch, stored, list(table.columns), sampling_period(table))
    store.storage.write_once(f"{folder}/{ITEM}", to_json(item))
    return batch


def _geoparquet(table: pd.DataFrame) -> bytes:
    import pyarrow
    import pyarrow.parquet
    import shapely

    points = shapely.to_wkb(shapely.points(table["longitude"], table["latitude"]))
    arrow = pyarrow.Table.from_pandas(table.assign(geometry=points), preserve_index=False)
    geo = {
        "version": "1.1.0",
        "primary_column": "geometry",
        "columns": {"geometry": {"encoding": "WKB", "geometry_types": ["Point"]}},
    }
    file = io.BytesIO()
    pyarrow.parquet.write_table(
        arrow.replace_schema_metadata(arrow.schema.metadata | {b"geo": to_json(geo)}), file, compression="zstd"
    )
    return file.getvalue()
