// The frame around the tabs: where we are, which project it is about, and keeping it up to date.

import { accounts } from "./accounts.js";
import { agents } from "./agents.js";
import { Api, oneAtATime, only } from "./api.js";
import { byId, changed, draw, h } from "./dom.js";
import { chosenIn, select } from "./forms.js";
import { pass } from "./pass.js";
import { addProject, go, link, place } from "./place.js";
import { plan } from "./plan.js";
import { usage } from "./usage.js";
import { button, problem, showWarning } from "./widgets.js";

/** @type {Record<string, (root: HTMLElement, api: Api) => Refresh>} */
const TABS = { agents, usage, plan, accounts };
const RECONNECT_MS = 2000;

const masthead = byId("masthead");
const fault = byId("fault");
const main = byId("view");
/**
 * Kept when out of sight, with whatever was typed or is under way in them.
 * @type {Map<string, { root: HTMLElement, refresh: Refresh }>}
 */
const views = new Map();
/** @type {EventSource | undefined} */
let stream;

async function show() {
  const workspaces = only("workspace", await new Api().get("workspaces"));
  const { tab, workspace } = place();
  const chosen = workspaces.find(({ root }) => root === workspace) ?? workspaces.at(0);
  const api = new Api(chosen?.root);
  if (!Object.hasOwn(TABS, tab)) {
    const first = await firstTab(api);
    if (place().tab === tab) history.replaceState(null, "", link({ tab: first }));
    return show();
  }
  drawMasthead(tab, workspaces, api);
  const view = viewOf(tab, api);
  if (!view.root.isConnected) main.replaceChildren(view.root);
  await view.refresh();
  draw(fault);
  // Last, since setting up its watches would slow the first view.
  follow(api.url("changes", { pass: await pass() }));
}

/** A project with no account opens where one is added. @param {Api} api */
async function firstTab(api) {
  if (!api.workspace) return "agents";
  try {
    const accounts = only("account", await api.get("accounts"));
    return accounts.length ? "agents" : "accounts";
  } catch {
    // The fault is for the tab to show.
    return "agents";
  }
}

/** @param {string} tab @param {Api} api */
function viewOf(tab, api) {
  const key = `${tab} ${api.workspace}`;
  const known = views.get(key);
  if (known) return known;
  const root = h("div", { class: "stack" }, h("p", { class: "quiet" }, "Loading…"));
  const view = { root, refresh: oneAtATime(TABS[tab](root, api)) };
  views.set(key, view);
  return view;
}

/** @param {string} current @param {Records["workspace"][]} workspaces @param {Api} api */
function drawMasthead(current, workspaces, api) {
  /** @param {string} tab */
  const title = (tab) => tab[0].toUpperCase() + tab.slice(1);
  const tabs = Object.keys(TABS).map((tab) =>
    h("a", { href: link({ tab }), "aria-current": tab === current && "page" }, title(tab)),
  );
  /** @param {Records["workspace"]} workspace @returns {[string, string]} */
  const option = ({ root, name }) => {
    const isAmbiguous = workspaces.some((other) => other.name === name && other.root !== root);
    return [root, isAmbiguous ? root : name];
  };
  const switcher = select(
    {
      "aria-label": "Project",
      title: api.workspace,
      onchange: (event) => go({ workspace: chosenIn(event) }),
    },
    workspaces.map(option),
    api.workspace,
  );
  draw(
    masthead,
    h("h1", {}, h("img", { src: "/icon.svg", alt: "" }), "cuer"),
    h("nav", {}, tabs),
    h(
      "div",
      { class: "row" },
      workspaces.length > 0 && switcher,
      button("Add project", addProject),
    ),
  );
  const shown = masthead.querySelector("select");
  if (shown && shown.value !== api.workspace) shown.value = api.workspace ?? "";
  document.title = `${title(current)} · cuer`;
}

/** A hidden page asks for nothing. @param {string} route */
function follow(route) {
  const url = new URL(route, location.href).href;
  if (!document.hidden && stream?.url === url && stream.readyState !== EventSource.CLOSED) return;
  stream?.close();
  if (document.hidden) return;
  stream = new EventSource(url);
  stream.onmessage = changed;
  stream.onerror = () => {
    stream?.close();
    refreshSoon();
  };
}

let retryTimer = 0;

function refreshSoon() {
  clearTimeout(retryTimer);
  retryTimer = window.setTimeout(refresh, RECONNECT_MS);
}

function refresh() {
  show().catch((error) => {
    draw(fault, problem(error));
    if (!document.hidden) refreshSoon();
  });
}

addEventListener("warning", (event) => showWarning(/** @type {CustomEvent} */ (event).detail));
for (const event of ["changed", "hashchange", "visibilitychange"]) addEventListener(event, refresh);
refresh();
