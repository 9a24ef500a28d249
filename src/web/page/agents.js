// The Agents tab: who is spending, the lines that they are held to, the ledger, and doctor's checks.

import { only } from "./api.js";
import { badge, button, card, done, draw, empty, field, form, h, problem, prose, select, stats, table } from "./dom.js";
import { clock, cost, count, dollars, words } from "./format.js";
import { sessionRow } from "./session.js";

/** @import { Api } from "./api.js" */

const LEDGER_ROWS = "50";
const LINES = {
  warn_turn_tokens: "Warn: tokens a turn",
  kill_turn_tokens: "Kill: tokens a turn",
  warn_turn_usd: "Warn: $ a turn",
  kill_turn_usd: "Kill: $ a turn",
  warn_hourly_usd: "Warn: $ an hour",
  kill_hourly_usd: "Kill: $ an hour",
};

/** @param {HTMLElement} root @param {Api} api @returns {Refresh} */
export function agents(root, api) {
  const health = healthCard(api);
  return async () => {
    const routes = [
      api.get("sessions"),
      api.get("status"),
      api.get("config"),
      api.get("events", { ledger: "true", limit: LEDGER_ROWS }),
    ];
    const [sessions, overview, settings, ledger] = await Promise.all(routes);
    const [status] = only("status", overview);
    const today = { cost_usd: status.today_usd, unpriced_tokens: status.today_unpriced_tokens };
    const all = only("session", sessions);
    // By name, since rows that moved with every request could not be clicked.
    const working = all.filter(({ activity }) => activity === "working").sort((a, b) => a.key.localeCompare(b.key));
    const idle = all.filter(({ activity }) => activity === "idle").reverse();
    const troubled = working.filter(({ alert }) => alert !== "ok");
    /** @param {Records["session"][]} some */
    const rows = (some) =>
      h(
        "ul",
        { class: "sessions" },
        some.map((session) => sessionRow(session, api)),
      );
    draw(
      root,
      stats([
        ["Today", status.today_tokens ? cost(today) : dollars(0), `${count(status.today_tokens)} fresh tokens`],
        ["Working", String(working.length), `${idle.length} idle`],
        [
          "Need attention",
          String(troubled.length),
          troubled.length ? "over a line, or not metered" : "all within their lines",
        ],
        ["Mode", status.mode, describeMode(status)],
      ]),
      status.unguarded.length > 0 && unguardedCard(status),
      card(
        "Working now",
        h("span", { class: "quiet" }, "Fresh tokens since your last input"),
        working.length
          ? rows([...troubled, ...working.filter(({ alert }) => alert === "ok")])
          : empty(
              "No agent is working",
              "Start Claude Code, Codex, OpenCode, Pi or Gemini CLI, and it shows up here by itself.",
            ),
        idle.length > 0 && h("details", {}, h("summary", {}, `${idle.length} idle in the last day`), rows(idle)),
      ),
      h("div", { class: "columns" }, ledgerCard(only("event", ledger)), linesCard(only("setting", settings), api)),
      health,
    );
  };
}

/** @param {Records["status"]} status */
function describeMode({ mode, unguarded }) {
  if (unguarded.length) return `but not guarding ${unguarded.join(", ")}`;
  return mode === "enforce" ? "runaways are stopped" : "runaways are only warned about";
}

/** @param {Records["status"]} status */
function unguardedCard({ unguarded, watched_at }) {
  const last = watched_at ? `The watchdog's last pass was at ${clock(watched_at)}.` : "The watchdog has never run.";
  const advice = `Nothing would stop a runaway of ${unguarded.join(", ")}. ${last} Run \`cuer install guard\`.`;
  return card("Not guarded", null, h("p", {}, prose(advice)));
}

/** @param {Records["event"][]} events */
function ledgerCard(events) {
  const entries = events.reverse().map(({ at, event, message }) => {
    const kind = event.replace("session.", "").replace(".", "_");
    return h(
      "li",
      {},
      h("div", { class: "row" }, badge(words(kind), kind), h("time", { class: "quiet" }, clock(at))),
      h("p", {}, message),
    );
  });
  const list = h("ol", { class: "ledger", tabindex: 0, "aria-label": "Ledger" }, entries);
  return card(
    "Ledger",
    null,
    entries.length ? list : empty("Nothing yet", "`cuer watch` records its warnings and stops here."),
  );
}

/** @param {Records["setting"][]} settings @param {Api} api */
function linesCard(settings, api) {
  const own = new Set(settings.filter(({ source }) => source === "workspace").map(({ key }) => key));
  const shown = Object.fromEntries(
    settings.map(({ key, value }) => [
      key,
      key.endsWith("_tokens") && typeof value === "number" ? count(value) : String(value),
    ]),
  );
  /** @param {string} name @param {string} label */
  const input = (name, label) =>
    field(
      label,
      h("input", { name, value: shown[name], required: true }),
      own.has(name) ? "For this project only" : undefined,
    );
  /** Each goes back to the file that it came from. @param {Record<string, string>} fields */
  const save = async (fields) => {
    for (const global of [true, false]) {
      const changes = Object.entries(fields).filter(([key, value]) => value !== shown[key] && own.has(key) !== global);
      if (changes.length) await api.post("config", { global, ...Object.fromEntries(changes) });
    }
    done("The lines are saved.");
  };
  const modes = select(
    { name: "mode" },
    [
      ["watch", "Watch"],
      ["enforce", "Enforce"],
    ],
    shown.mode,
  );
  return card(
    "Lines",
    null,
    form(
      { id: `lines ${JSON.stringify(settings)}`, action: "Save lines" },
      save,
      h(
        "div",
        { class: "pairs" },
        field("Mode", modes),
        input("grace", "Grace before a stop"),
        Object.entries(LINES).map(([name, label]) => input(name, label)),
      ),
      h("small", {}, prose("A line can be `off`. They are acted on by `cuer watch`, not by this page.")),
    ),
  );
}

/** The checks read every log and ask the keychain, so they wait to be asked for. @param {Api} api */
function healthCard(api) {
  const results = h(
    "div",
    { "aria-live": "polite" },
    h("p", { class: "quiet" }, prose("What `cuer doctor` says of the stores, logs, hooks and timer.")),
  );
  const check = async () => {
    draw(results, h("p", { class: "quiet" }, "Checking…"));
    /** @param {Records["check"]} check */
    const row = ({ status, name, detail, fix }) => [
      badge(status),
      name,
      [detail, fix && h("small", {}, "Fix: ", prose(fix))],
    ];
    draw(
      results,
      await api
        .get("doctor")
        .then((checks) => table(["Status", "Check", "Finding"], only("check", checks).map(row)), problem),
    );
  };
  return card("Health", button("Run the checks", check), results);
}
