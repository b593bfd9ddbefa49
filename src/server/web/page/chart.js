// Lag and throughput over time.

import { html, setText, svg } from "./dom.js";
import { clockTime, duration, roughCount, timeUnit } from "./wording.js";

/**
 * @typedef {import("./api.js").Sample} Sample
 * @typedef {object} Measure
 * @property {string} name
 * @property {string} title Of a chart.
 * @property {1 | 2} column Its place in a sample.
 * @property {number} leastTop So that noise near zero does not look like a storm.
 * @property {(value: number) => string} text
 * @property {(highest: number) => [suffix: string, size: number]} unit Of an axis.
 */

/** @type {Measure} */
export const lag = {
  name: "Lag",
  title: "Lag behind the source",
  column: 1,
  leastTop: 1,
  text: duration,
  unit: timeUnit,
};

/** @type {Measure} */
export const throughput = {
  name: "Throughput",
  title: "Rows per second",
  column: 2,
  leastTop: 4,
  text: (rate) => `${roughCount(rate)} rows/s`,
  unit: () => ["", 1],
};

const leastSpanSeconds = 30;

/** @type {(samples: Sample[], measure: Measure) => number} */
const highest = (samples, { column, leastTop }) =>
  Math.max(leastTop, ...samples.map((sample) => sample[column]));

/**
 * Maps samples into a box whose top stands for `ceiling`.
 * @param {Sample[]} samples
 * @param {Measure} measure
 * @param {number} ceiling
 * @param {{left: number, right: number, top: number, bottom: number}} box
 */
function plot(samples, measure, ceiling, { left, right, top, bottom }) {
  const end = samples.at(-1)?.[0] ?? 0;
  const start = Math.min(samples[0]?.[0] ?? 0, end - leastSpanSeconds);
  /** @param {number} time */
  const x = (time) => left + ((time - start) / (end - start)) * (right - left);
  /** @param {number} value */
  const y = (value) => bottom - (value / ceiling) * (bottom - top);
  const line = samples.map((sample) => `${x(sample[0])},${y(sample[measure.column])}`).join(" ");
  const area = line && `${x(samples[0][0])},${bottom} ${line} ${right},${bottom}`;
  const shapes = [
    svg("polygon", { class: "area", points: area }),
    svg("polyline", { class: "line", points: line }),
  ];
  return { start, end, x, y, shapes };
}

/**
 * The latest value over a small plot without axes.
 * @param {Measure} measure
 */
export function sparkline(measure) {
  const value = html("b");
  const picture = svg("svg", {
    viewBox: "0 0 100 30",
    preserveAspectRatio: "none",
    "aria-hidden": "true",
  });
  const label = html("p", {}, html("span", {}, measure.name), value);
  return {
    node: html("div", { class: `spark measure-${measure.column}` }, label, picture),
    /** @type {(samples: Sample[], latest: string) => void} */
    update(samples, latest) {
      const box = { left: 0, right: 100, top: 5, bottom: 29 };
      setText(value, latest);
      picture.replaceChildren(...plot(samples, measure, highest(samples, measure), box).shapes);
    },
  };
}

/**
 * The least of 1, 2, 5, 10, 20... or their tenths that is at least `rough`.
 * @param {number} rough
 */
function roundStep(rough) {
  const power = 10 ** Math.floor(Math.log10(rough));
  return power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
}

/** A plot with axes. The pointer or the arrow keys pick a sample to read. */
export class Chart {
  /** @type {Sample[]} */
  #samples = [];
  /** @type {?number} The time to read at. */
  #picked = null;
  /** @type {(x: number) => number} */
  #timeAt = () => 0;
  #measure;
  #picture = svg("svg", { "aria-hidden": "true" });
  #tip = html("output", { class: "tip" });

