// Forms and their controls.

import { draw, h } from "./dom.js";
import { problem, prose } from "./widgets.js";

/** @param {Attributes} attributes @param {[string, string][]} options @param {string} [chosen] */
export function select(attributes, options, chosen) {
  const items = options.map(([value, text]) =>
    h("option", { value, selected: value === chosen }, text),
  );
  return h("select", attributes, items);
}

/** @param {Event} event */
export const chosenIn = (event) => /** @type {HTMLSelectElement} */ (event.target).value;

/** @param {string} label @param {Node} control @param {string} [help] */
export const field = (label, control, help) =>
  h("label", {}, h("span", {}, label), control, help && h("small", {}, prose(help)));

/**
 * The fields that are filled in.
 * @param {HTMLFormElement} element
 * @returns {Record<string, string>}
 */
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
export function form(
  { id, action, busy = "Working…", tone = "primary", beside },
  submit,
  ...children
) {
  const outcome = h("div", { role: "alert" });
  const submitButton = h("button", { class: tone }, action);
  const element = h(
    "form",
    { id, autocomplete: "off" },
    children,
    outcome,
    h("footer", {}, submitButton, beside),
  );
  element.onsubmit = async (event) => {
    event.preventDefault();
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    submitButton.textContent = busy;
    draw(outcome);
    try {
      await submit(filledIn(element), element);
    } catch (error) {
      draw(outcome, problem(error));
    }
    element.ariaBusy = null;
    submitButton.textContent = action;
  };
  return element;
}
