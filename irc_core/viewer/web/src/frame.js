// The plane that the map is drawn on: the grid's own pixels, north up, so that no raster is ever reprojected.
// One unit is a pixel's height, and the origin is the north-west corner.

import { Projection, addCoordinateTransforms, addProjection, fromLonLat, toLonLat } from "ol/proj.js";
import { converterFor } from "./degrees.js";

export class Frame {
  #grid;
  #converter = null;

  constructor(grid, bbox) {
    const [xStep, , xOrigin, , yStep, yOrigin] = grid.transform;
    const [xEnd, yEnd] = [xOrigin + xStep * grid.width, yOrigin + yStep * grid.height];
    const isInDegrees = grid.crs.includes("CS[ellipsoidal") && !grid.crs.includes("PROJCRS[");
    const narrowing = isInDegrees ? Math.cos(((yOrigin + yEnd) / 2) * (Math.PI / 180)) : 1;
    this.#grid = grid;
    this.aspect = Math.abs(xStep / yStep) * narrowing;
    this.corner = [Math.min(xOrigin, xEnd), Math.max(yOrigin, yEnd)];
    this.unit = [Math.abs(xStep) / this.aspect, Math.abs(yStep)];
    this.extent = [0, -grid.height, grid.width * this.aspect, 0];
    this.projection = new Projection({ code: "soil-map", units: "m" });
    this.#placeOnEarth(bbox);
  }

  /** False for the rare CRS that Proj4js cannot follow: the map then shows without degrees, scale bar or basemap. */
  get isOnEarth() {
    return this.#converter !== null;
  }

  /** The grid's row, counted from the north. Its own inverse. */
  row(index) {
    return this.#grid.transform[4] < 0 ? index : this.#grid.height - 1 - index;
  }

  column(index) {
    return this.#grid.transform[0] > 0 ? index : this.#grid.width - 1 - index;
  }

  pixelAt([x, y]) {
    return [this.row(Math.floor(-y)), this.column(Math.floor(x / this.aspect))];
  }

  centreOf([row, column]) {
    return [(this.column(column) + 0.5) * this.aspect, -(this.row(row) + 0.5)];
  }

  holds([row, column]) {
    return row >= 0 && row < this.#grid.height && column >= 0 && column < this.#grid.width;
  }

  toCrs(point) {
    return [0, 1].map((axis) => this.corner[axis] + point[axis] * this.unit[axis]);
  }

  fromCrs(point) {
    return [0, 1].map((axis) => (point[axis] - this.corner[axis]) / this.unit[axis]);
  }

  toLonLat = (point) => this.#converter.toDegrees(this.toCrs(point));

  fromLonLat = (place) => this.fromCrs(this.#converter.fromDegrees(place.slice(0, 2)));

  #placeOnEarth(bbox) {
    const points = [0, 0.5, 1].map((share) => this.toCrs([share * this.extent[2], share * this.extent[1]]));
    this.#converter = converterFor(this.#grid.crs, points, bbox);
    if (!this.#converter) return;
    addProjection(this.projection);
    addCoordinateTransforms(this.projection, "EPSG:4326", this.toLonLat, this.fromLonLat);
    addCoordinateTransforms(
      this.projection,
      "EPSG:3857",
      (point) => fromLonLat(this.toLonLat(point)),
      (point) => this.fromLonLat(toLonLat(point)),
    );
  }
}