  /** @param {Measure} measure */
  constructor(measure) {
    this.#measure = measure;
    const label = `${measure.name} over time. The arrow keys read its values.`;
    const frame = html("div", { class: "frame", tabindex: 0, role: "group", "aria-label": label });
    frame.append(this.#picture, this.#tip);
    this.node = html("div", { class: `card chart measure-${measure.column}` });
    this.node.append(html("h2", {}, measure.title), frame);

    frame.onpointermove = frame.onpointerdown = (event) =>
      this.#pick(this.#timeAt(event.clientX - frame.getBoundingClientRect().left));
    frame.onpointerleave = (event) => event.pointerType === "touch" || this.#pick(null);
    frame.onblur = () => this.#pick(null);
    frame.onkeydown = (event) => this.#step(event);
    new ResizeObserver(() => this.#draw()).observe(frame);
  }

  /** @param {Sample[]} samples */
  update(samples) {
    this.#samples = samples;
    this.#draw();
  }

  /** @param {?number} time */
  #pick(time) {
    this.#picked = time;
    this.#draw();
  }

  /** The index of the sample nearest to the picked time, or -1. */
  #pickedIndex() {
    const picked = this.#picked;
    if (picked === null) return -1;
    const distances = this.#samples.map(([time]) => Math.abs(time - picked));
    return distances.indexOf(Math.min(...distances));
  }

  /** @param {KeyboardEvent} event */
  #step(event) {
    const last = this.#samples.length - 1;
    const now = this.#picked === null ? last + 1 : this.#pickedIndex();
    const next = { ArrowLeft: now - 1, ArrowRight: now + 1, Home: 0, End: last }[event.key];
    if (next === undefined || last < 0 || event.altKey) return;
    event.preventDefault();
    this.#pick(this.#samples[Math.max(0, Math.min(next, last))][0]);
  }

  #draw() {
    const [samples, measure] = [this.#samples, this.#measure];
    const { width, height } = this.#picture.getBoundingClientRect();
    const sample = samples[this.#pickedIndex()];
    this.#tip.hidden = !sample;
    if (!width) return;
    if (!samples.length) {
      const place = { x: width / 2, y: height / 2, "text-anchor": "middle" };
      this.#picture.replaceChildren(svg("text", place, "No samples yet"));
      return;
    }

    const peak = highest(samples, measure);
    const [suffix, unit] = measure.unit(peak);
    const step = roundStep(peak / unit / 4);
    const steps = Math.ceil(peak / unit / step);
    const box = { left: 52, right: width - 8, top: 10, bottom: height - 24 };
    const { start, end, x, y, shapes } = plot(samples, measure, steps * step * unit, box);
    this.#timeAt = (at) => start + ((at - box.left) / (box.right - box.left)) * (end - start);

    const axes = svg("g");
    for (let i = 0; i <= steps; i++) {
      const level = y(i * step * unit);
      const label = `${roughCount(i * step)} ${suffix}`;
      axes.append(
        svg("line", { x1: box.left, x2: box.right, y1: level, y2: level }),
        svg("text", { x: box.left - 8, y: level + 4, "text-anchor": "end" }, label),
      );
    }
    const every =
      [10, 30, 60, 120, 300].find((gap) => x(start + gap) - box.left >= 80) ?? end - start;
    for (let time = Math.ceil(start / every) * every; x(time) < width - 28; time += every) {
      const label = clockTime(new Date(time * 1000));
      axes.append(
        svg("line", { x1: x(time), x2: x(time), y1: box.bottom, y2: box.bottom + 5 }),
        svg("text", { x: x(time), y: height - 4, "text-anchor": "middle" }, label),
      );
    }
    this.#picture.replaceChildren(axes, ...shapes);
    if (!sample) return;

    const [time, value] = [sample[0], sample[measure.column]];
    this.#picture.append(
      svg("line", { class: "cursor", x1: x(time), x2: x(time), y1: box.top, y2: box.bottom }),
      svg("circle", { cx: x(time), cy: y(value), r: 4 }),
    );
    setText(this.#tip, `${measure.text(value)} at ${clockTime(new Date(time * 1000))}`);
    const tipWidth = this.#tip.offsetWidth;
    this.#tip.style.left = `${Math.max(0, Math.min(x(time) - tipWidth / 2, width - tipWidth))}px`;
  }
}
