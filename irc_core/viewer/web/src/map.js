// The map: its layers, the swipe, the marker, and what a pointer or the keyboard does on it.

import OlMap from "ol/Map.js";
import Overlay from "ol/Overlay.js";
import View from "ol/View.js";
import ScaleLine from "ol/control/ScaleLine.js";
import { containsCoordinate } from "ol/extent.js";
import KeyboardZoom from "ol/interaction/KeyboardZoom.js";
import { defaults as usualInteractions } from "ol/interaction/defaults.js";
import TileLayer from "ol/layer/Tile.js";
import XYZ from "ol/source/XYZ.js";
import { byId, html } from "./dom.js";
import { PictureLayer } from "./layer.js";
import { Swipe } from "./swipe.js";

const BASEMAP = "https://tile.openstreetmap.org/{z}/{x}/{y}.png";
const CLOSEST = 1 / 64; // map pixels per screen pixel
const MARGIN = 16;

export class SoilMap {
  #frame;
  #scene = null;
  #wholeView = null;

  /** `events` has `change(patch)`, `remember(patch)`, `hover(value)`, `busy(isBusy)` and `fail(error)`. */
  constructor(frame, events) {
    this.#frame = frame;
    this.main = new PictureLayer(frame, "ol-layer picture main-picture", events.fail);
    this.beside = new PictureLayer(frame, "ol-layer picture beside-picture", events.fail);
    // XYZ, because ImageTile needs WebGL to reproject.
    this.basemap = new TileLayer({ source: new XYZ({ url: BASEMAP, maxZoom: 19 }), visible: false });
    this.marker = new Overlay({
      element: html("div", { class: "marker" }),
      positioning: "center-center",
      stopEvent: false,
    });
    this.view = new View({
      projection: frame.projection,
      extent: frame.extent,
      constrainOnlyCenter: true,
      enableRotation: false,
      minResolution: CLOSEST,
      maxResolution: CLOSEST * 2 ** Math.ceil(Math.log2(Math.max(frame.extent[2], -frame.extent[1]))),
    });
    this.map = new OlMap({
      target: "map",
      view: this.view,
      layers: [this.basemap, this.beside, this.main],
      overlays: [this.marker],
      controls: frame.isOnEarth ? [new ScaleLine({ target: byId("scale-bar") })] : [],
      interactions: usualInteractions({ keyboard: false, zoomDuration: motion() }).extend([
        new KeyboardZoom({ duration: motion() }),
      ]),
    });
    this.swipe = new Swipe((swipe) => events.remember({ swipe }));
    this.#listen(events);
  }

  lookAt(view) {
    this.view.fit(this.#frame.extent, { size: this.map.getSize(), padding: Array(4).fill(MARGIN) });
    this.#wholeView = String(this.#describeView());
    if (!view) return;
    this.view.setCenter(view.slice(0, 2));
    this.view.setResolution(view[2] > 0 ? view[2] : CLOSEST);
  }

  reveal(pixel) {
    const point = this.#frame.centreOf(pixel);
    if (!containsCoordinate(this.view.calculateExtent(), point)) this.view.setCenter(point);
  }

  show(scene, state) {
    const hasBasemap = Boolean(state.basemap) && this.#frame.isOnEarth;
    this.#scene = scene;
    this.main.show(scene.picture, scene.scale);
    this.beside.show(scene.beside, scene.scale);
    this.swipe.show(scene, state.swipe);
    this.basemap.setVisible(hasBasemap);
    byId("stage").classList.toggle("has-basemap", hasBasemap);
    this.marker.setPosition(state.pixel ? this.#frame.centreOf(state.pixel) : undefined);
    this.map.render();
  }

  #listen({ change, remember, hover, busy }) {
    const pick = (point) => change({ pixel: this.#frame.pixelAt(point) });
    const zoom = (by) => this.view.animate({ zoom: this.view.getZoom() + by, duration: motion() });
    this.map.on("click", ({ coordinate }) => pick(coordinate));
    byId("map").addEventListener("keydown", (event) => {
      if (!["Enter", " "].includes(event.key)) return;
      event.preventDefault();
      pick(this.view.getCenter());
    });
    byId("map").addEventListener("keydown", (event) => this.#pan(event));
    byId("zoom-in").onclick = () => zoom(1);
    byId("zoom-out").onclick = () => zoom(-1);
    byId("zoom-all").onclick = () => this.lookAt(null);
    this.map.on("moveend", () => {
      const view = this.#describeView();
      remember({ view: String(view) === this.#wholeView ? null : view });
    });
    this.map.on("change:size", () => String(this.#describeView()) === this.#wholeView && this.lookAt(null));
    this.map.on("loadstart", () => busy(true));
    this.map.on("rendercomplete", () => busy(false));

    let latest = null;
    this.map.on(["pointermove", "click"], async (event) => {
      if (event.dragging || !this.#scene) return;
      latest = event;
      const value = await this.#drawnAt(event).catch(() => NaN); // the layer reports its own failures
      if (latest === event) hover(value);
    });
    byId("map").addEventListener("pointerleave", ({ pointerType }) => {
      if (pointerType === "touch") return; // a tapped value stays
      latest = null;
      hover(NaN);
    });
  }

  // Finer than OpenLayers' own steps, so that the keyboard can reach any pixel.
  #pan(event) {
    const direction = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] }[event.key];
    if (!direction || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    const distance = (event.shiftKey ? 4 : 40) * this.view.getResolution();
    this.view.adjustCenter(direction.map((sign) => sign * distance));
  }

  async #drawnAt({ coordinate, pixel }) {
    const { picture, beside } = this.#scene;
    const isBeside = beside && pixel[0] < (this.swipe.percent / 100) * this.map.getSize()[0];
    const stride = this.main.strideAt(this.view.getResolution());
    const drawn = (index) => Math.floor(index / stride) * stride + (stride >> 1);
    const [row, column] = this.#frame.pixelAt([
      (drawn(coordinate[0] / this.#frame.aspect) + 0.5) * this.#frame.aspect,
      -(drawn(-coordinate[1]) + 0.5),
    ]);
    return (await (isBeside ? beside : picture).read([row], [column], stride))[0];
  }

  #describeView() {
    const [x, y] = this.view.getCenter().map((value) => Number(value.toFixed(3)));
    return [x, y, Number(this.view.getResolution().toPrecision(7))];
  }
}

const motion = () => (matchMedia("(prefers-reduced-motion: reduce)").matches ? 0 : 200);
