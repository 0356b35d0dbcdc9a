// What stands behind the shown version: its skill and report, its files, and how to cite it.

import { MAPS } from "./catalog.js";
import { byId, fill, html, link } from "./dom.js";
import { number, withUnit } from "./words.js";

export function wireDialogs() {
  for (const id of ["downloads", "citation", "share"]) {
    const dialog = byId(id);
    byId(`open-${id}`).addEventListener("click", () => dialog.showModal());
    dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());
  }
}

export function showAbout(scene, pixel) {
  const { version, item } = scene;
  const { prior } = version;
  fill(byId("report"), version.report && link(version.report, "Report", { class: "button" }));
  byId("about-title").textContent = `Version ${version.number}, ${version.date}`;
  fill(
    byId("about-body"),
    skill(scene),
    version.description.split("\n\n").map((paragraph) => html("p", {}, paragraph)),
  );
  fill(byId("downloads-body"), downloads(scene, pixel));
  fill(
    byId("citation-body"),
    copyable("This version, whose address never changes", `${version.citation} ${version.folder}catalog.json`),
    (item.properties["sci:publications"] ?? []).map(({ citation, doi }) =>
      html("p", {}, "Method: ", link(`https://doi.org/${doi}`, citation)),
    ),
    html("p", {}, "Prior: ", link(prior.url, prior.title), prior.attribution && `. ${prior.attribution}`),
    html("p", {}, version.license === "other" ? "Licence: ask the publisher." : `Licence: ${version.license}`),
  );
}

export function showShare(address) {
  fill(byId("share-body"), copyable("This view, in this version", address));
}

function skill({ property: { skill, definition } }) {
  if (!Number.isFinite(skill?.prior?.rmse) || !Number.isFinite(skill?.posterior?.rmse)) return null;
  const row = (title, text) =>
    html(
      "tr",
      {},
      html("th", { scope: "row" }, title),
      [skill.prior, skill.posterior].map((each) => html("td", {}, text(each))),
    );
  const headings = [definition.title, "Prior", "Updated"].map((title) => html("th", { scope: "col" }, title));
  return html(
    "table",
    {},
    html("caption", {}, `At ${skill.profiles.toLocaleString("en")} held-out profiles, over all depths`),
    html("thead", {}, html("tr", {}, headings)),
    html(
      "tbody",
      {},
      row("Error (RMSE)", ({ rmse }) => withUnit(number(rmse, definition), definition.unit)),
      row("Within 90 % interval", ({ coverage }) =>
        Number.isFinite(coverage) ? `${Math.round(100 * coverage)} %` : "–",
      ),
    ),
  );
}

function downloads({ version, name, picture, item }, pixel) {
  const folder = version.dataFolder(name);
  const isWhole = version.corners.length === 1;
  const layerFiles = ({ key }) => {
    const file = (address, text, part) =>
      link(address, text, { download: `${name}_${key}_v${version.number}${part}.tif` });
    const tile = (corner, text) => {
      const address = version.tileAddress(name, key, ...corner);
      return address && file(address, text, isWhole ? "" : `_${address.split("/").at(-2)}`);
    };
    const links = version.hasCoarse
      ? [
          file(version.coarseAddress(name, key), "the whole map, coarse", "_coarse"),
          (pixel && tile(pixel, "the tile at the chosen place")) || "choose a place on the map for its tile",
        ]
      : version.corners.map((corner, at) => tile(corner, isWhole ? "the whole map" : `tile\u00a0${at + 1}`));
    return [
      html("h3", {}, item.assets[key].title),
      html(
        "p",
        {},
        "GeoTIFF: ",
        links.filter(Boolean).flatMap((each, at) => [at > 0 && " · ", each]),
      ),
      !isWhole && copyable("All tiles as one layer, for QGIS or GDAL", `/vsicurl/${folder}${key}.vrt`),
    ];
  };
  return [
    ...picture.rasters.filter((raster) => raster.version === version).flatMap(layerFiles),
    html("h3", {}, "All depths"),
    copyable("As NetCDF", `soil-irc export ${MAPS.replace(/\/$/, "")} soil.nc --version ${version.number}`),
    copyable("The weighted values as Zarr, for xarray", `${folder}values.zarr`),
    html(
      "p",
      {},
      "STAC: ",
      link(`${version.folder}catalog.json`, "this version’s catalog"),
      ", ",
      link(version.collectionAddress(name), "this property’s collection"),
    ),
  ];
}

function copyable(title, text) {
  const [code, button] = [html("code", {}, text), html("button", { type: "button", "aria-live": "polite" }, "Copy")];
  button.onclick = async () => {
    getSelection().selectAllChildren(code);
    try {
      await navigator.clipboard.writeText(text);
      button.textContent = "Copied";
    } catch {
      button.textContent = "Selected"; // a page on plain HTTP has no clipboard
    }
  };
  return html("div", { class: "copyable" }, html("span", {}, title), code, button);
}
