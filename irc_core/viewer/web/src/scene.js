// Turn the wishes in the state into what can be shown, with a notice for each that cannot be met.

import QuickLRU from "quick-lru";
import { depthId, remembered } from "./catalog.js";
import { APPLICABILITY, Picture, STATISTICS } from "./picture.js";
import { Scale, fittedRange } from "./scales.js";
import { depthName, versionName } from "./words.js";

export const COMPARISONS = new Map([
  ["off", "No"],
  ["swipe", "Swipe"],
  ["difference", "Difference"],
]);
const FIELD_NAMES = { compare: "comparison", with: "other version" };
const MASK = { title: "Area of applicability", lower: 0, upper: 10, transform: "none", unit: "" };
const samples = new QuickLRU({ maxSize: 20 });

export async function composeScene(catalog, state) {
  const [notices, unmet] = [[], {}];
  const choose = (field, valid, usual) => {
    const wish = state[field];
    if (wish === null || valid.includes(wish)) return wish ?? usual;
    unmet[field] = null;
    notices.push(
      `There is no ${FIELD_NAMES[field] ?? field} “${wish.slice(0, 40)}” here. The choices are ${valid.join(", ")}.`,
    );
    return usual;
  };
  const numbers = catalog.listed.map((entry) => String(entry.number));
  const version = await catalog.version(Number(choose("version", numbers, numbers.at(-1))));
  const names = [...version.properties.keys()];
  const name = choose("property", names, names[0]);
  const property = version.properties.get(name);
  const depths = property.layers.map(depthId);
  const layer = property.layers[depths.indexOf(choose("depth", depths, depths[0]))];

  const others = numbers.filter((number) => number !== String(version.number));
  const modes = others.length ? [...COMPARISONS.keys()] : ["off"];
  const item = await version.item(name);
  const statistics = statisticsIn(item);
  const statistic = choose("statistic", [...statistics.keys()], "mean");
  const isMask = statistic === APPLICABILITY;
  const compare = isMask ? "off" : choose("compare", modes, "off");
  const against = compare === "off" ? numbers[0] : choose("with", others, others[0]);
  const reference = await catalog.version(Number(against));

  const scene = { version, reference, name, property, layer, statistic, isMask, compare, notices, unmet };
  const drawing = isMask ? drawMask(scene) : await draw(scene, catalog.current, state.range);
  return { ...scene, ...drawing, item, statistics };
}

const statisticsIn = (item) =>
  APPLICABILITY in item.assets ? new Map([...STATISTICS, [APPLICABILITY, { title: "Applicability" }]]) : STATISTICS;

const drawMask = ({ version, name }) => ({
  picture: Picture.ofApplicability(version, name),
  definition: MASK,
  scale: new Scale("trust", [0, 1], false),
});

async function draw(scene, current, chosenRange) {
  const { version, reference, name, property, layer, statistic, compare } = scene;
  const of = (each) => Picture.ofStatistic(each, name, statistic, layer);
  const isChange = compare === "difference";
  const picture = isChange ? of(version).minus(of(reference)) : of(version);
  const beside = compare === "swipe" ? of(reference) : null;
  const { definition } = property;
  const isLog = definition.transform === "log" && !isChange;

  // The current version always counts, so that the colours hardly move while one steps through versions.
  const fitted = [picture, beside, !isChange && of(current)].filter(Boolean);
  const values = await Promise.all(fitted.map((each) => remembered(samples, each.id, () => each.sample())));
  const range = chosenRange ?? fittedRange(values, { isLog, isCentred: isChange }) ?? [isChange ? -1 : 0, 1];
  const ramp = isChange ? "change" : statistic === "width" ? "spread" : "value";
  const remark = remarkOn(scene, values.slice(0, beside ? 2 : 1));
  return { picture, beside, definition, scale: new Scale(ramp, range, isLog), remark };
}

/** Why the map is empty or unchanged, if it is. */
function remarkOn({ version, reference, name, property, layer, statistic, compare }, shown) {
  if (!["mean", "p50"].includes(statistic) && shown.some((values) => values.every(Number.isNaN))) {
    return "The prior gave no 90 % interval for this layer, so there is none until profiles correct it.";
  }
  if (compare !== "off" && property.run === reference.properties.get(name).run) {
    return `This property is the same in versions ${reference.number} and ${version.number}.`;
  }
  const reason = version.number > 0 && property.kept_prior[`${depthId(layer)}cm`];
  return reason ? `${versionName(version.number)} keeps the prior at ${depthName(layer)}: ${reason}` : null;
}
