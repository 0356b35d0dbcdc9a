"""The STAC documents of one version. Links are relative, and nothing tells of a profile or of a batch's file."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

import pystac
from pyproj import CRS

from irc_core.pipeline.run import Run
from irc_core.pipeline.tile_record import AssetRecord
from irc_core.soil.grid import Tile
from irc_core.store import layout
from irc_core.store.stac_fields import EXTENSIONS, Attachment, Link, box_geometry, file_fields
from irc_core.store.thumbnails import COLOUR_MAP
from irc_core.store.versions import Document

METHOD_DOI = "10.5194/soil-12-665-2026"
_MEDIA_TYPES = {"tif": str(pystac.MediaType.COG), "png": "image/png", "vrt": "application/xml"}
_SHARED_EXTENSIONS = ("raster", "version", "file", "processing", "scientific", "render")


class VersionCatalog:
    def __init__(self, run: Run) -> None:
        self.run, self.outcomes = run, run.outcomes
        self.manifest, self.about = run.store.manifest, run.plan.settings.catalog
        self.moment = datetime.fromisoformat(run.plan.datetime)
        self.uses = {name: group.run for group in run.plan.groups.values() for name in group.properties}
        self.prior_credit = self.about.prior_attribution or self.manifest.prior.attribution
        source = self.about.citation or ". ".join(filter(None, [self.about.provider, self.about.title]))
        self.citation = f"{source.rstrip('.')}. Version {run.version} ({run.name}), {self.moment:%Y-%m-%d}."
        authority = CRS(self.manifest.grid.crs).to_authority(min_confidence=100)
        self.projection = {"proj:code": authority and ":".join(authority), "proj:wkt2": self.manifest.grid.crs}
        # Here, because pyproj sets up a transformer anew in each thread.
        self.bboxes = {tile: self.manifest.grid.window(tile).lonlat_bounds for tile in run.tiles}

    def item(self, name: str, tile: Tile, assets: Mapping[str, AssetRecord]) -> Document:
        grid = self.manifest.grid.window(tile)
        placement = {
            "proj:shape": list(grid.shape),
            "proj:transform": list(grid.transform),
            "proj:bbox": list(grid.bounds),
        }
        bbox = self.bboxes[tile]
        item = pystac.Item(
            f"{name}-v{self.run.version}-{tile.id}",
            box_geometry(bbox),
            list(bbox),
            self.moment,
            self.projection | placement | self._provenance(name) | self._processing(name),
            stac_extensions=[EXTENSIONS[extension] for extension in ("projection", *_SHARED_EXTENSIONS)],
            collection=name,
        )
        stored = {key: self._asset(record, f"{self._data(name)}/{tile.id}") for key, record in assets.items()}
        links = [Link(relation, "./collection.json") for relation in ("parent", "collection")]
        return _document(item, links + self._shared_links(name)) | {
            "assets": stored | {"values": self._values_asset(name)}
        }

    def collection(
        self,
        name: str,
        tile_assets: Mapping[str, AssetRecord],
        whole_map: Mapping[str, AssetRecord],
        attachments: Sequence[Attachment],
    ) -> Document:
        soil_property, prior = self.run.store.properties[name], self.manifest.properties[name]
        depths = ", ".join(layer.label for layer in prior.layers)
        kept = [f"{label} keeps its prior: {why}" for label, why in self.outcomes[name]["kept_prior"].items()]
        host: list[Any] = ["producer", "licensor"]
        collection = pystac.Collection(
            name,
            "\n\n".join(
                [
                    f"{soil_property.title} ({soil_property.unit}) at {depths}: mean, median and 90 % interval.",
                    self._lineage(name),
                    *kept,
                ]
            ),
            pystac.Extent(
                pystac.SpatialExtent([list(self.manifest.grid.lonlat_bounds)]),
                pystac.TemporalExtent([[self.moment, self.moment]]),
            ),
            title=soil_property.title,
            stac_extensions=[EXTENSIONS[extension] for extension in _SHARED_EXTENSIONS],
            extra_fields=self._provenance(name) | {"irc:kept_prior": self.outcomes[name]["kept_prior"]},
            license=self.about.license,
            keywords=["soil", name],
            providers=[pystac.Provider(self.about.provider, roles=host, url=self.about.provider_url or None)]
            if self.about.provider
            else None,
        )
        assets = {key: self._asset(record, self._data(name)) for key, record in whole_map.items()}
        for attached in attachments:
            described = {
                "href": f"../{attached.file}",
                "type": attached.media_type,
                "title": attached.title,
                "roles": ["metadata"],
            }
            assets[attached.file.replace(".", "_")] = described | file_fields(attached.content)
        items = [Link("item", f"./{tile.id}.json", "application/geo+json") for tile in self.run.tiles]
        return _document(collection, [Link("parent", f"../{layout.CATALOG}"), *self._shared_links(name), *items]) | {
            "summaries": {field: [value] for field, value in self._processing(name).items()},
            "item_assets": {key: _describe(record) for key, record in tile_assets.items()},
            "assets": assets | {"values": self._values_asset(name)},
        }

    def own_root(self, attachments: Sequence[Attachment]) -> Document:
        """The version's own catalog, which never changes: the address to cite."""
        current = Link("latest-version", f"../../{layout.CATALOG}", title="The current version")
        return self._root(".", attachments, [current, _viewer_link(f"../../index.html#version={self.run.version}")])

    def store_root(self, attachments: Sequence[Attachment]) -> Document:
        """The same catalog as it stands at the top of ``maps/``."""
        return self._root(f"./{layout.version_folder(self.run.name)}", attachments, [_viewer_link("./index.html")])

    def _root(self, folder: str, attachments: Sequence[Attachment], further: list[Link]) -> Document:
        plan, properties = self.run.plan, self.run.store.properties
        made = f"Version {self.run.version}: " + (
            "the prior, corrected with soil profiles." if plan.batches else "the prior."
        )
        fields = {
            "version": str(self.run.version),
            "irc:format": layout.FORMAT,
            "irc:run": plan.run,
            "irc:datetime": plan.datetime,
            "irc:fingerprint": plan.fingerprint,
            "irc:citation": self.citation,
            "irc:license": self.about.license,
            "irc:prior": self.manifest.prior.model_dump(mode="json") | {"attribution": self.prior_credit},
            "irc:grid": vars(self.manifest.grid) | {"code": self.projection["proj:code"]},
            "irc:bbox": list(self.manifest.grid.lonlat_bounds),
            "irc:tile_size": plan.settings.tile_size,
            "irc:tiles": plan.tiles,
            "irc:has_coarse": self.run.is_large,
            "irc:notes": plan.notes,
            "irc:properties": {
                name: {
                    "definition": vars(properties[name]),
                    "layers": prior.layers,
                    "usual_range": prior.usual_range,
                    "run": self.uses[name],
                    "skill": self.outcomes[name]["evidence"].get("skill"),
                    "kept_prior": self.outcomes[name]["kept_prior"],
                }
                for name, prior in self.manifest.properties.items()
            },
        }
        description = "\n\n".join(
            filter(None, [self.about.description, made, self.prior_credit and f"Prior: {self.prior_credit}"])
        )
        catalog = pystac.Catalog("soil-map", description, self.about.title, [EXTENSIONS["version"]], fields)
        children = [
            Link("child", f"{folder}/{name}/collection.json", title=properties[name].title) for name in properties
        ]
        attached = [Link("describedby", f"{folder}/{each.file}", each.media_type, each.title) for each in attachments]
        return _document(catalog, [Link("root", f"./{layout.CATALOG}"), *children, *attached, *further])

    def _provenance(self, name: str) -> dict[str, Any]:
        prior, outcome = self.manifest.properties[name], self.outcomes[name]
        style = {"rescale": [list(prior.usual_range)], "colormap_name": COLOUR_MAP, "nodata": "nan"}
        keys = {layer.asset_key("mean"): f"Mean, {layer.label}" for layer in prior.layers}
        fields = {
            "version": str(self.run.version),
            "sci:citation": self.citation,
            "sci:publications": [
                {"doi": METHOD_DOI, "citation": "Xu, Scudiero, Anderson and Chaney (2026), SOIL 12, 665."}
            ],
            "renders": {key: {"title": title, "assets": [key], **style} for key, title in keys.items()},
            "irc:profiles": outcome["profiles"],
            "irc:sampling_period": outcome["sampling_period"],
            "irc:skill": outcome["evidence"].get("skill"),
        }
        return {field: value for field, value in fields.items() if value is not None}

    def _processing(self, name: str) -> dict[str, Any]:
        return {"processing:software": {"soil-irc": self.run.plan.release}, "processing:lineage": self._lineage(name)}

    def _lineage(self, name: str) -> str:
        prior = self.manifest.prior.title + (f" ({self.prior_credit})" if self.prior_credit else "")
        if not (count := self.outcomes[name]["profiles"]):
            return f"{prior}, with no profiles."
        method = f"iterative residual correction, {self.run.plan.settings.correction.method} method"
        return f"{prior}, updated with {count:,} profiles by {method}."

    def _shared_links(self, name: str) -> list[Link]:
        links = [Link("root", f"../{layout.CATALOG}")]
        if self.run.version > 0:
            links.append(
                Link(
                    "derived_from",
                    f"../../{self.run.plan.prior_run}/{name}/collection.json",
                    title="The prior, version 0",
                )
            )
        if self.manifest.prior.url:
            links.append(Link("via", self.manifest.prior.url, "text/html", self.manifest.prior.title))
        return links

    def _data(self, name: str) -> str:
        """The property's rasters, seen from its collection."""
        return (
            f"../../../{layout.data_folder(self.uses[name], name)}"
            if self.uses[name] != self.run.name
            else f"../data/{name}"
        )

    def _values_asset(self, name: str) -> Document:
        # Without the role "data", which would make raster clients try to load it as a band.
        title = "The weighted values of the whole map"
        return {
            "href": f"{self._data(name)}/{layout.VALUES_ZARR}",
            "type": "application/vnd+zarr",
            "title": title,
            "roles": ["distribution"],
        }

    @staticmethod
    def _asset(record: AssetRecord, folder: str) -> Document:
        return {"href": f"{folder}/{record.file}", **_describe(record), **record.file_fields}


def _viewer_link(href: str) -> Link:
    return Link("alternate", href, "text/html", "Map viewer")


def _describe(record: AssetRecord) -> Document:
    kind = record.file.rpartition(".")[2]
    if kind == "png":
        return {"type": _MEDIA_TYPES[kind], "title": record.title, "roles": ["thumbnail"]}
    band = {"data_type": "float32", "nodata": "nan"} | ({"unit": record.unit} if record.unit else {})
    role = "overview" if record.file.startswith("coarse/") else "data"
    return {"type": _MEDIA_TYPES[kind], "title": record.title, "roles": [role], "raster:bands": [band]}


def _document(stac_object: pystac.STACObject, links: list[Link]) -> Document:
    return stac_object.to_dict(include_self_link=False, transform_hrefs=False) | {
        "links": [link.to_dict() for link in links]
    }
