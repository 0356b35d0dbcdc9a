"""What a user asks of an export, checked against the map and settled before anything is read."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from irc_core.errors import InputError
from irc_core.evaluation.report.wording import listed
from irc_core.products import targets
from irc_core.products.layering import Layering, common_layers, parse_layers
from irc_core.products.presets import Preset, preset_named
from irc_core.products.regrid import Regridder
from irc_core.products.selection import split_names
from irc_core.products.variables import DERIVED, Variable, mapped_variable, sources_of
from irc_core.soil.grid import Grid
from irc_core.soil.properties import PROPERTIES, TEXTURE
from irc_core.soil.statistics import STATISTICS
from irc_core.store.published import PublishedMap

MAX_REALISATIONS, MAX_FILL_CELLS = 10_000, 256
USDA_SILT_LIMIT_UM = 50


@dataclass(frozen=True)
class ExportOptions:
    """The options of ``soil-irc export``, under the same names."""

    preset: str | None = None
    variables: Sequence[str] = ()
    layers: str | Sequence[float] | Sequence[tuple[float, float]] | None = None
    bbox: str | Sequence[float] | None = None
    resolution: str | float | Sequence[float] | None = None
    crs: str | None = None
    template: str | Path | None = None
    fill_gaps: int = 0
    extend_depth: bool = False
    realisations: int = 0
    seed: int = 0

    def __post_init__(self) -> None:
        limits = {"realisations": MAX_REALISATIONS, "fill_gaps": MAX_FILL_CELLS, "seed": 2**63 - 1}
        for name, most in limits.items():
            if not 0 <= getattr(self, name) <= most:
                raise InputError(f"--{name.replace('_', '-')} must be from 0 to {most:,}, not {getattr(self, name)}.")
        if self.template and (self.resolution is not None or self.crs):
            raise InputError("A --template sets the resolution and the CRS. Leave out --resolution and --crs.")


class Request:
    def __init__(self, published: PublishedMap, options: ExportOptions, north_up: bool) -> None:
        """``north_up`` is for rasters. Otherwise rows run as in the template, or for a preset from south to north."""
        self.published, self.options = published, options
        self.preset: Preset | None = preset_named(options.preset) if options.preset else None
        self.percentiles = {f"{name}_{each}": (name, each) for name in published.properties for each in STATISTICS[1:]}
        self.variables = self._variables()
        self.inputs = {variable.name: self._inputs(variable) for variable in self.variables}
        mapped = {name: published.layers(self.source(name)[0]) for names in self.inputs.values() for name in names}
        given = self.preset.boundaries_cm if self.preset and options.layers is None else options.layers
        self.layers = common_layers(mapped) if given is None else parse_layers(given)
        self.layering = Layering(mapped, self.layers, options.extend_depth)
        grid = self._grid()
        if north_up or (self.preset and not options.template):
            grid = grid.with_rows_running(northward=not north_up)
        self.grid, self.regridder = grid, Regridder(published.grid, published.tiles_in, grid)
        self._refuse_averaged_percentiles()

    def source(self, name: str) -> tuple[str, str]:
        """The property and the statistic of an input."""
        return self.percentiles.get(name, (name, "mean"))

    def notes(self) -> list[str]:
        """What the user should know of the result."""
        notes: list[str] = []
        left_empty: dict[str, list[str]] = {}
        for name in self.layering.sources:
            if layers := self.layering.uncovered(name):
                left_empty.setdefault(", ".join(layer.label for layer in layers), []).append(name)
        for labels, names in left_empty.items():
            advice = "" if self.options.extend_depth else " --extend-depth carries the deepest layer down."
            notes.append(f"Left empty: {labels}, which the map of {', '.join(names)} does not wholly cover.{advice}")
        limit = self.published.catalog["irc:prior"].get("silt_limit_um")
        if limit not in (None, USDA_SILT_LIMIT_UM) and set(self.layering.sources) & set(TEXTURE):
            notes.append(
                f"This map's silt ends at {limit:g} µm. USDA classes and the pedotransfer functions assume "
                f"{USDA_SILT_LIMIT_UM} µm, and nothing was converted."
            )
        return notes

    def _variables(self) -> list[Variable]:
        mapped = self.published.properties
        offered: dict[str, tuple[Variable, ...]]
        offered = {name: (mapped_variable(PROPERTIES[name]),) for name in PROPERTIES if sources_of(name, mapped)}
        offered |= DERIVED | {name: (mapped_variable(mapped[name]),) for name in mapped}
        known = {variable.name: (variable,) for group in DERIVED.values() for variable in group} | offered
        known |= {key: (mapped_variable(mapped[name], each),) for key, (name, each) in self.percentiles.items()}
        variables = list(self.preset.variables if self.preset else ())
        for name in split_names(self.options.variables) or (() if self.preset else mapped):
            if not (found := known.get(name) or known.get(name.lower().replace("-", "_"))):
                raise InputError(
                    f"There is no variable '{name}'. The variables are {', '.join(offered)}, "
                    f"and percentiles such as {next(iter(self.percentiles))}."
                )
            variables += found
        # File systems that ignore case could not hold both SAND and sand.
        distinct = {variable.name.lower(): variable for variable in reversed(variables)}
        return [distinct[name] for name in dict.fromkeys(variable.name.lower() for variable in variables)]

    def _inputs(self, variable: Variable) -> list[str]:
        mapped = [*self.published.properties, *self.percentiles]
        group = self.preset.variables if self.preset and variable in self.preset.variables else None
        needs = dict.fromkeys(need for each in group or [variable] for need in each.needs)
        if lacking := [need for need in needs if not sources_of(need, mapped)]:
            names = listed([{"som": "som (or soc)", "soc": "soc (or som)"}.get(name, name) for name in lacking])
            what = f"The preset {self.options.preset}" if group else variable.name
            raise InputError(
                f"{what} needs {names}, which the map lacks. It has {', '.join(self.published.properties)}."
            )
        stones = ["cfvo"] if variable.corrects_for_stones and "cfvo" in mapped else []
        return list(dict.fromkeys(source for need in variable.needs for source in sources_of(need, mapped))) + stones

    def _grid(self) -> Grid:
        options, grid = self.options, self.published.grid
        box = None if options.bbox is None else targets.parse_box(options.bbox)
        if options.crs or options.resolution is not None:
            crs = options.crs or (self.preset.crs if self.preset else None)
            return targets.regular_grid(grid, crs, options.resolution, box)
        if options.template:
            from irc_core.products.templates import template_grid

            grid = template_grid(options.template)
        return targets.cropped(grid, box) if box else grid

    def _refuse_averaged_percentiles(self) -> None:
        for name in self.layering.sources.keys() & self.percentiles.keys():
            if self.options.realisations:
                raise InputError(f"Members have no {name} of their own. Export it without --realisations.")
            if not self.regridder.is_native or not set(self.layers) <= set(self.published.layers(self.source(name)[0])):
                raise InputError(
                    f"{name} is a percentile, which cannot be averaged over cells or layers. "
                    "Export --realisations, and take the percentile of the members."
                )
