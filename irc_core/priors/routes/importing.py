"""``prior import``: a published product's own files, as a prior in physical units."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from irc_core.arrays import Bools, Floats
from irc_core.errors import InputError
from irc_core.parallel import on_all_cores
from irc_core.pipeline.describe import MAX_SHARE_OUT_OF_BOUNDS
from irc_core.priors.products import Product, Variable, known_products, load_product
from irc_core.priors.routes.folder import MadePrior, PriorFolder, new_prior, require_room
from irc_core.priors.routes.job import EVERYTHING, Job
from irc_core.priors.routes.maps import read_summary, require_independent
from irc_core.priors.routes.points import Profiles, ProfileSource, scores_by_depth
from irc_core.priors.routes.product_files import Key, ProductBand, find_bands, read_mosaic
from irc_core.priors.routes.region import spanning
from irc_core.soil.depths import Layer
from irc_core.soil.grid import Tile
from irc_core.soil.mending import CENTRE_OUT_OF_BOUNDS, mend_statistics
from irc_core.soil.properties import TEXTURE, Property
from irc_core.soil.weighting import percentile_level
from irc_core.store.prior_notes import PriorNotes
from irc_core.store.prior_source import open_prior
from irc_core.store.storage import redact

_TEXTURE_SUMS = (60, 140)
_LEAST_SAND_AND_CLAY = 10  # %
_LEAST_DENSITY = 0.03  # g/cm³, which is less than any peat


@dataclass
class _LayerImport:
    """One layer of one property: where it comes from, and what was met on the way."""

    soil_property: Property
    variable: Variable
    layer: Layer
    sources: dict[str, list[list[ProductBand]]]  # by statistic, the files of each depth that it averages
    mended: Counter[str] = field(default_factory=Counter)
    pixels: int = 0
    total: float = 0
    highest: float = 0

    @property
    def centres(self) -> list[ProductBand]:
        return self.sources["mean" if "mean" in self.sources else "p50"][0]

    @property
    def fits_unconverted(self) -> bool:
        """The stored numbers would be possible values as they stand."""
        return self.highest * self.variable.divisor <= self.soil_property.upper

    def write(self, folder: PriorFolder, tile: Tile, wanted: Bools) -> None:
        target = folder.grid.window(tile)
        stored = {
            name: np.mean([read_mosaic(bands, target) for bands in depths], axis=0)
            for name, depths in self.sources.items()
        }
        decoded = self.variable.decode(stored)
        names = sorted(decoded, key=lambda name: (percentile_level(name) or 0, name))
        stack: Floats = np.where(wanted, np.array([[decoded[name]] for name in names], np.float32), np.float32("nan"))
        self.mended += mend_statistics(stack, names, self.soil_property)
        centre = stack[names.index("mean" if "mean" in names else "p50")]
        if count := int(np.isfinite(centre).sum()):
            self.pixels, self.total = self.pixels + count, self.total + float(np.nansum(centre, dtype=float))
            self.highest = max(self.highest, float(np.nanmax(centre)))
            for name, values in zip(names, stack[:, 0], strict=True):
                folder.write(
                    f"{self.soil_property.name}_{self.layer.label}_{name}", tile, values, self.soil_property.unit
                )


def import_prior(
    source: str | Path, out: str | Path, product_name: str, job: Job = EVERYTHING, score_with: ProfileSource = ()
) -> MadePrior:
    destination, product = require_room(out), load_product(product_name)
    variables = [name for name, variable in product.variables.items() if job.wants(variable.property)]
    offered = [variable.property for variable in product.variables.values()]
    job.require_made(offered, f"{product.title} has {', '.join(offered)}")
    if undefined := [name for name in offered if name not in job.known]:
        raise InputError(f"The product maps '{undefined[0]}'. Define it under [properties] in a --settings file.")
    gaps: list[str] = []
    imports = _plan(find_bands(str(source), product, variables, job.region.window), product, job.known, gaps)
    made = [each.soil_property.name for each in imports]
    causes = "; ".join(gap for gap in gaps if gap.partition(" at ")[0] not in made) or "no files"
    job.require_made(made, f"{redact(str(source))} holds no such layer with a mean or a median ({causes})")
    remarks = [*product.remarks, *gaps]
    grid = job.region.grid_over(spanning([band.grid for each in imports for band in each.centres]), product.title)
    notes = PriorNotes.model_validate(product.model_dump())
    profiles = Profiles.read(score_with, grid, job.reading, job.known) if len(score_with) else None
    if profiles:
        require_independent(profiles, notes)

    with new_prior(destination, grid) as folder:
        for tile, wanted in job.tiles(grid):
            on_all_cores(partial(_LayerImport.write, folder=folder, tile=tile, wanted=wanted), imports)
        remarks += _review(imports, product)
        if profiles and any(each.pixels for each in imports):
            notes = notes.model_copy(update={"scores": {"properties": _score(folder, profiles, job.known)}})
        return folder.finish(notes, remarks, profiles.findings if profiles else ())


def _plan(
    bands: Mapping[Key, list[ProductBand]], product: Product, known: Mapping[str, Property], remarks: list[str]
) -> list[_LayerImport]:
    imports = []
    for name, variable in product.variables.items():
        statistics = list(dict.fromkeys(statistic for found, statistic, _ in bands if found == name))
        lacking = defaultdict(list)
        for layer, depths in product.layers.items() if statistics else ():
            whole = [each for each in statistics if all((name, each, depth) in bands for depth in depths)]
            if "mean" not in whole and "p50" not in whole:
                lacking["is left out, for want of a mean or a median"].append(layer.label)
                continue
            if set(whole) <= {"mean", "p50"}:
                lacking["has no spread"].append(layer.label)
            sources = {each: [bands[name, each, depth] for depth in depths] for each in whole}
            imports.append(_LayerImport(known[variable.property], variable, layer, sources))
        remarks += [f"{variable.property} at {', '.join(labels)} {what}" for what, labels in lacking.items()]
    return imports


def _review(imports: list[_LayerImport], product: Product) -> list[str]:
    """Count what was mended, and refuse numbers that cannot be in the product's own units."""
    doubt = f"The files are not as {product.title} publishes them: are they converted already, or is nodata undeclared?"
    mended: Counter[str] = Counter()
    texture = defaultdict(list)
    for each in imports:
        about, label = each.soil_property, each.layer.label
        if each.mended[CENTRE_OUT_OF_BOUNDS] > MAX_SHARE_OUT_OF_BOUNDS * each.pixels:
            share = each.mended[CENTRE_OUT_OF_BOUNDS] / each.pixels
            raise InputError(
                f"{share:.0%} of {about.name} at {label} is outside {about.lower:g}-{about.upper:g}. {doubt}"
            )
        mended.update({f"{about.name}: {{:,}} {what}": count for what, count in each.mended.items()})
        if about.name in TEXTURE and each.pixels:
            texture[label].append(each.total / each.pixels)
    for label, means in texture.items():
        if len(means) == len(TEXTURE) and not _TEXTURE_SUMS[0] < sum(means) < _TEXTURE_SUMS[1]:
            raise InputError(f"Sand, silt and clay at {label} sum to {sum(means):.0f} %. {doubt}")
    if sign := _sign_of_conversion([each for each in imports if each.pixels], product):
        raise InputError(
            f"{sign}. {doubt} If they are in physical units, give them to init --prior with a prior.json beside "
            "them, or describe their units in a --product file."
        )
    empty = [f"{each.soil_property.name} at {each.layer.label}" for each in imports if not each.pixels]
    remarks = [what.format(count) for what, count in mended.items()]
    return remarks + [f"{what} has no value in the window and is left out" for what in empty]


