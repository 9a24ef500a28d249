// The Usage tab: a bar for each day, split by agent, model or project.

import { only } from "./api.js";
import { changed, draw, h } from "./dom.js";
import { cost, count, dollars, lastPart, percent } from "./format.js";
import { card, choice, empty, stats, table } from "./widgets.js";

/** @import { Api } from "./api.js" */
/** @typedef {Records["usage"]} Usage */
/** @typedef {ReturnType<typeof sum>} Total */
/**
 * What the height of a bar stands for.
 * @typedef {{ size: (spend: Priced) => number, format: (amount: number) => string }} Measure
 */

/** The groups after these share one grey. */
const COLOURS = 6;
const DAY_LABELS = 6;
const OPTIONS = {
  by: { agent: "Agent", model: "Model", project: "Project" },
  measure: { cost: "Cost", tokens: "Tokens" },
  days: { 7: "7 days", 30: "30 days", 90: "90 days" },
};
/** @type {Record<string, Measure>} */
const MEASURES = {
  cost: {
    size: (spend) => spend.cost_usd ?? 0,
    format: (amount) => dollars(amount).replace(/\.00$/, ""),
  },
  tokens: { size: (spend) => spend.fresh, format: count },
};
const HEADINGS = [">Requests", ">Fresh", ">Cached", ">Cost"];
/** The axis ends at one of these, times a power of ten. Half of each is a round number too. */
const AXIS_TOPS = [1, 1.2, 1.6, 2, 3, 4, 6, 8];
const shortDate = new Intl.DateTimeFormat(undefined, {
  month: "short",
  day: "numeric",
  timeZone: "UTC",
});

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
    const by = /** @type {keyof typeof OPTIONS.by} */ (chosen.by);
    const days = lastDays(Number(chosen.days));
    const timezone = Intl.DateTimeFormat().resolvedOptions().timeZone;
    const rows = only(
      "usage",
      await api.get("usage", { by: `day,${by}`, since: days[0], timezone }),
    );
    const controls = [
      control("by", "Split by"),
      control("measure", "Measure"),
      control("days", "Period"),
    ];
    const advice =
      "Try a longer one. The health checks on the Agents tab show where logs are looked for.";
    draw(
      root,
      totals(sum(rows), days.length),
      card(
        "Spend by day",
        h("div", { class: "row" }, controls),
        rows.length
          ? breakdown(rows, days, by, MEASURES[chosen.measure])
          : empty("No usage in this period", advice),
      ),
    );
  };
}

/** @param {Total} total @param {number} days */
function totals(total, days) {
  const basis = total.unpriced_tokens
    ? `${count(total.unpriced_tokens)} tokens have no price`
    : "at API list prices";
  return stats([
    [`Last ${days} days`, cost(total), basis],
    ["A day", dollars((total.cost_usd ?? 0) / days), "on average"],
    ["Fresh tokens", count(total.fresh), `and ${count(total.cache_read)} from cache`],
    ["Requests", count(total.requests), "by every agent here"],
  ]);
}

/**
 * The chart, its legend, and its figures. A group's rank, the largest first, gives its colour.
 * @param {Usage[]} rows
 * @param {string[]} days
 * @param {keyof typeof OPTIONS.by} by
 * @param {Measure} measure
 */
function breakdown(rows, days, by, measure) {
  /** @param {Usage} row */
  const groupOf = (row) => row[by] ?? "";
  const groups = [...Map.groupBy(rows, groupOf)].map(([name, rows]) => ({ name, ...sum(rows) }));
  groups.sort((a, b) => measure.size(b) - measure.size(a));
  const ranks = new Map(groups.map(({ name }, rank) => [name, rank]));
  /** @param {Usage} row */
  const part = (row) => ({
    rank: ranks.get(groupOf(row)) ?? 0,
    size: measure.size(row),
    label: `${groupOf(row)}: ${cost(row)}, ${count(row.fresh)} tokens`,
  });
  const byDay = Map.groupBy(rows, ({ day }) => day);
  const columns = days.map((day) => {
    const parts = (byDay.get(day) ?? []).map(part);
    return { day, parts: parts.toSorted((a, b) => a.rank - b.rank) };
  });
  const legend = groups.map((group, rank) => {
    const name = by === "project" ? lastPart(group.name) : group.name;
    const swatch = h("i", { class: colour(rank) });
    return [h("span", { class: "series", title: group.name }, swatch, name), ...figures(group)];
  });
  const daily = [...byDay].toReversed().map(([day, rows]) => [day, ...figures(sum(rows))]);
  return [
    chart(columns, measure.format),
    table([OPTIONS.by[by], ...HEADINGS], legend),
    h("details", {}, h("summary", {}, "Each day in figures"), table(["Day", ...HEADINGS], daily)),
  ];
}

/** The cells under `HEADINGS`. @param {Total} total */
const figures = (total) => [
  count(total.requests),
  count(total.fresh),
  count(total.cache_read),
  cost(total),
];

/** @param {number} rank */
const colour = (rank) => (rank < COLOURS ? `series-${rank}` : "series-other");

/** Local dates, ending today. @param {number} length */
function lastDays(length) {
  const now = new Date();
  return Array.from({ length }, (_, index) => {
    const daysAgo = length - 1 - index;
    const date = new Date(Date.UTC(now.getFullYear(), now.getMonth(), now.getDate() - daysAgo));
    return date.toISOString().split("T")[0];
  });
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

/**
 * @param {{ day: string, parts: { rank: number, size: number, label: string }[] }[]} columns
 * @param {(amount: number) => string} format
 */
function chart(columns, format) {
  const tallest =
    Math.max(...columns.map(({ parts }) => parts.reduce((total, { size }) => total + size, 0))) ||
    1;
  const unit = 10 ** Math.floor(Math.log10(tallest));
  const top = unit * (AXIS_TOPS.find((step) => step * unit >= tallest) ?? 10);
  const labelEvery = Math.ceil(columns.length / (DAY_LABELS + 1));
  const bars = columns.map(({ day, parts }, place) => {
    const date = shortDate.format(new Date(day));
    const pieces = parts.map(({ rank, size, label }) =>
      h("i", {
        class: colour(rank),
        title: `${date}\n${label}`,
        style: `height: ${percent(size / top)}`,
      }),
    );
    const daysAgo = columns.length - 1 - place;
    return h("div", {}, pieces, daysAgo % labelEvery === 0 && h("small", {}, date));
  });
  const axis = [1, 0.5, 0].map((share) => h("small", {}, format(top * share)));
  return h(
    "div",
    { class: "chart", role: "img", "aria-label": "Spend by day; the figures follow" },
    h("div", { class: "axis" }, axis),
    h("div", { class: "bars" }, bars),
  );
}
