"""A user's prior: a folder of rasters, a Zarr, or another store's catalog."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import pairwise

from irc_core.errors import InputError
from irc_core.soil.grid import Grid
from irc_core.soil.properties import Property
from irc_core.store import zarrs
from irc_core.store.bands import RASTER_SUFFIXES, raster_addresses, raster_bands
from irc_core.store.prior_notes import TRAINING_SITES_FILE, UNFINISHED_FILE, PriorNotes, read_notes
from irc_core.store.prior_sites import sites_behind
from irc_core.store.property_priors import PropertyPrior, from_bands, from_zarr, parse_name
from irc_core.store.published import PublishedMap, find_catalog
from irc_core.store.raw_products import refuse_raw_product
from irc_core.store.sources import file_name
from irc_core.store.storage import Storage, open_storage, redact, scheme_of

_NAMING = "{property}_{top}-{bottom}cm_{stat}.tif, as in clay_0-5cm_mean.tif; stat is mean, sd or a percentile like p05"
_UNKNOWN_PROFILES = (
    "The profiles behind the prior cannot be read, so they cannot be left out. Do not submit them again: "
    "they would count twice, and the scores would flatter the map."
)


@dataclass(frozen=True)
class PriorSource:
    properties: Mapping[str, PropertyPrior]
    notes: PriorNotes
    training_sites: bytes | None = None
    cautions: tuple[str, ...] = ()

    @cached_property
    def grid(self) -> Grid:
        """The first property's pixels, as far as any property reaches."""
        first, *others = (given.grid for given in self.properties.values())
        return reduce(Grid.extended_over, others, first.north_up())


def open_prior(source: str, known: Mapping[str, Property]) -> PriorSource:
    if file_name(source).lower().endswith((".tif", ".tiff", ".vrt")):
        addresses = raster_addresses(source)
        refuse_raw_product(source, addresses, [each for each in addresses if _is_ours(each, known)])
        return _checked(PriorSource(from_bands(raster_bands(addresses)), PriorNotes()), source, known)
    if find_catalog(source):
        return _checked(_from_catalog(PublishedMap.open(source)), source, known)
    storage = open_storage(source)
    if zarrs.is_zarr(storage):
        return _checked(PriorSource(from_zarr(storage.url), PriorNotes()), source, known)
    return _checked(_from_folder(storage, source, known), source, known)


def _from_folder(storage: Storage, source: str, known: Mapping[str, Property]) -> PriorSource:
    notes = read_notes(storage)
    on_web = scheme_of(source).startswith("http")
    names = list(notes.files) if on_web and notes and notes.files else storage.names()
    if not names:
        raise InputError(f"The prior {redact(source)} is empty or does not exist. Check the path.")
    if UNFINISHED_FILE in names:
        raise InputError(f"The prior {redact(source)} is not whole. Wait for the run that writes it, or remove it.")
    rasters = [storage.address(name) for name in names if name.lower().endswith(RASTER_SUFFIXES) and name[0] != "."]
    ours = [address for address in rasters if _is_ours(address, known)]
    stores = [storage.address(name) for name in names if name.endswith(".zarr")]
    if notes is None and not stores:
        below = [] if ours or on_web else [storage.address(entry.key) for entry in storage.entries()]
        refuse_raw_product(source, below or rasters, ours)
    for name in (file_name(address) for address in rasters if address not in ours):
        if re.match(rf"({'|'.join(known)})[_ -]\d", name.lower()):
            raise InputError(f"The prior's {name} would be left out. Remove it, or name it {_NAMING}.")
    properties = from_bands(raster_bands([each for each in rasters if parse_name(file_name(each).rpartition(".")[0])]))
    for address in stores:
        properties |= from_zarr(address)
    sites = storage.read(TRAINING_SITES_FILE) if storage.exists(TRAINING_SITES_FILE) else None
    return PriorSource(properties, notes or PriorNotes(), sites)


def _is_ours(address: str, known: Mapping[str, Property]) -> bool:
    parsed = parse_name(file_name(address).rpartition(".")[0])
    return parsed is not None and parsed[0] in known


def _from_catalog(published: PublishedMap) -> PriorSource:
    properties: dict[str, PropertyPrior] = {}
    for name in published.properties:
        properties |= from_zarr(published.values_address(name))
    inherited = PriorNotes.model_validate(published.catalog["irc:prior"])
    credit = " ".join(filter(None, [published.citation, inherited.attribution]))
    title = f"{published.catalog['title']}, version {published.version}"
    changes = {"title": title, "attribution": credit, "license": published.catalog["irc:license"], "scores": {}}
    sites = sites_behind(published)
    cautions = (_UNKNOWN_PROFILES,) if sites is None and published.version > 0 else ()
    return PriorSource(properties, inherited.model_copy(update=changes), sites, cautions)


def _checked(prior: PriorSource, source: str, known: Mapping[str, Property]) -> PriorSource:
    if not prior.properties:
        raise InputError(
            f"{redact(source)} holds no prior. Name its files {_NAMING}. "
            "For a published product's own files, use `soil-irc prior import`."
        )
    for name, given in prior.properties.items():
        if name not in known:
            raise InputError(
                f"The prior holds '{name}', which is none of {', '.join(known)}. Rename it, define it under "
                f"[properties.{name}] in a settings file, or for a published product use `soil-irc prior import`."
            )
        if any(layer.thickness <= 0 for layer in given.layers) or any(
            a.bottom > b.top for a, b in pairwise(given.layers)
        ):
            labels = ", ".join(layer.label for layer in given.layers)
            raise InputError(f"The prior's layers of {name} overlap or have no thickness: {labels}. Keep one set.")
    ordered = replace(prior, properties={name: prior.properties[name] for name in known if name in prior.properties})
    affine = next(iter(ordered.properties.values())).grid.affine
    if affine.b or affine.d:
        raise InputError(f"The grid of {redact(source)} is rotated. Warp it to north-up, for example with `rio warp`.")
    return ordered
