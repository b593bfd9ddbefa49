// The form for a new changefeed. A control marked data-option is the option of that name.

import { execute } from "./api.js";
import { byId, typed, whileBusy } from "./dom.js";
import { Problem, announce, showProblem } from "./messages.js";
import { sourceMenu } from "./source_menu.js";
import { createChangefeed, mayHoldSecret, withoutSecrets } from "./sql.js";
import { tablePicker } from "./table_picker.js";

const form = typed("feed-form", HTMLFormElement);
const s3Parameters = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION", "AWS_ENDPOINT"];

/** @param {string} name */
const valueOf = (name) => String(form[name].value).trim();

/** @param {string} selector */
const controls = (selector) =>
  /** @type {HTMLInputElement[]} */ ([...form.querySelectorAll(selector)]);

/** @param {string} path */
const encodePath = (path) => path.split("/").filter(Boolean).map(encodeURIComponent).join("/");

const bucketPath = () => valueOf("bucket").replace(/^s3:\/\//, "");

/** Encoded into a path, a pasted URI would become a folder's name, secrets and all. */
function hasMisplacedUri() {
  const sink = valueOf("sink");
  return sink !== "uri" && mayHoldSecret(sink === "s3" ? bucketPath() : valueOf("folder"));
}

/** @type {Record<string, () => string>} */
const sinkUris = {
  folder: () => `nodelocal://1/${encodePath(valueOf("folder"))}`,
  s3() {
    const given = s3Parameters.filter(valueOf);
    const query = given.map((name) => `${name}=${encodeURIComponent(valueOf(name))}`);
    if (!given.some((name) => name.includes("KEY"))) query.unshift("AUTH=implicit");
    return `s3://${encodePath(bucketPath())}?${query.join("&")}`;
  },
  uri: () => valueOf("uri"),
};

/** @returns {import("./sql.js").Option[]} */
function chosenOptions() {
  return controls("[data-option]:enabled").flatMap(({ name, type, checked }) => {
    if (type === "checkbox") return checked ? [[name, ""]] : [];
    return valueOf(name) ? [[name, valueOf(name)]] : [];
  });
}

/** Leaves only the controls that go with the chosen sink and scan. */
function narrowControls() {
  for (const kind of Object.keys(sinkUris)) {
    const fields = form[`${kind}_fields`];
    fields.hidden = fields.disabled = kind !== valueOf("sink");
  }
  const scan = valueOf("initial_scan") === "only" ? "only" : "streams";
  for (const control of controls("[data-scan]")) control.disabled = control.dataset.scan !== scan;
  if (scan !== "only") form.format.value = "";
}

/** @returns {import("./main.js").View} */
export function feedForm() {
  const source = typed("feed-source", HTMLSelectElement);
  const picker = tablePicker();
  const load = sourceMenu(source, byId("feed-source-problem"), (tables) => {
    picker.show(tables);
    preview();
  });

  const chosenFeed = () => ({
    source: source.value,
    patterns: picker.patterns(),
    sink: sinkUris[valueOf("sink")](),
    options: chosenOptions(),
  });

  function preview() {
    narrowControls();
    const feed = chosenFeed();
    const patterns = feed.patterns.length ? feed.patterns : ["…"];
    const sink = hasMisplacedUri() ? "…" : withoutSecrets(feed.sink);
    byId("statement").textContent = createChangefeed({ ...feed, patterns, sink });
  }

  async function create() {
    showProblem(byId("feed-problem"));
    const feed = chosenFeed();
    if (!feed.patterns.length) throw new Problem("No table is chosen.", "tick at least one");
    if (hasMisplacedUri()) {
      throw new Problem("The folder or bucket looks like a URI.", "paste it under Any URI");
    }
    const { rows, notices } = await execute(createChangefeed(feed));
    announce(`Job ${rows[0][0]} created.`, notices);
    // So that no secret lingers.
    form.reset();
    source.value = feed.source;
    picker.clear();
    location.hash = `#/jobs/${rows[0][0]}`;
  }

  source.addEventListener("change", picker.clear);
  form.oninput = preview;
  form.onsubmit = (event) => {
    event.preventDefault();
    whileBusy(byId("create"), create).catch((problem) =>
      showProblem(byId("feed-problem"), problem),
    );
  };

  return {
    enter() {
      preview();
      load();
    },
  };
}
