// One task: what it asks for, each attempt at it, and what was reported.

import { only } from "./api.js";
import { h } from "./dom.js";
import { clock, cost, count, words } from "./format.js";
import { form } from "./forms.js";
import { badge, facts, reportDone, sheet } from "./widgets.js";

/** @import { Api } from "./api.js" */

/** @param {Records["task"]} task @param {Api} api */
export function showTask({ id, plan, title }, api) {
  const retry = async () => {
    await api.post("retry", { plan, task: id });
    reportDone(`${id} is back in the queue. cuer run will take it.`);
  };
  sheet(`${id}: ${title}`, async () => {
    const records = await api.get("task", { plan, task: id });
    const [task] = only("task", records);
    return [
      h(
        "p",
        { class: "row" },
        badge(task.held ? "held" : task.status),
        h("span", { class: "quiet" }, task.reason),
      ),
      task.status === "failed" && form({ id: "retry", action: "Retry" }, retry),
      facts({
        Kind: task.kind,
        After: task.depends_on.join(", "),
        Goal: task.goal,
        Input: task.input,
        Action: task.action,
        Output: task.output,
        "Done when": task.validation,
        Spent: task.fresh > 0 && `${count(task.fresh)} tokens, ${cost(task)}`,
      }),
      history("Attempts", only("attempt", records).toReversed().map(attempt)),
      history("Artifacts", only("artifact", records).map(artifact)),
    ];
  });
}

/** @param {string} title @param {Child[]} entries */
function history(title, entries) {
  const list = entries.length
    ? h("ol", { class: "history" }, entries)
    : h("p", { class: "quiet" }, "None yet.");
  return h("section", { id: title }, h("h3", {}, title), list);
}

/** @param {Records["attempt"]} attempt */
function attempt({
  number,
  account,
  started,
  outcome,
  reason,
  session,
  branch,
  log,
  check_output,
}) {
  return h(
    "li",
    {},
    h(
      "p",
      { class: "row" },
      h("b", {}, `Attempt ${number}`),
      outcomeBadge(outcome),
      h("small", {}, `by ${account}, ${clock(started)}`),
    ),
    facts({ Reason: reason, Session: session, Branch: branch, Log: log }),
    check_output && h("pre", { tabindex: 0 }, check_output),
  );
}

/** @param {string | null} outcome */
function outcomeBadge(outcome) {
  if (outcome === null) return badge("running");
  return badge(words(outcome), outcome === "done" ? "done" : "failed");
}

/** @param {Records["artifact"]} artifact */
function artifact({ id, at, previous_status, next_status, summary, commit, path }) {
  return h(
    "li",
    {},
    h(
      "p",
      { class: "row" },
      h("b", {}, id),
      badge(`${previous_status} → ${next_status}`, next_status),
      h("small", {}, clock(at)),
    ),
    facts({ Summary: summary, Commit: commit, File: path }),
  );
}
