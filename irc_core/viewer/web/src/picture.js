// What one layer of the map shows: a sum of rasters, each added or subtracted.

import { assetKey } from "./catalog.js";
import { WINDOW, readTogether } from "./mosaic.js";

export const APPLICABILITY = "applicability";

export const STATISTICS = new Map([
  ["mean", { title: "Mean", signs: { mean: 1 } }],
  ["p50", { title: "Median", signs: { p50: 1 } }],
  ["p05", { title: "5th percentile", signs: { p05: 1 } }],
  ["p95", { title: "95th percentile", signs: { p95: 1 } }],
  ["width", { title: "Interval width", signs: { p95: 1, p05: -1 } }],
]);

export class Picture {
  static ofStatistic(version, name, statistic, layer) {
    const terms = Object.entries(STATISTICS.get(statistic).signs);
    return new Picture(terms.map(([part, sign]) => ({ version, name, key: assetKey(part, layer), sign })));
  }

  static ofApplicability(version, name) {
    return new Picture([{ version, name, key: APPLICABILITY, sign: 1 }]);
  }

  constructor(rasters) {
    this.rasters = rasters;
    this.id = rasters.map(({ version, name, key, sign }) => [sign, version.number, name, key]).join(" ");
  }

  minus(other) {
    return new Picture([...this.rasters, ...other.rasters.map((raster) => ({ ...raster, sign: -raster.sign }))]);
  }

  async read(rows, columns, stride) {
    const [sum, ...others] = await readTogether(this.rasters, rows, columns, stride);
    others.forEach((values, term) => {
      const { sign } = this.rasters[term + 1];
      for (let at = 0; at < sum.length; at++) sum[at] += sign * values[at];
    });
    return sum;
  }

  /** Values spread evenly over the whole map. */
  sample() {
    const { height, width } = this.rasters[0].version.grid;
    const stride = Math.ceil(Math.max(height, width) / WINDOW);
    const along = (side) => Array.from({ length: Math.ceil(side / stride) }, (_, at) => at * stride);
    return this.read(along(height), along(width), stride);
  }
}
