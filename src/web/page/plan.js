// The Plan tab: the planner's desk, then a plan's progress and its graph.

import { only } from "./api.js";
import { button, card, changed, choice, chosenIn, draw, empty, facts, h, select } from "./dom.js";
import { clock, cost, count, percent } from "./format.js";
import { graph } from "./graph.js";
import { addProject } from "./place.js";
import { plannerCard } from "./planner.js";
import { showTask } from "./task.js";

/** @import { Api } from "./api.js" */

const STATUSES = /** @type {const} */ (["done", "running", "failed", "ready", "blocked"]);

/** @param {HTMLElement} root @param {Api} api @returns {Refresh} */
export function plan(root, api) {
  if (!api.workspace) {
    const advice = "Plans belong to a project. Add its directory here, or run `cuer init` in it.";
    return async () =>
      draw(
        root,
        card("Plan", null, empty("No project yet", advice, button("Add a project", addProject, { class: "primary" }))),
      );
  }
  const chosen = { plan: "", status: "all" };
  /** @param {Partial<typeof chosen>} changes */
  const choose = (changes) => {
    Object.assign(chosen, changes);
    changed();
  };
  const [desk, board] = ["desk", "board"].map((id) => h("div", { id, class: "stack" }));
  let drawn = "";
  addEventListener("resize", () => root.isConnected && changed());
  return async () => {
    const [listed, inquiry, accounts] = await Promise.all([
      api.get("plans"),
      api.get("questions"),
      api.get("accounts"),
    ]);
    const plans = only("plan", listed).reverse();
    const id = (plans.find((plan) => plan.id === chosen.plan) ?? plans.find((plan) => plan.current))?.id;
    const records = id ? await api.get("plan", { plan: id }) : [];
    const advice = "Type a goal above. The planner asks what it must know, then breaks the work into tasks.";
    draw(root, desk, id ? board : !inquiry.length && card("Plan", null, empty("No plan yet", advice)));
    draw(
      desk,
      plannerCard(api, inquiry, only("account", accounts), () => choose({ plan: "", status: "all" })),
    );
    // A large graph is worth building only when it has changed.
    const state = JSON.stringify([listed, records, chosen, root.clientWidth]);
    if (!id || state === drawn) return;
    // At first only a screenful is drawn, and the rest once that has been painted.
    const isFirst = !board.hasChildNodes();
    if (isFirst) requestAnimationFrame(changed);
    else drawn = state;
    const room = { width: root.clientWidth, height: isFirst ? innerHeight : Infinity };
    const [[current], tasks] = [only("plan", records), only("task", records)];
    const present = STATUSES.filter((status) => current[status] > 0 || status === chosen.status);
    const filters = Object.fromEntries([
      ["all", `All ${current.tasks}`],
      ...present.map((status) => [status, `${current[status]} ${status}`]),
    ]);
    const switcher = select(
      {
        id: `plans ${id} ${plans.length}`,
        "aria-label": "Plan",
        onchange: (event) => choose({ plan: chosenIn(event), status: "all" }),
      },
      plans.map((plan) => [plan.id, `${plan.id}${plan.current ? " (current)" : ""}`]),
      id,
    );
    const shown = tasks.filter(({ status }) => ["all", status].includes(chosen.status));
    draw(
      board,
      card(
        "Plan",
        plans.length > 1 ? switcher : h("span", { class: "quiet" }, id),
        summary(current, tasks),
        choice("Show", filters, chosen.status, (status) => choose({ status })),
        graph(shown, room, (task) => showTask(task, api)),
      ),
    );
  };
}

/** @param {Records["plan"]} plan @param {Records["task"][]} tasks */
function summary(plan, tasks) {
  /** @param {keyof Priced} name */
  const total = (name) => tasks.reduce((sum, task) => sum + (task[name] ?? 0), 0);
  const spend = { fresh: total("fresh"), cost_usd: total("cost_usd"), unpriced_tokens: total("unpriced_tokens") };
  const segments = STATUSES.map((status) =>
    h("div", { "data-tone": status, style: `width: ${percent(plan[status] / (plan.tasks || 1))}` }),
  );
  /** @param {string[]} items */
  const list = (items) => items.map((item) => h("p", {}, item));
  const { goal: Goal, planner: Planner, branch: Branch } = plan;
  return [
    h("p", { class: "lead" }, plan.summary),
    h("div", { class: "track" }, segments),
    h(
      "details",
      {},
      h("summary", {}, `${plan.done} of ${plan.tasks} done · ${count(spend.fresh)} tokens · ${cost(spend)}`),
      facts({
        Goal,
        Made: clock(plan.created),
        Planner,
        Branch,
        Assumed: list(plan.assumptions),
        Unknown: list(plan.unknowns),
        "To run it": h("code", {}, `cuer run --all --plan ${plan.id}`),
      }),
    ),
  ];
}
