"""An export's arrays and attributes under the CF conventions, whichever format holds them."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pyproj import CRS

from irc_core.products.error_model import ErrorModel
from irc_core.products.request import Request
from irc_core.products.upscale import FLAG, FLAGS, MAPPED_FRACTION
from irc_core.products.variables import Variable
from irc_core.release import RELEASE
from irc_core.store import layout
from irc_core.store.storage import redact, scheme_of

MEMBER, GRID_MAPPING = "realization", "crs"
RUN_ATTRIBUTE = "soil_irc_run"  # also tells an export from a user's own files
LONGITUDE, LATITUDE = "lon", "lat"
NO_CLASS = -1
_UNSET = ("None", "False", "0")

_DEGREES = {
    LONGITUDE: {"standard_name": "longitude", "long_name": "longitude", "units": "degrees_east"},
    LATITUDE: {"standard_name": "latitude", "long_name": "latitude", "units": "degrees_north"},
}
_AVERAGES = {
    "mean": "{depth}: mean area: mean",
    "log": "{depth}: mean area: mean (geometric)",
    "total": "{depth}: sum area: mean",
    "class": "{depth}: area: mode",
}


@dataclass(frozen=True)
class Array:
    dimensions: tuple[str, ...]
    attributes: dict[str, Any]
    values: NDArray[Any] | None = None  # None for the arrays that are written block by block
    is_class: bool = False

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.values.dtype if self.values is not None else np.dtype(np.int8 if self.is_class else np.float32)

    @property
    def fill_value(self) -> float | None:
        return None if self.values is not None else NO_CLASS if self.is_class else np.nan


class Description:
    def __init__(self, request: Request, model: ErrorModel | None, notes: list[str]) -> None:
        self.request, self.grid, self.layers = request, request.grid, request.layers
        self.members, self.crs = request.options.realisations, CRS(request.grid.crs)
        self.depth = request.preset.depth_dimension if request.preset else "depth"
        self.plane = (LATITUDE, LONGITUDE) if self.crs.is_geographic else ("y", "x")
        self.sizes = {self.depth: len(self.layers), **dict(zip(self.plane, self.grid.shape, strict=True)), "bounds": 2}
        self.sizes |= {MEMBER: self.members} if self.members else {}
        self.fields = {variable.name: self._field(variable) for variable in request.variables} | self._quality()
        self.arrays = self._coordinates() | self.fields
        self.attributes = self._provenance(model, notes)

    @property
    def _placed(self) -> dict[str, str]:
        return {"grid_mapping": GRID_MAPPING} | ({} if self.crs.is_geographic else {"coordinates": "lat lon"})

    def _field(self, variable: Variable) -> Array:
        inputs = self.request.inputs[variable.name]
        remarks = [
            variable.method and f"By {variable.method}, at each pixel and depth before averaging.",
            inputs != [variable.name] and f"From {', '.join(inputs)}.",
            variable.corrects_for_stones and "cfvo" not in inputs and "The map has no coarse fragments to subtract.",
            variable.upper is not None and f"At most {variable.upper:g}.",
        ]
        attributes: dict[str, Any] = {
            "long_name": variable.title,
            "units": variable.units,
            "cell_methods": _AVERAGES[variable.average].format(depth=self.depth),
            "comment": " ".join(remark for remark in remarks if remark),
            "ancillary_variables": f"{FLAG} {MAPPED_FRACTION}",
        }
        attributes = {name: value for name, value in attributes.items() if value} | self._placed
        if variable.legend:
            attributes["flag_values"] = np.arange(1, len(variable.legend) + 1, dtype=np.int8)
            attributes["flag_meanings"] = " ".join(name.replace(" ", "_") for name in variable.legend)
        members = (MEMBER,) if self.members else ()
        return Array((*members, self.depth, *self.plane), attributes, is_class=bool(variable.legend))

    def _quality(self) -> dict[str, Array]:
        flag = {
            "long_name": "Where values come from elsewhere; 0 where they are as mapped",
            "standard_name": "status_flag",
            "flag_masks": np.array(list(FLAGS.values()), np.int8),
            "flag_meanings": " ".join(FLAGS),
        }
        fraction = {"long_name": "Share of the cell that the averages rest on", "units": "1"}
        dimensions = (self.depth, *self.plane)
        return {
            FLAG: Array(dimensions, flag | self._placed, is_class=True),
            MAPPED_FRACTION: Array(dimensions, fraction | self._placed),
        }

    def _coordinates(self) -> dict[str, Array]:
        x, y = self.grid.coordinates(np.arange(self.grid.height + 1), np.arange(self.grid.width + 1), offset=0)
        vertical = {"standard_name": "depth", "long_name": "Depth below the surface", "units": "cm", "positive": "down"}
        arrays = _axis(self.depth, np.array(self.layers, float), vertical | {"axis": "Z"})
        for name, axis, edges in zip(self.plane, "YX", (y, x), strict=True):
            metres = self.crs.axis_info[0].unit_conversion_factor
            projected = {
                "standard_name": f"projection_{name}_coordinate",
                "long_name": f"{name} coordinate",
                "units": "m" if metres == 1 else f"{metres!r} m",
            }
            bounds = np.column_stack([edges[:-1], edges[1:]]).astype(float)
            arrays |= _axis(name, bounds, _DEGREES.get(name, projected) | {"axis": axis})
        if not self.crs.is_geographic:
            arrays |= {name: Array(self.plane, attributes) for name, attributes in _DEGREES.items()}
        if self.members:
            about = {"standard_name": "realization", "long_name": "Ensemble member", "units": "1"}
            arrays[MEMBER] = Array((MEMBER,), about, np.arange(1, self.members + 1, dtype=np.int32))
        mapping = self.crs.to_cf() | {"GeoTransform": " ".join(map(str, self.grid.affine.to_gdal()))}
        return arrays | {GRID_MAPPING: Array((), mapping, np.array(0, np.int32))}

    def _provenance(self, model: ErrorModel | None, notes: list[str]) -> dict[str, Any]:
        published, preset, options = self.request.published, self.request.preset, self.request.options
        catalog, prior = published.catalog, published.catalog["irc:prior"]
        given = {name: value for name, value in vars(options).items() if np.size(value) and str(value) not in _UNSET}
        given |= {"seed": options.seed} if self.members else {}
        given |= {"template": redact(str(options.template)).rstrip("/").rpartition("/")[2]} if options.template else {}
        address = published.maps.address(published.key_of(layout.CATALOG))
        attributes = {
            "Conventions": "CF-1.11",
            "title": catalog.get("title", "Soil map") + (f", for {preset.title}" if preset else ""),
            "source": f"Version {published.version} of a soil-irc map. Prior: {prior['title']}. {prior['attribution']}",
            "history": f"Exported by soil-irc {RELEASE} with {json.dumps(given, default=_plain)}",
            "references": published.citation,
            "license": catalog["irc:license"],
            "comment": " ".join(notes),
            "soil_irc_version": np.int32(published.version),
            RUN_ATTRIBUTE: published.run,
            "soil_irc_datetime": catalog["irc:datetime"],
            "soil_irc_catalog": redact(address) if scheme_of(address) else None,
            "soil_irc_error_model": model and model.model_dump_json(),
            "silt_limit_um": prior.get("silt_limit_um"),
        }
        return {name: value for name, value in attributes.items() if value not in (None, "")}


def without_numpy(attributes: dict[str, Any]) -> dict[str, Any]:
    plain: dict[str, Any] = json.loads(json.dumps(attributes, default=_plain))
    return plain


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)


def _axis(name: str, bounds: NDArray[Any], attributes: dict[str, Any]) -> dict[str, Array]:
    centres = bounds.mean(axis=1).round(10)
    return {
        name: Array((name,), attributes | {"bounds": f"{name}_bounds"}, centres),
        f"{name}_bounds": Array((name, "bounds"), {}, bounds.clip(-90, 90) if name == LATITUDE else bounds),
    }
