// Building and updating the page. A string only ever becomes a text node or an attribute's value, never markup.

import { Failure, oneAtATime } from "./api.js";

const TOAST_MS = 5000;

/** @param {Child} child @returns {(Node | string)[]} */
const flat = (child) => (Array.isArray(child) ? child.flatMap(flat) : child ? [child] : []);

/** @template {HTMLElement | SVGElement} E @param {E} element @param {Attributes} attributes @param {Child} children */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") Reflect.set(element, name, value);
    // The content security policy forbids the attribute, but not the property.
    else if (name === "style") element.style.cssText = String(value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : String(value));
  }
  for (const child of flat(children)) element.append(child);
  return element;
}

/** @template {keyof HTMLElementTagNameMap} Tag @param {Tag} tag @param {Attributes} attributes @param {Child[]} children */
export function h(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/** @param {"svg" | "path"} tag @param {Attributes} attributes @param {Child[]} children */
export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * Makes the parent hold these children while keeping the nodes that are alike, and with them the focus, the
 * selection and a click that is under way. A form is left as the user has it for as long as its id stays the same.
 * @param {Element} parent @param {Child[]} children
 */
export function draw(parent, ...children) {
  const wanted = flat(children).map((child) => (typeof child === "string" ? new Text(child) : child));
  const ids = new Set(wanted.map(idOf));
  for (const old of [...parent.children]) if (old.id && !ids.has(old.id)) old.remove();
  let old = parent.firstChild;
  for (const node of wanted) {
    if (old && old.nodeName === node.nodeName && idOf(old) === idOf(node)) {
      update(old, node);
      old = old.nextSibling;
    } else if (old && !idOf(old) && !idOf(node)) {
      parent.replaceChild(node, old);
      old = node.nextSibling;
    } else {
      parent.insertBefore(node, old);
    }
  }
  for (let next; old; old = next) {
    next = old.nextSibling;
    old.remove();
  }
}

/** @param {Node} node */
const idOf = (node) => (node instanceof Element ? node.id : "");

/** @param {Node} node @returns {node is HTMLElement | SVGElement} */
const isElement = (node) => node instanceof Element;

/** @param {Node} old @param {Node} node */
function update(old, node) {
  if (old === node || old instanceof HTMLFormElement) return;
  if (!isElement(old) || !isElement(node)) {
    if (old.nodeValue !== node.nodeValue) old.nodeValue = node.nodeValue;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...node.getAttributeNames()])) {
    const value = node.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (name === "style") old.style.cssText = node.style.cssText;
    else if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  [old.onclick, old.onchange] = [node.onclick, node.onchange];
  draw(old, [...node.childNodes]);
}

/** Shows what stands between backticks as code. @param {string} text */
export const prose = (text) => text.split("`").map((part, place) => (place % 2 ? h("code", {}, part) : part));

/** @param {unknown} error */
export function problem(error) {
  const hint = error instanceof Failure && error.hint;
  const message = error instanceof Error ? error.message : String(error);
  return h("div", { class: "problem" }, h("strong", {}, prose(message)), hint && h("p", {}, prose(hint)));
}

/** @param {string} title @param {string} advice @param {Child[]} actions */
export const empty = (title, advice, ...actions) =>
  h("div", { class: "empty" }, h("strong", {}, title), h("p", {}, prose(advice)), actions);

/** @param {string} title @param {Child} aside @param {Child[]} children */
export const card = (title, aside, ...children) =>
  h("section", { class: "card", id: `card ${title}` }, h("header", {}, h("h2", {}, title), aside), children);

/** @param {string} text @param {string} [tone] */
export const badge = (text, tone = text) => h("span", { class: "badge", "data-tone": tone }, text);

/** @param {string} label @param {() => unknown} onclick @param {Attributes} [attributes] */
export const button = (label, onclick, attributes) => h("button", { type: "button", onclick, ...attributes }, label);

