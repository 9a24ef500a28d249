// The Plan tab: the planner's forms, then a plan's progress and its graph.

import { only } from "./api.js";
import { changed, draw, h } from "./dom.js";
import { clock, cost, count, percent } from "./format.js";
import { chosenIn, select } from "./forms.js";
import { graph } from "./graph.js";
import { addProject } from "./place.js";
import { plannerCard } from "./planner.js";
import { showTask } from "./task.js";
import { button, card, choice, empty, facts } from "./widgets.js";

/** @import { Api } from "./api.js" */
/**
 * Which plan is shown, if not the current one, and which of its tasks.
 * @typedef {{ plan: string, status: string }} Chosen
 */

const STATUSES = /** @type {const} */ (["done", "running", "failed", "ready", "blocked"]);

/** @param {HTMLElement} root @param {Api} api @returns {Refresh} */
export function plan(root, api) {
  if (!api.workspace) {
    const advice = "Plans belong to a project. Add its directory here, or run `cuer init` in it.";
    return async () =>
      draw(
        root,
        card(
          "Plan",
          null,
          empty(
            "No project yet",
            advice,
            button("Add a project", addProject, { class: "primary" }),
          ),
        ),
      );
  }
  /** @type {Chosen} */
  const chosen = { plan: "", status: "all" };
  /** @param {Partial<Chosen>} changes */
  const choose = (changes) => {
    Object.assign(chosen, changes);
    changed();
  };
  const showNewest = () => choose({ plan: "", status: "all" });
  const plannerPart = h("div", { id: "planner", class: "stack" });
  const planPart = h("div", { id: "plan", class: "stack" });
  let drawnState = "";
  addEventListener("resize", () => {
    if (root.isConnected) changed();
  });
  return async () => {
    const [listed, waiting, accounts] = await Promise.all([
      api.get("plans"),
      api.get("questions"),
      api.get("accounts"),
    ]);
    const plans = only("plan", listed).toReversed();
    const shown =
      plans.find(({ id }) => id === chosen.plan) ?? plans.find(({ current }) => current);
    const records = shown ? await api.get("plan", { plan: shown.id }) : [];
    const hasQuestions = only("inquiry", waiting).length > 0;
    const advice =
      "Type a goal above. The planner asks what it must know, then breaks the work into tasks.";
    draw(
      root,
      plannerPart,
      shown ? planPart : !hasQuestions && card("Plan", null, empty("No plan yet", advice)),
    );
    draw(plannerPart, plannerCard(api, waiting, only("account", accounts), showNewest));

    // A large graph is worth building only when it has changed.
    const state = JSON.stringify([listed, records, chosen, root.clientWidth]);
    if (!shown || state === drawnState) return;
    // At first only a screenful is drawn, and the rest once that has been painted.
    const isFirst = !planPart.hasChildNodes();
    if (isFirst) requestAnimationFrame(changed);
    else drawnState = state;
    const room = { width: root.clientWidth, height: isFirst ? innerHeight : Infinity };
    const [current] = only("plan", records);
    const tasks = only("task", records);
    const filtered = tasks.filter(
      ({ status }) => chosen.status === "all" || chosen.status === status,
    );
    draw(
      planPart,
      card(
        "Plan",
        planSwitcher(plans, shown.id, (plan) => choose({ plan, status: "all" })),
        summary(current, tasks),
        statusFilter(current, chosen.status, (status) => choose({ status })),
        graph(filtered, room, (task) => showTask(task, api)),
      ),
    );
  };
}

/** @param {Records["plan"][]} plans @param {string} chosen @param {(id: string) => void} choose */
function planSwitcher(plans, chosen, choose) {
  if (plans.length < 2) return h("span", { class: "quiet" }, chosen);
  return select(
    {
      id: `plans ${chosen} ${plans.length}`,
      "aria-label": "Plan",
      onchange: (event) => choose(chosenIn(event)),
    },
    plans.map(({ id, current }) => [id, current ? `${id} (current)` : id]),
    chosen,
  );
}

/** @param {Records["plan"]} plan @param {string} chosen @param {(status: string) => void} choose */
function statusFilter(plan, chosen, choose) {
  /** @type {Record<string, string>} */
  const options = { all: `All ${plan.tasks}` };
  for (const status of STATUSES) {
    if (plan[status] > 0 || status === chosen) options[status] = `${plan[status]} ${status}`;
  }
  return choice("Show", options, chosen, choose);
}

/** @param {Records["plan"]} plan @param {Records["task"][]} tasks */
function summary(plan, tasks) {
  /** @param {keyof Priced} name */
  const total = (name) => tasks.reduce((sum, task) => sum + (task[name] ?? 0), 0);
  const spend = {
    fresh: total("fresh"),
    cost_usd: total("cost_usd"),
    unpriced_tokens: total("unpriced_tokens"),
  };
  const segments = STATUSES.map((status) =>
    h("div", { "data-tone": status, style: `width: ${percent(plan[status] / (plan.tasks || 1))}` }),
  );
  /** @param {string[]} items */
  const list = (items) => items.map((item) => h("p", {}, item));
  return [
    h("p", { class: "lead" }, plan.summary),
    h("div", { class: "track" }, segments),
    h(
      "details",
      {},
      h(
        "summary",
        {},
        `${plan.done} of ${plan.tasks} done · ${count(spend.fresh)} tokens · ${cost(spend)}`,
      ),
      facts({
        Goal: plan.goal,
        Made: clock(plan.created),
        Planner: plan.planner,
        Branch: plan.branch,
        Assumed: list(plan.assumptions),
        Unknown: list(plan.unknowns),
        "To run it": h("code", {}, `cuer run --all --plan ${plan.id}`),
      }),
    ),
  ];
}
