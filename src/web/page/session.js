// One session: its spend bar, its turns, and acknowledging or stopping it.

import { only } from "./api.js";
import { h } from "./dom.js";
import { clock, cost, count, dollars, lastPart, percent, words } from "./format.js";
import { field, form, select } from "./forms.js";
import { badge, button, empty, facts, reportDone, sheet, table } from "./widgets.js";

/** @import { Api } from "./api.js" */

/** @type {Record<string, string>} */
const ALERTS = { blind: "not metered", warn: "over warn", kill: "over kill" };
const KEY_SHOWN = 15;

/** @param {Records["session"]} session @param {Api} api */
export function sessionRow(session, api) {
  const { key, cwd, alert, reason, acked_until } = session;
  const name = cwd ? lastPart(cwd) : session.agent;
  return h(
    "li",
    { id: key, "data-tone": alert, "aria-label": key },
    h(
      "div",
      { class: "who" },
      button(name, () => showTurns(session, api), { class: "link", title: "Show its turns" }),
      h("small", { title: key }, key.slice(0, KEY_SHOWN)),
    ),
    gauge(session),
    h(
      "div",
      { class: "number" },
      h("b", {}, count(session.turn_tokens)),
      h("small", {}, dollars(session.turn_usd)),
    ),
    h(
      "div",
      { class: "row" },
      button("Ack", () => askToAck(key, api)),
      button("Stop", () => askToStop(session, api)),
    ),
    (alert !== "ok" || acked_until) &&
      h(
        "p",
        { class: "row" },
        alert !== "ok" && badge(ALERTS[alert], alert),
        acked_until && badge(`acked until ${clock(acked_until)}`, "acked"),
        h("small", {}, reason),
      ),
  );
}

/**
 * Ends at the kill threshold; without one, at twice the warn threshold.
 * @param {Records["session"]} session
 */
function gauge({ turn_tokens, warn_turn_tokens, kill_turn_tokens }) {
  const warn = amountOf(warn_turn_tokens);
  const kill = amountOf(kill_turn_tokens);
  const scale = kill ?? (warn ?? Infinity) * 2;
  /** @param {string} name @param {number | null} threshold */
  const mark = (name, threshold) => {
    if (threshold === null) return null;
    const style = `right: ${percent(1 - Math.min(threshold / scale, 1))}`;
    return h("span", { class: `mark ${name}`, style }, `${name} ${count(threshold)}`);
  };
  const fill = h(
    "div",
    { class: "track" },
    h("div", { style: `width: ${percent(turn_tokens / scale)}` }),
  );
  return h("div", { class: "gauge" }, fill, mark("warn", warn), mark("kill", kill));
}

/** Null for one that is "off". @param {number | string} threshold */
const amountOf = (threshold) => (typeof threshold === "number" ? threshold : null);

/** @param {Records["session"]} session */
function describeProcess({ pid, evidence }) {
  if (!pid) return "none is proven to be its own";
  return evidence ? `${pid}, by ${words(evidence)}` : String(pid);
}

/** @param {Records["session"]} session @param {Api} api */
function showTurns(session, api) {
  sheet("Turns", async () => {
    const usage = only(
      "usage",
      await api.get("usage", { by: "turn", session: session.key, all: "true" }),
    );
    // The filter also lets through the sessions whose keys only begin with this one.
    const turns = usage.filter((turn) => turn.session === session.key);
    const rows = turns
      .toReversed()
      .map((turn) => [
        String(turn.turn),
        String(turn.requests),
        count(turn.fresh),
        count(turn.cache_read),
        cost(turn),
      ]);
    return [
      facts({ Session: session.key, Directory: session.cwd, Process: describeProcess(session) }),
      rows.length
        ? table(["Turn", ">Requests", ">Fresh", ">Cached", ">Cost"], rows)
        : empty("No requests", "None has been read from its log."),
    ];
  });
}

/** @param {string} session @param {Api} api */
function askToAck(session, api) {
  sheet("Let it run on", async (close) =>
    form(
      { id: "ack", action: "Acknowledge" },
      async (fields) => {
        const [event] = only("event", await api.post("ack", { session, ...fields }));
        close();
        reportDone(event.message);
      },
      h("p", {}, `${session} will not be stopped for this long. It is still warned about.`),
      field(
        "For",
        select({ name: "extend" }, [
          ["30m", "30 minutes"],
          ["2h", "2 hours"],
          ["8h", "8 hours"],
          ["0", "No longer: end the ack"],
        ]),
      ),
      field("Reason", h("input", { name: "reason" }), "Optional, for the ledger."),
    ),
  );
}

/** @param {Records["session"]} session @param {Api} api */
function askToStop({ key: session, cwd }, api) {
  // Asked once: the evidence must not change under the button.
  const dryRun = api.post("stop", { session, dry_run: true });
  sheet("Stop this session?", async (close) => {
    const [{ pid, evidence = "", method }] = only("event", await dryRun);
    return form(
      {
        id: "stop",
        action: "Stop it",
        busy: "Stopping…",
        tone: "danger",
        beside: button("Leave it running", close),
      },
      async () => {
        const events = only("event", await api.post("stop", { session }));
        close();
        reportDone(events.at(-1)?.message);
      },
      facts({
        Session: session,
        Directory: cwd,
        Process: String(pid),
        Evidence: words(evidence),
        Method: method,
      }),
      h("p", { class: "quiet" }, "The evidence is checked again at the moment of the stop."),
    );
  });
}
