// Tasks in rows, each below all that it needs.

import { h, svg } from "./dom.js";
import { cost } from "./format.js";
import { badge } from "./widgets.js";

/** @typedef {Records["task"]} Task */
/**
 * A task's box: the column of its middle, and the pixel of its top.
 * @typedef {{ x: number, y: number }} Position
 */

// In pixels. The style sheet is given them, so that lines meet boxes without anything being
// measured.
const NARROWEST_BOX = 160;
const WIDEST_BOX = 280;
const BOX_HEIGHT = 96;
const GAP = 32;
const ROW_HEIGHT = BOX_HEIGHT + GAP;

/**
 * @param {Task[]} tasks Each after those that it needs.
 * @param {{ width: number, height: number }} room Rows below that height are left out.
 * @param {(task: Task) => void} open
 */
export function graph(tasks, { width, height }, open) {
  const layers = layersOf(tasks);
  const widestLayer = Math.max(...layers.map((layer) => layer.length));
  const columns = Math.max(1, Math.min(Math.floor(width / NARROWEST_BOX), widestLayer));
  const { rows, positions } = arrange(layers, columns, height);
  const frame = {
    viewBox: `0 0 ${columns} ${rows.length * ROW_HEIGHT}`,
    preserveAspectRatio: "none",
    "aria-hidden": "true",
  };
  const sizes = `--columns: ${columns}; --box: ${BOX_HEIGHT}px; --gap: ${GAP}px`;
  const style = `${sizes}; max-width: ${columns * WIDEST_BOX}px`;
  const boxes = rows.map((row) => h("div", {}, ...row.map((task) => box(task, open))));
  return h("div", { class: "graph", style }, svg("svg", frame, edges(tasks, positions)), boxes);
}

/**
 * Breaks each layer into centred rows.
 * @param {Task[][]} layers
 * @param {number} columns
 * @param {number} height
 */
function arrange(layers, columns, height) {
  /** @type {Task[][]} */
  const rows = [];
  /** @type {Map<string, Position>} */
  const positions = new Map();
  /** A task goes under the middle of what it needs, so that few lines cross. @param {Task} task */
  const idealColumn = (task) => {
    const needed = neededBy(task, positions);
    return needed.reduce((sum, { x }) => sum + x / needed.length, 0);
  };
  for (const layer of layers) {
    const sorted = layer.toSorted((a, b) => idealColumn(a) - idealColumn(b));
    for (
      let start = 0;
      start < sorted.length && rows.length * ROW_HEIGHT < height;
      start += columns
    ) {
      const row = sorted.slice(start, start + columns);
      const left = (columns - row.length + 1) / 2;
      const y = rows.length * ROW_HEIGHT;
      for (const [index, task] of row.entries()) positions.set(task.id, { x: left + index, y });
      rows.push(row);
    }
  }
  return { rows, positions };
}

/** @param {Task} task @param {Map<string, Position>} positions */
const neededBy = (task, positions) => task.depends_on.flatMap((id) => positions.get(id) ?? []);

/**
 * A line that passes behind a row is dashed, so that it does not seem to end there.
 * @param {Task[]} tasks @param {Map<string, Position>} positions
 */
function edges(tasks, positions) {
  const paths = { direct: "", passing: "" };
  for (const task of tasks) {
    const to = positions.get(task.id);
    if (!to) continue;
    for (const from of neededBy(task, positions)) {
      const kind = to.y - from.y > ROW_HEIGHT ? "passing" : "direct";
      const descent = `M${from.x} ${from.y + BOX_HEIGHT}V${to.y - GAP}`;
      const curve = `C${from.x} ${to.y - GAP / 2} ${to.x} ${to.y - GAP / 2} ${to.x} ${to.y}`;
      paths[kind] += descent + curve;
    }
  }
  return Object.entries(paths).map(([kind, d]) => svg("path", { class: kind, d }));
}

/** @param {Task[]} tasks */
function layersOf(tasks) {
  /** @type {Task[][]} */
  const layers = [];
  const depths = new Map();
  for (const task of tasks) {
    const depth = task.depends_on.reduce(
      (deepest, id) => Math.max(deepest, (depths.get(id) ?? -1) + 1),
      0,
    );
    depths.set(task.id, depth);
    layers[depth] ??= [];
    layers[depth].push(task);
  }
  return layers;
}

/** @param {Task} task @param {(task: Task) => void} open */
function box(task, open) {
  return h(
    "button",
    {
      type: "button",
      id: task.id,
      "data-tone": task.status,
      title: task.title,
      onclick: () => open(task),
    },
    h(
      "span",
      { class: "row" },
      h("b", {}, task.id),
      badge(task.held ? "held" : task.status),
      task.fresh > 0 && h("small", {}, cost(task)),
    ),
    h("span", { class: "title" }, task.title),
    task.depends_on.length > 0 && h("small", {}, `after ${task.depends_on.join(", ")}`),
  );
}
