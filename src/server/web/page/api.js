// The server's HTTP API. Every call throws Problem, and waits for the token if one is needed.

import { askForToken } from "./dialogs.js";
import { Problem } from "./messages.js";

/**
 * @typedef {[unixSeconds: number, lagSeconds: number, rowsPerSecond: number]} Sample
 * @typedef {{database: string, table: string}} Table
 * @typedef {{name: string, address: string, is_up: boolean, error: ?string}} Source
 * @typedef {{id: number, name: string, is_leaving: boolean, running_jobs: number}} ClusterNode
 * @typedef {{count: number, tables: string[]}} IndexScans
 * @typedef {{rows: unknown[][], notices: string[]}} Result
 */

/**
 * @typedef {object} Job
 * @property {number} id
 * @property {string} description
 * @property {string} status
 * @property {?string} running_status
 * @property {string} source
 * @property {string} sink_uri
 * @property {string[]} tables
 * @property {string} created
 * @property {?string} finished
 * @property {?string} error
 * @property {?string} fix
 * @property {boolean} awaits_answer
 * @property {string[]} decisions
 * @property {?string} high_water
 * @property {?string} position
 * @property {?number} checkpoint_age_seconds
 * @property {?number} retention_left_seconds
 * @property {?number} lag_seconds
 * @property {?{table: string, rows: number, estimated_rows: number}} scan
 * @property {number} scans_left
 * @property {?{bytes: number, building: IndexScans, repairing: IndexScans}} cascade_index
 * @property {number} rows
 * @property {number} cascaded_rows
 * @property {number} dead_letters
 * @property {number} bytes
 * @property {number} errors
 * @property {?number} rows_per_second
 * @property {Sample[]} recent
 */

/**
 * @typedef {{source: string, target: string, state: string, rows: number, estimated_rows: number,
 *   seconds_left: ?number, differences: number}} CopiedTable
 * @typedef {{source: string, target: string, stage: string, is_ready: boolean, has_ended: boolean,
 *   lag_seconds: number, error: string, fix: string, source_coordinate: ?string,
 *   target_coordinate: ?string, writes_stopped_seconds: ?number, tables: CopiedTable[]}} Copy
 */

const pollTimeoutMilliseconds = 10_000;
const tokenKey = "tailrace-token";

/** @type {Promise<void> | undefined} All refused requests wait for one answer. */
let asking;

/** @param {?string} refused */
async function replaceToken(refused) {
  if (sessionStorage.getItem(tokenKey) !== refused) return;
  asking ??= askForToken(Boolean(refused)).then((token) => {
    sessionStorage.setItem(tokenKey, token);
    asking = undefined;
  });
  await asking;
}

/** @returns {never} */
function unreachable() {
  throw new Problem("The server cannot be reached.", "check that tailrace serve is running");
}

/**
 * @param {string} path
 * @param {() => RequestInit} options Called for each try, so that a time limit starts anew.
 * @returns {Promise<Response>}
 */
async function request(path, options) {
  const token = sessionStorage.getItem(tokenKey);
  const headers = token ? { Authorization: `Bearer ${token}` } : undefined;
  // Relative, so that the page also works under a proxy's prefix.
  const response = await fetch(`../api/v1/${path}`, { ...options(), headers }).catch(unreachable);
  if (response.ok) return response;
  const refusal = await response.json().catch(() => null);
  if (response.status !== 401) {
    throw new Problem(refusal?.error ?? `The server answered ${response.status}.`, refusal?.fix);
  }
  await replaceToken(token);
  return request(path, options);
}

/** @param {Promise<Response>} response */
const bodyOf = async (response) => (await response).json().catch(unreachable);

function timeLimit() {
  const controller = new AbortController();
  setTimeout(() => controller.abort(), pollTimeoutMilliseconds);
  return { signal: controller.signal };
}

/** @param {string} path */
const poll = (path) => bodyOf(request(path, timeLimit));

/**
 * @param {string} sql
 * @param {AbortSignal} [signal]
 */
const post = (sql, signal) =>
  request("sql", () => ({ method: "POST", body: JSON.stringify({ sql }), signal }));

/** @type {() => Promise<Job[]>} */
export const fetchJobs = async () => (await poll("jobs")).jobs;

/** @type {() => Promise<Source[]>} */
export const fetchSources = async () => (await poll("sources")).sources;

/** @type {() => Promise<ClusterNode[]>} */
export const fetchNodes = async () => (await poll("nodes")).nodes;

/** @type {(id: number) => Promise<Sample[]>} */
export const fetchHistory = async (id) => (await poll(`jobs/${id}/history`)).samples;

/** @type {(source: string) => Promise<Table[]>} */
export const fetchTables = async (source) =>
  (await bodyOf(request(`tables?source=${encodeURIComponent(source)}`, () => ({})))).tables;

/** @type {(waits: boolean) => Promise<Copy>} With `waits`, after a moment or at the copy's end. */
export const fetchCopy = (waits) => poll(waits ? "copy?wait=1" : "copy");

export const requestCutover = () => request("copy/cutover", () => ({ method: "POST" }));

/** @type {(sql: string) => Promise<Result>} */
export const execute = (sql) => bodyOf(post(sql));

/**
 * Runs a changefeed without a sink until it ends or `signal` aborts it. Gives the JSON text of its
 * messages in batches; the first comes once later changes are sure to follow, and may be empty.
 * @param {string} sql
 * @param {AbortSignal} signal
 */
export async function* streamMessages(sql, signal) {
  const body = (await post(sql, signal)).body ?? unreachable();
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (;;) {
    const { value: text } = await reader.read().catch(unreachable);
    if (text === undefined) return;
    const lines = text.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    /** @type {{row?: string[], error?: string, fix?: string}[]} */
    const records = lines.filter((line) => line.trim()).map((line) => JSON.parse(line));
    if (records.length)
      yield records.flatMap(({ row }) => (row ? [{ key: row[1], value: row[2] }] : []));
    const last = records.at(-1);
    if (last?.error) throw new Problem(last.error, last.fix);
  }
}
