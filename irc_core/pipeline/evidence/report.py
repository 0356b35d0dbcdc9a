"""Gather a version's report from its groups' fits, its maps and its parent's report."""

from collections.abc import Mapping

import numpy as np

from irc_core.arrays import Floats
from irc_core.evaluation.report import wording
from irc_core.evaluation.report.page import render
from irc_core.evaluation.report.panels import Figure
from irc_core.evaluation.report.pictures import Atlas, changes
from irc_core.evaluation.report.summary import summarise
from irc_core.evaluation.scorecard import Json, as_json
from irc_core.pipeline.evidence.gathering import APPLICABILITY, REPORT_HTML, REPORT_JSON
from irc_core.pipeline.evidence.maps import density_image, describe_applicability, extent_km
from irc_core.pipeline.overview import Overview, prior_of
from irc_core.pipeline.run import Run
from irc_core.soil.depths import Layer
from irc_core.store.stac_fields import Attachment
from irc_core.store.storage import to_json


class Report:
    """Takes its maps a group at a time, because the overviews of a large map are large too."""

    def __init__(self, run: Run) -> None:
        self.run, self.extent = run, extent_km(run.store.manifest.grid)
        self.properties = {name: _describe(run, name, run.outcomes[name]) for name in run.store.properties}
        self.atlas, self.maps, self.support = Atlas(*self.extent), dict[str, list[Figure]](), list[Figure]()

    def draw(self, group: str, overview: Overview) -> None:
        images = overview.images
        if self.run.version > 0:
            self.support.append(_add_support(self.run, group, self.atlas, self.properties, overview))
        for name in self.run.plan.groups[group].properties:
            if self.run.version > 0:
                self.maps[name] = _add_maps(self.atlas, self.properties[name], images[prior_of(name)], images[name])
            else:
                self.maps[name] = [_prior_maps(self.atlas, self.properties[name], images[name])]

    def attachments(self) -> list[Attachment]:
        """The page, and its figures as JSON."""
        plan, prior = self.run.plan, self.run.store.manifest.prior
        report: Json = {
            "title": plan.settings.catalog.title,
            "version": self.run.version,
            "run": plan.run,
            "datetime": plan.datetime,
            "release": plan.release,
            "method": plan.settings.correction.method,
            "prior": ". ".join(
                filter(None, [prior.title, plan.settings.catalog.prior_attribution or prior.attribution])
            ),
            "extent_km": as_json(self.extent),
            "batches": len(plan.batches),
            "notes": plan.notes,
            "summary": {},
            "properties": self.properties,
            "history": [],
        }
        if plan.parent:
            from irc_core.pipeline.evidence.history import history  # reads tables, which `init` has no need of

            skill = {name: found["skill"] for name, found in self.properties.items() if "skill" in found}
            report["history"] = history(self.run, plan.parent, skill)
        report["summary"] = summarise(report)
        page = render(report, self.maps, self.support)
        return [
            Attachment(REPORT_HTML, page, "text/html", "Report: how good this version is, and where"),
            Attachment(REPORT_JSON, to_json(report), "application/json", "The report's figures"),
        ]


def _describe(run: Run, name: str, outcome: Json) -> Json:
    soil_property = run.store.properties[name]
    described: Json = {
        "title": soil_property.title,
        "unit": soil_property.unit,
        "log_scale": soil_property.transform == "log",
        "layers": run.store.manifest.properties[name].layers,
    }
    return described | {key: value for key, value in outcome.items() if key != "evidence"} | dict(outcome["evidence"])


def _ends(layers: Mapping[int, Layer]) -> dict[int, Layer]:
    """The page draws the top and the bottom layer. Every layer is in the COGs."""
    return {index: layers[index] for index in (min(layers), max(layers))} if layers else {}


def _prior_maps(atlas: Atlas, found: Json, prior: Floats) -> Figure:
    shown = _ends(dict(enumerate(found["layers"])))
    panels = [panel for index, layer in shown.items() for panel in atlas.prior(found, layer.label, prior[:, index])]
    return Figure("The prior", "Its mean and, where it has one, its 90 % interval.", panels, columns=4)


def _add_maps(atlas: Atlas, found: Json, prior: Floats, posterior: Floats) -> list[Figure]:
    """Enter each corrected layer's changes in the property's JSON, and draw them."""
    corrected = {index: layer for index, layer in enumerate(found["layers"]) if layer.label not in found["kept_prior"]}
    found["changes"] = []
    for index, layer in corrected.items():
        mean, width = (change[np.isfinite(change)] for change in changes(prior[:, index], posterior[:, index]))
        averaged = {"mean": mean, "absolute": np.abs(mean), "width": width, "narrower_share": width < 0}
        figures = {key: values.mean(dtype=float) if len(values) else None for key, values in averaged.items()}
        found["changes"].append({"depth": layer.label} | as_json(figures))
    return [
        atlas.update(found, layer.label, prior[:, index], posterior[:, index])
        for index, layer in _ends(corrected).items()
    ]


def _add_support(run: Run, group: str, atlas: Atlas, properties: Json, overview: Overview) -> Figure:
    """Enter the group's area of applicability in its properties' JSON, and draw it beside the profiles' density."""
    names = run.plan.groups[group].properties
    inside, density = overview.images[APPLICABILITY], properties[names[0]]["density"]
    area = describe_applicability(overview.counts[APPLICABILITY])
    for name in names:
        properties[name]["applicability"] = area
    first, *others = (properties[name]["title"] for name in names)
    title = wording.listed([first, *map(wording.in_sentence, others)])
    counts = np.where(np.isnan(inside), np.nan, density_image(run, density))
    return atlas.support(f"{title}: {wording.percent(area['outside_share'])} outside", inside, density, counts)
