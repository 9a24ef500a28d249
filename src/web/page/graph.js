// Tasks in rows, each below all that it needs.

import { badge, h, svg } from "./dom.js";
import { cost } from "./format.js";

/** @typedef {Records["task"]} Task */

/** In pixels. The style sheet is given them, so that lines meet boxes without anything being measured. */
const [NARROWEST, WIDEST, BOX, GAP] = [160, 280, 96, 32];

/**
 * @param {Task[]} tasks Each after those that it needs.
 * @param {{ width: number, height: number }} room Rows below that height are left out.
 * @param {(task: Task) => void} open
 */
export function graph(tasks, { width, height }, open) {
  const layers = layersOf(tasks);
  const columns = Math.max(
    1,
    Math.min(Math.floor(width / NARROWEST), Math.max(...layers.map((layer) => layer.length))),
  );
  /** In columns and pixels. @type {Map<string, { x: number, y: number }>} */
  const places = new Map();
  /** @param {Task} task */
  const needed = (task) => task.depends_on.flatMap((id) => places.get(id) ?? []);
  /** Under the middle of what it needs, so that few lines cross. @param {Task} task */
  const pull = (task) => needed(task).reduce((sum, { x }, _, all) => sum + x / all.length, 0);
  /** @type {HTMLElement[]} */
  const rows = [];
  for (const layer of layers) {
    layer.sort((a, b) => pull(a) - pull(b));
    for (let start = 0; start < layer.length && rows.length * (BOX + GAP) < height; start += columns) {
      const [row, y] = [layer.slice(start, start + columns), rows.length * (BOX + GAP)];
      row.forEach(({ id }, place) => places.set(id, { x: (columns - row.length + 1) / 2 + place, y }));
      rows.push(
        h(
          "div",
          {},
          row.map((task) => box(task, open)),
        ),
      );
    }
  }
  // A line that passes behind a row is dashed, so that it does not seem to end there.
  const lines = { direct: "", passing: "" };
  for (const task of tasks.filter(({ id }) => places.has(id))) {
    const { x, y } = places.get(task.id) ?? { x: 0, y: 0 };
    for (const from of needed(task)) {
      const curve = `C${from.x} ${y - GAP / 2} ${x} ${y - GAP / 2} ${x} ${y}`;
      lines[y - from.y > BOX + GAP ? "passing" : "direct"] += `M${from.x} ${from.y + BOX}V${y - GAP}${curve}`;
    }
  }
  const paths = Object.entries(lines).map(([kind, d]) => svg("path", { class: kind, d }));
  const frame = {
    viewBox: `0 0 ${columns} ${rows.length * (BOX + GAP)}`,
    preserveAspectRatio: "none",
    "aria-hidden": "true",
  };
  const style = `--columns: ${columns}; --box: ${BOX}px; --gap: ${GAP}px; max-width: ${columns * WIDEST}px`;
  return h("div", { class: "graph", style }, svg("svg", frame, paths), rows);
}

/** @param {Task[]} tasks */
function layersOf(tasks) {
  /** @type {Task[][]} */
  const layers = [];
  const depths = new Map();
  for (const task of tasks) {
    const depth = task.depends_on.reduce((deepest, id) => Math.max(deepest, (depths.get(id) ?? -1) + 1), 0);
    depths.set(task.id, depth);
    (layers[depth] ??= []).push(task);
  }
  return layers;
}

/** @param {Task} task @param {(task: Task) => void} open */
function box(task, open) {
  return h(
    "button",
    { type: "button", id: task.id, "data-tone": task.status, title: task.title, onclick: () => open(task) },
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
