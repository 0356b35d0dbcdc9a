// The STAC catalog beside the page. Its `irc:` fields place every raster, so the collections, which list every tile,
// are never fetched.

const FORMAT = 1;
const VERSION_RELATIONS = ["predecessor-version", "latest-version"];

export const MAPS = new URL(".", location.href).href;

export async function request(address, options) {
  const name = address.replace(MAPS, "");
  const response = await fetch(address, options).catch(() => {
    throw new Error(`Cannot reach ${name}. Check the connection, and that the server is running.`);
  });
  if (response.ok) return response;
  const hint = name.startsWith("versions/") ? " If the version was pruned, reload the page." : "";
  throw new Error(`The server answered ${response.status} for ${name}.${hint}`);
}

/** Remember a promise under a key, unless it fails: the next call then tries again. */
export function remembered(cache, key, start) {
  if (!cache.has(key)) {
    const promise = start();
    cache.set(key, promise);
    promise.catch(() => cache.delete(key));
  }
  return cache.get(key);
}

async function readJson(address, options) {
  const response = await request(address, options);
  return response.json().catch(() => {
    throw new Error(`${address.replace(MAPS, "")} is not valid JSON.`);
  });
}

export class Catalog {
  #versions = new Map();

  static async open() {
    if (location.protocol === "file:") {
      throw new Error("A browser reads maps only through a web server. Run `soil-irc serve` on this folder.");
    }
    const root = await readJson(`${MAPS}catalog.json`, { cache: "no-cache" });
    if (!root?.["irc:format"]) throw new Error("The catalog beside this page was not published by soil-irc.");
    if (root["irc:format"] > FORMAT) throw new Error("These maps are newer than this viewer. Upgrade soil-irc.");
    return new Catalog(root);
  }

  constructor(root) {
    this.title = root.title;
    this.grid = root["irc:grid"];
    this.bbox = root["irc:bbox"];
    this.current = new Version(root, MAPS);
    this.listed = root.links
      .filter((link) => VERSION_RELATIONS.includes(link.rel))
      .map((link) => ({ number: link["irc:version"], run: link["irc:run"], date: link["irc:datetime"].slice(0, 10) }));
  }

  async version(number) {
    if (number === this.current.number) return this.current;
    const folder = folderOf(this.listed.find((entry) => entry.number === number).run);
    return remembered(this.#versions, number, async () => new Version(await readJson(`${folder}catalog.json`), folder));
  }
}

class Version {
  #items = new Map();
  #tiles;

  constructor(root, rootFolder) {
    this.number = Number(root.version);
    this.folder = folderOf(root["irc:run"]);
    this.date = root["irc:datetime"].slice(0, 10);
    this.description = root.description;
    this.citation = root["irc:citation"];
    this.license = root["irc:license"];
    this.prior = root["irc:prior"];
    this.grid = root["irc:grid"];
    this.tileSize = root["irc:tile_size"];
    this.hasCoarse = root["irc:has_coarse"];
    this.properties = new Map(Object.entries(root["irc:properties"]));
    this.corners = root["irc:tiles"];
    this.#tiles = new Set(this.corners.map(String));
    const report = root.links.find((link) => link.rel === "describedby" && link.type === "text/html");
    this.report = report && new URL(report.href, rootFolder).href;
  }

  collectionAddress(name) {
    return `${this.folder}${encodeURIComponent(name)}/collection.json`;
  }

  /** The first tile's item. The others have the same assets and citations. */
  item(name) {
    const address = `${this.folder}${encodeURIComponent(name)}/${tileId(this.corners[0])}.json`;
    return remembered(this.#items, name, () => readJson(address));
  }

  dataFolder(name) {
    return `${folderOf(this.properties.get(name).run)}data/${encodeURIComponent(name)}/`;
  }

  /** The COG that holds a pixel, or null where no tile was published. */
  tileAddress(name, key, row, column) {
    const corner = [row, column].map((index) => index - (index % this.tileSize));
    return this.#tiles.has(String(corner)) ? `${this.dataFolder(name)}${tileId(corner)}/${key}.tif` : null;
  }

  coarseAddress(name, key) {
    return `${this.dataFolder(name)}coarse/${key}.tif`;
  }
}

/** A layer's bounds as file names have them. */
export const depthId = (layer) => layer.map((depth) => Number(depth.toPrecision(6))).join("-");

export const assetKey = (statistic, layer) => `${statistic}_${depthId(layer).replace("-", "_")}cm`;

const tileId = ([row, column]) => `r${String(row).padStart(6, "0")}-c${String(column).padStart(6, "0")}`;

const folderOf = (run) => `${MAPS}versions/${run}/`;
