// Numbers and times for people to read.

const whole = new Intl.NumberFormat("en");
const rounded = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const nothing = "–";

/** @type {(count: number) => string} */
export const exactCount = (count) => whole.format(count);

/** @type {(count: number) => string} */
export const roughCount = (count) => rounded.format(count);

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${exactCount(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @type {[name: string, seconds: number][]} */
const timeUnits = [
  ["d", 86400],
  ["h", 3600],
  ["min", 60],
  ["s", 1],
  ["ms", 0.001],
];

/**
 * The largest unit of which there are at least two, or one second.
 * @param {number} seconds
 */
export function timeUnit(seconds) {
  const fits = timeUnits.find(([, size]) => seconds >= (size > 1 ? 2 * size : size));
  return fits ?? timeUnits[timeUnits.length - 1];
}

/** @param {?number} seconds */
export function duration(seconds) {
  if (seconds === null) return nothing;
  const [name, size] = timeUnit(seconds);
  const count = Math.max(seconds, 0) / size;
  return `${Number(count.toFixed(count < 10 && size >= 1 ? 1 : 0))} ${name}`;
}

/** @param {number} bytes */
export function size(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${units[power]}`;
}

/** @type {(time: Date) => string} */
export const clockTime = (time) => time.toTimeString().slice(0, 8);

/** @type {(time: Date) => string} */
export const dateAndTime = (time) =>
  `${time.toLocaleDateString("en", { dateStyle: "medium" })}, ${clockTime(time)}`;

/**
 * The time in a message's `updated` or a job's high water: nanoseconds, a dot and a counter.
 * @param {string} timestamp
 */
export const timeOf = (timestamp) => new Date(Number(timestamp.split(".")[0].slice(0, -6)));
