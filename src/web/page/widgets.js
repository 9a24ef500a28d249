// The parts that every tab is made of.

import { Failure, oneAtATime } from "./api.js";
import { byId, changed, draw, flatten, h } from "./dom.js";

const TOAST_MS = 5000;

/** Shows what stands between backticks as code. @param {string} text */
export const prose = (text) =>
  text.split("`").map((part, place) => (place % 2 ? h("code", {}, part) : part));

/** @param {unknown} error */
export function problem(error) {
  const hint = error instanceof Failure && error.hint;
  const message = error instanceof Error ? error.message : String(error);
  return h(
    "div",
    { class: "problem" },
    h("strong", {}, prose(message)),
    hint && h("p", {}, prose(hint)),
  );
}

/** @param {string} title @param {string} advice @param {Child[]} actions */
export const empty = (title, advice, ...actions) =>
  h("div", { class: "empty" }, h("strong", {}, title), h("p", {}, prose(advice)), actions);

/** @param {string} title @param {Child} aside @param {Child[]} children */
export const card = (title, aside, ...children) =>
  h(
    "section",
    { class: "card", id: `card ${title}` },
    h("header", {}, h("h2", {}, title), aside),
    children,
  );

/** @param {string} text @param {string} [tone] */
export const badge = (text, tone = text) => h("span", { class: "badge", "data-tone": tone }, text);

/** @param {string} label @param {() => unknown} onclick @param {Attributes} [attributes] */
export const button = (label, onclick, attributes) =>
  h("button", { type: "button", onclick, ...attributes }, label);

/** @param {[string, string, string?][]} figures Each a label, a value and a remark. */
export function stats(figures) {
  const stat = figures.map(([label, value, remark]) =>
    h("div", {}, h("dt", {}, label), h("dd", {}, h("b", {}, value), h("small", {}, remark))),
  );
  return h("dl", { class: "stats" }, stat);
}

/** Leaves out those with no value. @param {Record<string, Child>} entries */
export function facts(entries) {
  const given = Object.entries(entries).filter(([, value]) => flatten(value).length);
  const items = given.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]);
  return h("dl", { class: "facts" }, items);
}

/** A leading `>` aligns a column right. @param {string[]} headings @param {Child[][]} rows */
export function table(headings, rows) {
  /** @param {"th" | "td"} tag @param {Child[]} cells */
  const row = (tag, cells) => {
    const aligned = cells.map((cell, column) =>
      h(tag, { class: headings[column].startsWith(">") && "number" }, cell),
    );
    return h("tr", {}, aligned);
  };
  const titles = headings.map((heading) => heading.replace(">", ""));
  const head = h("thead", {}, row("th", titles));
  const body = rows.map((cells) => row("td", cells));
  return h("div", { class: "scroll" }, h("table", {}, head, h("tbody", {}, body)));
}

/**
 * @param {string} label
 * @param {Record<string, string>} options
 * @param {string} chosen
 * @param {(value: string) => unknown} choose
 */
export function choice(label, options, chosen, choose) {
  const buttons = Object.entries(options).map(([value, text]) =>
    button(text, () => choose(value), { "aria-pressed": String(value === chosen) }),
  );
  return h("div", { class: "choice", role: "group", "aria-label": label }, buttons);
}

/**
 * A modal sheet, which follows the stores while it is open.
 * @param {string} title
 * @param {(close: () => void) => Promise<Child>} content
 */
export function sheet(title, content) {
  const body = h("div", { class: "stack" }, h("p", { class: "quiet" }, "Loading…"));
  /** @type {() => void} */
  const close = () => dialog.close();
  const dialog = h(
    "dialog",
    { "aria-label": title },
    h("header", {}, h("h2", {}, title), button("Close", close)),
    body,
  );
  const refresh = oneAtATime(async () => draw(body, await content(close).catch(problem)));
  addEventListener("changed", refresh);
  dialog.onclose = () => {
    removeEventListener("changed", refresh);
    dialog.remove();
  };
  document.body.append(dialog);
  dialog.showModal();
  refresh().then(() => {
    const firstControl = body.querySelector("input, select, textarea");
    if (firstControl instanceof HTMLElement) firstControl.focus();
  });
}

/** Reports a finished action. @param {Child} message */
export function reportDone(message) {
  const note = h("div", {}, message);
  byId("toast").replaceChildren(note);
  setTimeout(() => note.remove(), TOAST_MS);
  changed();
}

/** Every refresh brings the same warnings again. @type {Set<string>} */
const shownWarnings = new Set();

/** It stays until it is dismissed, and then does not come back. @param {string} message */
export function showWarning(message) {
  if (shownWarnings.has(message)) return;
  shownWarnings.add(message);
  const dismiss = button("Dismiss", () => warning.remove());
  const warning = h("div", {}, h("p", {}, prose(message)), dismiss);
  byId("warnings").append(warning);
}
