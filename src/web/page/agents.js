// The Agents tab: who is spending, the thresholds, the ledger, and doctor's checks.

import { only } from "./api.js";
import { draw, h } from "./dom.js";
import { clock, cost, count, dollars, words } from "./format.js";
import { sessionRow } from "./session.js";
import { thresholdsCard } from "./thresholds.js";
import { badge, button, card, empty, problem, prose, stats, table } from "./widgets.js";

/** @import { Api } from "./api.js" */

const LEDGER_ROWS = "50";

/** @param {HTMLElement} root @param {Api} api @returns {Refresh} */
export function agents(root, api) {
  const health = healthCard(api);
  return async () => {
    const [scanned, overview, settings, ledger] = await Promise.all([
      api.get("sessions"),
      api.get("status"),
      api.get("config"),
      api.get("events", { ledger: "true", limit: LEDGER_ROWS }),
    ]);
    const [status] = only("status", overview);
    const sessions = groupSessions(only("session", scanned));
    draw(
      root,
      figures(status, sessions),
      status.unguarded.length > 0 && unguardedCard(status),
      sessionsCard(sessions, api),
      h(
        "div",
        { class: "columns" },
        ledgerCard(only("event", ledger)),
        thresholdsCard(only("setting", settings), api),
      ),
      health,
    );
  };
}

/** @param {Records["session"][]} sessions */
function groupSessions(sessions) {
  const working = sessions.filter(({ activity }) => activity === "working");
  // By name, since rows that moved with every request could not be clicked.
  working.sort((a, b) => a.key.localeCompare(b.key));
  return {
    alerted: working.filter(({ alert }) => alert !== "ok"),
    calm: working.filter(({ alert }) => alert === "ok"),
    idle: sessions.filter(({ activity }) => activity === "idle").toReversed(),
  };
}

/** @param {Records["status"]} status @param {ReturnType<typeof groupSessions>} sessions */
function figures(status, { alerted, calm, idle }) {
  const today = { cost_usd: status.today_usd, unpriced_tokens: status.today_unpriced_tokens };
  const verdict = alerted.length ? "over a line, or not metered" : "all within their lines";
  return stats([
    [
      "Today",
      status.today_tokens ? cost(today) : dollars(0),
      `${count(status.today_tokens)} fresh tokens`,
    ],
    ["Working", String(alerted.length + calm.length), `${idle.length} idle`],
    ["Need attention", String(alerted.length), verdict],
    ["Mode", status.mode, describeMode(status)],
  ]);
}

/** @param {ReturnType<typeof groupSessions>} sessions @param {Api} api */
function sessionsCard({ alerted, calm, idle }, api) {
  /** @param {Records["session"][]} sessions */
  const list = (sessions) => {
    const rows = sessions.map((session) => sessionRow(session, api));
    return h("ul", { class: "sessions" }, rows);
  };
  const working = [...alerted, ...calm];
  const advice =
    "Start Claude Code, Codex, OpenCode, Pi or Gemini CLI, and it shows up here by itself.";
  return card(
    "Working now",
    h("span", { class: "quiet" }, "Fresh tokens since your last input"),
    working.length ? list(working) : empty("No agent is working", advice),
    idle.length > 0 &&
      h("details", {}, h("summary", {}, `${idle.length} idle in the last day`), list(idle)),
  );
}

/** @param {Records["status"]} status */
function describeMode({ mode, unguarded }) {
  if (unguarded.length) return `but not guarding ${unguarded.join(", ")}`;
  return mode === "enforce" ? "runaways are stopped" : "runaways are only warned about";
}

/** @param {Records["status"]} status */
function unguardedCard({ unguarded, watched_at }) {
  const last = watched_at
    ? `The watchdog's last pass was at ${clock(watched_at)}.`
    : "The watchdog has never run.";
  const risk = `Nothing would stop a runaway of ${unguarded.join(", ")}.`;
  const advice = `${risk} ${last} Run \`cuer install guard\`.`;
  return card("Not guarded", null, h("p", {}, prose(advice)));
}

/** @param {Records["event"][]} events */
function ledgerCard(events) {
  const entries = events.toReversed().map(({ at, event, message }) => {
    const kind = event.replace("session.", "").replace(".", "_");
    return h(
      "li",
      {},
      h(
        "div",
        { class: "row" },
        badge(words(kind), kind),
        h("time", { class: "quiet" }, clock(at)),
      ),
      h("p", {}, message),
    );
  });
  const list = h("ol", { class: "ledger", tabindex: 0, "aria-label": "Ledger" }, entries);
  return card(
    "Ledger",
    null,
    entries.length
      ? list
      : empty("Nothing yet", "`cuer watch` records its warnings and stops here."),
  );
}

/**
 * The checks read every log and ask the keychain, so they wait to be asked for.
 * @param {Api} api
 */
function healthCard(api) {
  const results = h(
    "div",
    { "aria-live": "polite" },
    h(
      "p",
      { class: "quiet" },
      prose("What `cuer doctor` says of the stores, logs, hooks and timer."),
    ),
  );
  const check = async () => {
    draw(results, h("p", { class: "quiet" }, "Checking…"));
    /** @param {Records["check"]} check */
    const row = ({ status, name, detail, fix }) => [
      badge(status),
      name,
      [detail, fix && h("small", {}, "Fix: ", prose(fix))],
    ];
    try {
      const checks = only("check", await api.get("doctor"));
      draw(results, table(["Status", "Check", "Finding"], checks.map(row)));
    } catch (error) {
      draw(results, problem(error));
    }
  };
  return card("Health", button("Run the checks", check), results);
}
