// The viewer: one state, kept in the URL, from which every part of the page is drawn.

import { showAbout, showShare, wireDialogs } from "./about.js";
import { Catalog, depthId } from "./catalog.js";
import { Controls } from "./controls.js";
import { byId, fill, html } from "./dom.js";
import { Frame } from "./frame.js";
import { Legend } from "./legend.js";
import { SoilMap } from "./map.js";
import { Profile } from "./profile.js";
import { composeScene } from "./scene.js";
import { addressOf, readState } from "./state.js";

class Viewer {
  #state = readState();
  #scene = null;
  #composing = null;
  #addressTimer;

  constructor(catalog, frame) {
    const { change, remember, busy, fail } = this;
    this.catalog = catalog;
    this.controls = new Controls(catalog, change);
    this.legend = new Legend(change);
    this.map = new SoilMap(frame, { change, remember, busy, fail, hover: (value) => this.legend.mark(value) });
    this.profile = new Profile(frame, change, (pixel) => this.map.reveal(pixel));
    byId("title").textContent = document.title = catalog.title;
    byId("basemap").disabled = !frame.isOnEarth;
    byId("retry").onclick = () => change({});
    byId("open-share").onclick = () => showShare(addressOf(this.#pinnedState()));
    wireDialogs();
    addEventListener("hashchange", () => this.follow());
  }

  /** Show what the URL asks for. */
  follow() {
    this.#state = readState();
    this.map.lookAt(this.#state.view);
    return this.change({});
  }

  remember = (patch) => {
    Object.assign(this.#state, patch);
    // Browsers limit how often the address may change, and a held arrow key would pass that.
    clearTimeout(this.#addressTimer);
    this.#addressTimer = setTimeout(() => history.replaceState(null, "", addressOf(this.#state)), 150);
  };

  change = async (patch) => {
    const turn = (this.#composing = {});
    this.remember(patch);
    this.busy(true);
    byId("profile").setAttribute("aria-busy", true);
    try {
      const scene = await composeScene(this.catalog, { ...this.#state });
      if (turn !== this.#composing) return;
      this.#composing = null;
      this.#show(scene);
    } catch (error) {
      if (this.#composing && turn !== this.#composing) return;
      this.#composing = null;
      if (this.#scene) this.controls.show(this.#scene, this.#state); // they name what is still on the map
      byId("profile").setAttribute("aria-busy", false);
      this.fail(error);
      this.busy(false);
    }
  };

  busy = (isBusy) => byId("stage").setAttribute("aria-busy", isBusy || this.#composing !== null);

  fail = (error) => tell([error.message], true);

  #show(scene) {
    this.#scene = scene;
    this.remember(scene.unmet);
    tell(scene.notices, false);
    this.controls.show(scene, this.#state);
    this.legend.show(scene, this.#state);
    this.map.show(scene, this.#state);
    this.profile.show(scene, this.#state.pixel);
    showAbout(scene, this.#state.pixel);
  }

  /** The state with its defaults spelt out, so that a link shows the same after the next update. */
  #pinnedState() {
    if (!this.#scene) return this.#state;
    const { version, name, layer } = this.#scene;
    return { ...this.#state, version: version.number, property: name, depth: depthId(layer) };
  }
}

function tell(messages, canRetry) {
  fill(
    byId("notice-text"),
    messages.map((message) => html("p", {}, message)),
  );
  byId("notice").hidden = !messages.length;
  byId("retry").hidden = !canRetry;
}

byId("dismiss").onclick = () => tell([], false);
Catalog.open()
  .then((catalog) => new Viewer(catalog, new Frame(catalog.grid, catalog.bbox)).follow())
  .catch((error) => {
    tell([error.message], false);
    byId("stage").setAttribute("aria-busy", false);
  });
