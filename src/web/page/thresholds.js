// The form for the mode, the grace period and the thresholds. The API says which thresholds there
// are.

import { h } from "./dom.js";
import { count } from "./format.js";
import { field, form, select } from "./forms.js";
import { card, prose, reportDone } from "./widgets.js";

/** @import { Api } from "./api.js" */

/**
 * The words for the parts of a threshold's key, such as `warn_turn_usd`.
 * @type {Record<string, string>}
 */
const KEY_WORDS = { warn: "Warn", kill: "Kill", turn: "a turn", hourly: "an hour", usd: "$" };
/** @type {[string, string][]} */
const MODES = [
  ["watch", "Watch"],
  ["enforce", "Enforce"],
];

/** @param {Records["setting"][]} settings @param {Api} api */
export function thresholdsCard(settings, api) {
  const local = new Set(
    settings.filter(({ source }) => source === "workspace").map(({ key }) => key),
  );
  const shown = Object.fromEntries(settings.map((setting) => [setting.key, asTyped(setting)]));
  /** @param {string} key @param {string} label */
  const input = (key, label) => {
    const control = h("input", { name: key, value: shown[key], required: true });
    return field(label, control, local.has(key) ? "For this project only" : undefined);
  };
  /** Each goes back to the file that it came from. @param {Record<string, string>} fields */
  const save = async (fields) => {
    const edited = Object.entries(fields).filter(([key, value]) => value !== shown[key]);
    const ofUser = edited.filter(([key]) => !local.has(key));
    const ofProject = edited.filter(([key]) => local.has(key));
    if (ofUser.length) await api.post("config", { global: true, ...Object.fromEntries(ofUser) });
    if (ofProject.length)
      await api.post("config", { global: false, ...Object.fromEntries(ofProject) });
    reportDone("The lines are saved.");
  };
  const thresholds = Object.keys(shown).filter((key) => /^(warn|kill)_/.test(key));
  const controls = [
    field("Mode", select({ name: "mode" }, MODES, shown.mode)),
    input("grace", "Grace before a stop"),
    thresholds.map((key) => input(key, labelOf(key))),
  ];
  return card(
    "Lines",
    null,
    form(
      { id: `lines ${JSON.stringify(settings)}`, action: "Save lines" },
      save,
      h("div", { class: "pairs" }, controls),
      h(
        "small",
        {},
        prose("A line can be `off`. They are acted on by `cuer watch`, not by this page."),
      ),
    ),
  );
}

/** @param {Records["setting"]} setting */
function asTyped({ key, value }) {
  return key.endsWith("_tokens") && typeof value === "number" ? count(value) : String(value);
}

/** @param {string} key */
function labelOf(key) {
  const [level, period, unit] = key.split("_").map((part) => KEY_WORDS[part] ?? part);
  return `${level}: ${unit} ${period}`;
}
