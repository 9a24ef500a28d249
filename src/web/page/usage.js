// The Usage tab: a bar for each day, split by agent, model or project.

import { only } from "./api.js";
import { card, changed, choice, draw, empty, h, stats, table } from "./dom.js";
import { cost, count, dollars, lastPart, percent } from "./format.js";

/** @import { Api } from "./api.js" */
/** @typedef {Records["usage"]} Usage */

/** The groups after these share one grey. */
const COLOURS = 6;
const DAY_LABELS = 6;
const OPTIONS = {
  by: { agent: "Agent", model: "Model", project: "Project" },
  measure: { cost: "Cost", tokens: "Tokens" },
  days: { 7: "7 days", 30: "30 days", 90: "90 days" },
};
const shortDate = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", timeZone: "UTC" });

/** @param {HTMLElement} root @param {Api} api @returns {Refresh} */
export function usage(root, api) {
  const chosen = { by: "agent", measure: "cost", days: "30" };
  /** @param {keyof typeof chosen} name @param {string} label */
  const control = (name, label) =>
    choice(label, OPTIONS[name], chosen[name], (value) => {
      chosen[name] = value;
      changed();
    });
  return async () => {
    const [by, days] = [/** @type {keyof typeof OPTIONS.by} */ (chosen.by), lastDays(Number(chosen.days))];
    const timezone = Intl.DateTimeFormat().resolvedOptions().timeZone;
    const rows = only("usage", await api.get("usage", { by: `day,${by}`, since: days[0], timezone }));
    /** @param {Priced} spend */
    const size = (spend) => (chosen.measure === "cost" ? (spend.cost_usd ?? 0) : spend.fresh);
    const groups = [...Map.groupBy(rows, (row) => row[by])].map(([name, rows]) => ({ name, ...sum(rows) }));
    groups.sort((a, b) => size(b) - size(a));
    const [total, byDay] = [sum(rows), Map.groupBy(rows, ({ day }) => day)];
    const ranks = new Map(groups.map(({ name }, rank) => [name, rank]));
    /** @param {Usage} row */
    const rank = (row) => ranks.get(row[by]) ?? 0;
    const columns = days.map((day) => ({
      day,
      parts: (byDay.get(day) ?? [])
        .sort((a, b) => rank(a) - rank(b))
        .map((row) => ({
          rank: rank(row),
          size: size(row),
          label: `${row[by]}: ${cost(row)}, ${count(row.fresh)} tokens`,
        })),
    }));
    /** @param {ReturnType<typeof sum>} spend */
    const figures = (spend) => [count(spend.requests), count(spend.fresh), count(spend.cache_read), cost(spend)];
    const headings = [">Requests", ">Fresh", ">Cached", ">Cost"];
    const legend = groups.map((group, rank) => [
      h(
        "span",
        { class: "series", title: group.name },
        h("i", { class: colour(rank) }),
        by === "project" ? lastPart(group.name) : group.name,
      ),
      ...figures(group),
    ]);
    draw(
      root,
      stats([
        [
          `Last ${days.length} days`,
          cost(total),
          total.unpriced_tokens ? `${count(total.unpriced_tokens)} tokens have no price` : "at API list prices",
        ],
        ["A day", dollars((total.cost_usd ?? 0) / days.length), "on average"],
        ["Fresh tokens", count(total.fresh), `and ${count(total.cache_read)} from cache`],
        ["Requests", count(total.requests), "by every agent here"],
      ]),
      card(
        "Spend by day",
        h("div", { class: "row" }, control("by", "Split by"), control("measure", "Measure"), control("days", "Period")),
        rows.length
          ? [
              chart(columns, chosen.measure === "cost" ? (amount) => dollars(amount).replace(/\.00$/, "") : count),
              table([OPTIONS.by[by], ...headings], legend),
              h(
                "details",
                {},
                h("summary", {}, "Each day in figures"),
                table(
                  ["Day", ...headings],
                  [...byDay].reverse().map(([day, rows]) => [day, ...figures(sum(rows))]),
                ),
              ),
            ]
          : empty(
              "No usage in this period",
              "Try a longer one. The health checks on the Agents tab show where logs are looked for.",
            ),
      ),
    );
  };
}

/** @param {number} rank */
const colour = (rank) => (rank < COLOURS ? `series-${rank}` : "series-other");

/** Local dates, ending today. @param {number} length */
function lastDays(length) {
  const now = new Date();
  const day = (/** @type {number} */ ago) => new Date(Date.UTC(now.getFullYear(), now.getMonth(), now.getDate() - ago));
  return Array.from({ length }, (_, place) =>
    day(length - 1 - place)
      .toISOString()
      .slice(0, 10),
  );
}

/** @param {Usage[]} rows */
function sum(rows) {
  /** @param {keyof Priced | "requests" | "cache_read"} name */
  const of = (name) => rows.reduce((total, row) => total + (row[name] ?? 0), 0);
  const cost_usd = rows.some((row) => row.cost_usd !== null) ? of("cost_usd") : null;
  return {
    cost_usd,
    requests: of("requests"),
    fresh: of("fresh"),
    cache_read: of("cache_read"),
    unpriced_tokens: of("unpriced_tokens"),
  };
}

/** @param {{ day: string, parts: { rank: number, size: number, label: string }[] }[]} columns @param {(amount: number) => string} write */
function chart(columns, write) {
  const tallest = Math.max(...columns.map(({ parts }) => parts.reduce((total, { size }) => total + size, 0))) || 1;
  const unit = 10 ** Math.floor(Math.log10(tallest));
  const top = unit * ([1, 1.2, 1.6, 2, 3, 4, 6, 8].find((step) => step * unit >= tallest) ?? 10);
  const every = Math.ceil(columns.length / (DAY_LABELS + 1));
  const bars = columns.map(({ day, parts }, place) => {
    const date = shortDate.format(new Date(day));
    const pieces = parts.map(({ rank, size, label }) =>
      h("i", { class: colour(rank), title: `${date}\n${label}`, style: `height: ${percent(size / top)}` }),
    );
    return h("div", {}, pieces, (columns.length - 1 - place) % every === 0 && h("small", {}, date));
  });
  const axis = [1, 0.5, 0].map((share) => h("small", {}, write(top * share)));
  return h(
    "div",
    { class: "chart", role: "img", "aria-label": "Spend by day; the figures follow" },
    h("div", { class: "axis" }, axis),
    h("div", { class: "bars" }, bars),
  );
}