/** @param {[string, string, string?][]} figures Each a label, a value and a remark. */
export function stats(figures) {
  const stat = figures.map(([label, value, remark]) =>
    h("div", {}, h("dt", {}, label), h("dd", {}, h("b", {}, value), h("small", {}, remark))),
  );
  return h("dl", { class: "stats" }, stat);
}

/** Leaves out those with no value. @param {Record<string, Child>} entries */
export function facts(entries) {
  const given = Object.entries(entries).filter(([, value]) => flat(value).length);
  return h(
    "dl",
    { class: "facts" },
    given.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]),
  );
}

/** A leading `>` aligns a column right. @param {string[]} headings @param {Child[][]} rows */
export function table(headings, rows) {
  /** @param {"th" | "td"} tag @param {Child[]} cells */
  const row = (tag, cells) =>
    h(
      "tr",
      {},
      cells.map((cell, column) => h(tag, { class: headings[column].startsWith(">") && "number" }, cell)),
    );
  const head = h(
    "thead",
    {},
    row(
      "th",
      headings.map((heading) => heading.replace(">", "")),
    ),
  );
  return h(
    "div",
    { class: "scroll" },
    h(
      "table",
      {},
      head,
      h(
        "tbody",
        {},
        rows.map((cells) => row("td", cells)),
      ),
    ),
  );
}

/** @param {string} label @param {Record<string, string>} options @param {string} chosen @param {(value: string) => unknown} choose */
export function choice(label, options, chosen, choose) {
  const buttons = Object.entries(options).map(([value, text]) =>
    button(text, () => choose(value), { "aria-pressed": String(value === chosen) }),
  );
  return h("div", { class: "choice", role: "group", "aria-label": label }, buttons);
}

/** @param {Attributes} attributes @param {[string, string][]} options @param {string} [chosen] */
export const select = (attributes, options, chosen) =>
  h(
    "select",
    attributes,
    options.map(([value, text]) => h("option", { value, selected: value === chosen }, text)),
  );

/** @param {Event} event */
export const chosenIn = (event) => /** @type {HTMLSelectElement} */ (event.target).value;

/** @param {string} label @param {Node} control @param {string} [help] */
export const field = (label, control, help) =>
  h("label", {}, h("span", {}, label), control, help && h("small", {}, prose(help)));

/** The fields that are filled in. @param {HTMLFormElement} element @returns {Record<string, string>} */
export function filledIn(element) {
  const entries = [...new FormData(element)].map(([name, value]) => [name, String(value).trim()]);
  return Object.fromEntries(entries.filter(([, value]) => value));
}

/**
 * Shows its own progress and its own failure, so the rest of the page goes on meanwhile.
 * @param {{ id: string, action: string, busy?: string, tone?: string, beside?: Child }} options
 * @param {(fields: Record<string, string>, element: HTMLFormElement) => Promise<unknown>} submit
 * @param {Child[]} children
 */
export function form({ id, action, busy = "Working…", tone = "primary", beside }, submit, ...children) {
  const [outcome, go] = [h("div", { role: "alert" }), h("button", { class: tone }, action)];
  const element = h("form", { id, autocomplete: "off" }, children, outcome, h("footer", {}, go, beside));
  element.onsubmit = async (event) => {
    event.preventDefault();
    if (element.ariaBusy) return;
    [element.ariaBusy, go.textContent] = ["true", busy];
    draw(outcome);
    await submit(filledIn(element), element).catch((error) => draw(outcome, problem(error)));
    [element.ariaBusy, go.textContent] = [null, action];
  };
  return element;
}

/** A modal sheet, which follows the stores while it is open. @param {string} title @param {(close: () => void) => Promise<Child>} content */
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
  refresh().then(() => /** @type {HTMLElement | null} */ (body.querySelector("input, select, textarea"))?.focus());
}

/** Has everything on the page look again. */
export const changed = () => dispatchEvent(new Event("changed"));

/** Reports a finished action. @param {Child} message */
export function done(message) {
  const note = h("div", {}, message);
  document.getElementById("toast")?.replaceChildren(note);
  setTimeout(() => note.remove(), TOAST_MS);
  changed();
}
