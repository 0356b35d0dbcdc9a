// Colour scales. Each is ordered by lightness or runs from blue to orange, so it reads under colour blindness.

export const RAMPS = {
  // Viridis, as in the catalog's thumbnails, and magma from light to dark. Both are in the public domain.
  value:
    "440154 48186a 472d7b 424086 3b528b 33638d 2c728e 26828e 21918c 1fa088 28ae80 3fbc73 5ec962 84d44b addc30 d8e219 fde725",
  spread: "fde7a9 feb67c fb8560 ea5661 c43c75 992d80 6e1e81 451077 1a1042",
  trust: "8f3a06 a8d3cf",
  change: "123a70 3173b0 76aed4 c3dcec fafafa f8d9a8 e8a04f bd6414 7a3306", // blue is a fall, as in the report
};
const LEVELS = 255; // odd, so that no change has a colour of its own
const TAIL = 0.01;

export class Scale {
  constructor(ramp, [low, high], wantsLog) {
    Object.assign(this, { ramp, low, high, isLog: wantsLog && low > 0 });
    this.stops = RAMPS[ramp].split(" ").map((hex) => hex.match(/../g).map((pair) => parseInt(pair, 16)));
  }

  /** Where a value lies, from 0 to 1. */
  position(value) {
    const { low, high } = this;
    if (value <= low || value >= high) return value <= low ? 0 : 1;
    return this.isLog ? Math.log(value / low) / Math.log(high / low) : (value - low) / (high - low);
  }

  /** A few round values to label, clear of the ends. */
  ticks() {
    const { low, high } = this;
    const isWide = this.isLog && high > 8 * low;
    const powers = () => Array.from({ length: 12 }, (_, at) => 10 ** (Math.floor(Math.log10(low)) + at));
    const factors = high > 100 * low ? [1] : high > 30 * low ? [1, 3] : [1, 2, 5];
    const round = isWide
      ? powers().flatMap((power) => factors.map((factor) => tidy(factor * power)))
      : ticks(low, high, 5);
    return round.filter((value) => Math.abs(this.position(value) - 0.5) < 0.47);
  }

  /** An image of the values, transparent where they are NaN. */
  paint(values, width, height) {
    const image = new ImageData(width, height);
    const [pixels, palette] = [new Uint32Array(image.data.buffer), this.#palette()];
    for (let at = 0; at < values.length; at++) {
      if (!Number.isNaN(values[at])) pixels[at] = palette[Math.round(this.position(values[at]) * (LEVELS - 1))];
    }
    return image;
  }

  #palette() {
    const bytes = new Uint8ClampedArray(LEVELS * 4).fill(255);
    for (let level = 0; level < LEVELS; level++) {
      const place = (level / (LEVELS - 1)) * (this.stops.length - 1);
      const [below, above] = [this.stops[Math.floor(place)], this.stops[Math.ceil(place)]];
      below.forEach((channel, at) => (bytes[level * 4 + at] = channel + (above[at] - channel) * (place % 1)));
    }
    return new Uint32Array(bytes.buffer);
  }
}

/** Round ends that hold all but the tails of each sample, or null if the samples are empty. */
export function fittedRange(samples, { isLog, isCentred }) {
  const sorted = samples.map((values) => values.filter(Number.isFinite).sort()).filter((values) => values.length);
  if (!sorted.length) return null;
  const endsAt = (tail) => [
    Math.min(...sorted.map((values) => values[Math.floor(tail * (values.length - 1))])),
    Math.max(...sorted.map((values) => values[Math.ceil((1 - tail) * (values.length - 1))])),
  ];
  const [low, high] = endsAt(TAIL)[0] < endsAt(TAIL)[1] ? endsAt(TAIL) : endsAt(0);
  if (isCentred) {
    const reach = Math.max(-low, high) || 1;
    const end = rounded(Math.ceil, reach, roundStep(reach / 5));
    return [-end, end];
  }
  if (low === high) return low > 0 ? [0, rounded(Math.ceil, low, roundStep(low / 5))] : [low, low + 1];
  const floor = isLog ? Math.max(low, high / 1000) : low;
  const [lowStep, highStep] = (isLog ? [floor / 4, high / 10] : [(high - low) / 10, (high - low) / 10]).map(roundStep);
  return [rounded(Math.floor, floor, lowStep), rounded(Math.ceil, high, highStep)];
}

/** About `count` round values between two ends. */
export function ticks(low, high, count) {
  const step = roundStep((2 * (high - low)) / count);
  const [first, last] = [Math.ceil(low / step), Math.floor(high / step)];
  return Array.from({ length: Math.max(last - first + 1, 0) }, (_, at) => tidy((first + at) * step));
}

/** The largest of 1, 2 or 5 times a power of ten that is no more than `size`. */
function roundStep(size) {
  const power = 10 ** Math.floor(Math.log10(size));
  return power * ([5, 2].find((factor) => factor * power <= size) ?? 1);
}

const rounded = (direction, value, step) => tidy(direction(value / step) * step);

const tidy = (value) => Number(value.toPrecision(10));
