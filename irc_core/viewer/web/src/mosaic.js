// Read a version's raster across its tiles. A raster is `{version, name, key}`.

import { Cog, divide } from "./cog.js";

export const WINDOW = 256; // samples along the side of one read
const MOST_TILES_ACROSS = 2; // in one read, where a coarse raster could stand in

/** Whether reading a large map at this stride would open too many of its tiles. */
const isTooWide = (version, stride) =>
  version.hasCoarse && stride > 1 && WINDOW * stride > MOST_TILES_ACROSS * version.tileSize;

/**
 * Each raster's values at every pair of `rows` and `columns`, which are `stride` pixels apart; NaN off the map.
 * The rasters are sampled alike, even where their tiles differ, so that one can be subtracted from another.
 */
export async function readTogether(rasters, rows, columns, stride) {
  const { grid, tileSize } = rasters[0].version;
  const onGrid = (indices, side, step) =>
    indices.map((index, at) => [index, at * step]).filter(([index]) => index >= 0 && index < side);
  const [down, across] = [onGrid(rows, grid.height, columns.length), onGrid(columns, grid.width, 1)];
  const results = rasters.map(() => new Float32Array(rows.length * columns.length).fill(NaN));
  const wide = rasters.find(({ version }) => isTooWide(version, stride));
  if (!wide) {
    const shareOverviews = rasters.every(({ version }) => version.tileSize === tileSize);
    await Promise.all(
      rasters.map((each, at) => copyTiles(each, down, across, shareOverviews ? stride : 1, results[at])),
    );
  } else {
    const step = Math.round(Math.abs((await openCoarse(wide)).pixelWidth / grid.transform[0]));
    const [y, x] = [coarsened(down, grid.height, step), coarsened(across, grid.width, step)];
    const shareOverviews = rasters.every((each) => each.version.hasCoarse);
    const copy = async (raster, at) =>
      raster.version.hasCoarse
        ? (await openCoarse(raster)).copy(y.coarse, x.coarse, shareOverviews ? stride / step : 1, results[at])
        : copyTiles(raster, y.picked, x.picked, 1, results[at]);
    await Promise.all(rasters.map(copy));
  }
  return results;
}

/** Rows or columns in the coarse raster, and the map's own that it was picked from: the middle one of each step. */
function coarsened(pairs, side, step) {
  const first = Math.min(step >> 1, side - 1);
  const last = Math.floor((side - 1 - first) / step);
  const coarse = pairs.map(([index, offset]) => [Math.min(Math.floor(index / step), last), offset]);
  return { coarse, picked: coarse.map(([index, offset]) => [first + index * step, offset]) };
}

/** The published value of one pixel. */
export async function readPixel(version, name, key, [row, column]) {
  const [values] = await readTogether([{ version, name, key }], [row], [column], 1);
  return values[0];
}

const openCoarse = ({ version, name, key }) => Cog.open(version.coarseAddress(name, key));

function copyTiles({ version, name, key }, down, across, stride, values) {
  const size = version.tileSize;
  const tileColumns = divide(across, size);
  const copies = divide(down, size).flatMap(([y, rows]) =>
    tileColumns.map(async ([x, columns]) => {
      const address = version.tileAddress(name, key, y * size, x * size);
      if (address) await (await Cog.open(address)).copy(rows, columns, stride, values);
    }),
  );
  return Promise.all(copies);
}