def _sign_of_conversion(imports: list[_LayerImport], product: Product) -> str | None:
    """Numbers that were divided once already are too low, yet stay within their bounds."""
    scaled = [each for each in imports if each.variable.divisor > 1 and each.variable.stored_as == "plain"]
    means = {(each.soil_property.name, each.layer.label): each.total / each.pixels for each in scaled}
    for (name, label), mean in means.items():
        if name == "bd" and mean < _LEAST_DENSITY:
            return f"Bulk density at {label} would be {mean:.2g} g/cm³"
        if name == "sand" and (both := mean + means.get(("clay", label), 100)) <= _LEAST_SAND_AND_CLAY:
            return f"Sand and clay at {label} would sum to {both:.0f} %"
    # The built-in products scale to whole numbers. A clip that was interpolated has fractions too, but high values.
    raw = {each.soil_property.name for each in scaled if not each.fits_unconverted}
    if product in known_products().values() and not raw & {*TEXTURE, "ph", "bd"}:
        for each in scaled:
            if each.soil_property.name not in raw and any(band.has_fractions for band in each.centres):
                highest = each.highest * each.variable.divisor
                return f"{each.soil_property.name} at {each.layer.label} is stored with fractions, up to {highest:.3g}"
    return None


def _score(folder: PriorFolder, profiles: Profiles, known: Mapping[str, Property]) -> dict[str, Any]:
    folder.finish_rasters()
    prior, scores = open_prior(str(folder.root), known), {}
    for name, given in prior.properties.items():
        summary = profiles.sample(partial(read_summary, prior, known[name], given.layers))
        observed = profiles.observed([known[name]], given.layers)[..., 0]
        scores[name] = scores_by_depth(observed, summary, given.layers) | {"held_out": "independent profiles"}
    return scores
