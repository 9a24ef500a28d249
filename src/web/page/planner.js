// Making a plan: the goal box, the planner's questions, a response from elsewhere, and the raw
// response.

import { only } from "./api.js";
import { changed, h } from "./dom.js";
import { field, filledIn, form, select } from "./forms.js";
import { button, card, facts, problem, reportDone, sheet } from "./widgets.js";

/** @import { Api } from "./api.js" */
/** @typedef {(fields: Record<string, string>) => object} Request */

/**
 * The API's last answer to a planning call, by workspace.
 * @type {Map<string | undefined, string>}
 */
const lastAnswers = new Map();

/**
 * @param {Api} api
 * @param {AnyRecord[]} waiting
 * @param {Records["account"][]} accounts
 * @param {() => void} onPlanned
 */
export function plannerCard(api, waiting, accounts, onPlanned) {
  /** @param {string} route @param {object} request */
  const send = async (route, request) => {
    const records = await api.post(route, request).finally(changed);
    lastAnswers.set(api.workspace, JSON.stringify(records, null, 2));
    const made = only("plan", records).at(0);
    reportDone(made ? `${made.id} is ready.` : "The planner has questions.");
    if (made) onPlanned();
  };
  /**
   * @param {{ id: string, action: string, route: string }} options
   * @param {Request} request
   * @param {Child[]} children
   */
  const planningForm = ({ id, action, route }, request, ...children) => {
    /** @param {object} fields */
    const submit = async (fields) => {
      await send(route, fields);
      element.reset();
    };
    const paste = () => pasteResponse(api, request(filledIn(element)), submit);
    const element = form(
      {
        id: `${id} ${accounts.map(({ name, planning }) => name + planning)}`,
        action,
        busy: "Planning…",
        beside: [accountControls(accounts), button("Paste a response", paste)],
      },
      ({ account, yes, ...fields }) => submit({ ...request(fields), account, yes: Boolean(yes) }),
      children,
    );
    return element;
  };
  const inquiry = only("inquiry", waiting).at(0);
  const questions = only("question", waiting);
  const goal = h("textarea", {
    name: "goal",
    rows: 2,
    required: true,
    "aria-label": "Goal",
    placeholder: "What should be built? For example: add a CSV export of orders",
  });
  return [
    inquiry &&
      card(
        "The planner has questions",
        null,
        facts({ Goal: inquiry.goal, "So far": inquiry.summary }),
        planningForm(
          {
            id: `questions ${JSON.stringify(questions)}`,
            action: "Answer and go on",
            route: "resume",
          },
          (fields) => ({
            answers: Object.fromEntries(questions.map(({ id }) => [id, fields[`answer ${id}`]])),
          }),
          questions.map((question) => questionField(question, inquiry, api)),
        ),
      ),
    card(
      "New goal",
      button("Raw response", () => showRaw(api), { class: "link" }),
      planningForm(
        { id: "goal", action: "Make a plan", route: "plan" },
        ({ goal = "" }) => ({ goal }),
        goal,
      ),
    ),
  ];
}

/**
 * The store has the answers that were sent; the browser keeps those only typed.
 * @param {Records["question"]} question
 * @param {Records["inquiry"]} inquiry
 * @param {Api} api
 */
function questionField({ id, question, why }, { goal, answers }, api) {
  const key = `draft ${api.workspace} ${id}`;
  // Another goal's Q1 must not get this one's draft.
  const subject = `${goal}\n${question}`;
  const [draftSubject, draft] = JSON.parse(localStorage.getItem(key) ?? "[]");
  const sent = answers.findLast(
    (answer) => answer.questionId === id && answer.question === question,
  )?.answer;
  const input = h(
    "textarea",
    { name: `answer ${id}`, rows: 1, required: true },
    draftSubject === subject ? draft : sent,
  );
  input.oninput = () => localStorage.setItem(key, JSON.stringify([subject, input.value]));
  return field(question, input, why);
}

/** @param {Records["account"][]} accounts */
function accountControls(accounts) {
  const usable = accounts.filter(({ enabled, planning }) => enabled && planning !== "deny");
  /** @type {[string, string][]} */
  const options = usable.map(({ name }) => [name, `with ${name}`]);
  return [
    usable.length > 1 &&
      select({ name: "account", "aria-label": "Account" }, [
        ["", "with the usual account"],
        ...options,
      ]),
    usable.some(({ planning }) => planning === "confirm") &&
      h(
        "label",
        { class: "row" },
        h("input", { type: "checkbox", name: "yes" }),
        "Confirm the account's use",
      ),
  ];
}

/** @param {Api} api @param {object} request @param {(request: object) => Promise<void>} send */
function pasteResponse(api, request, send) {
  const prompt = api
    .post("planner-prompt", request)
    .then((records) => h("pre", { tabindex: 0 }, only("prompt", records)[0].text), problem);
  sheet("Paste a response", async (close) => [
    h(
      "details",
      {},
      h("summary", {}, "The prompt, to give to any model"),
      (await prompt).cloneNode(true),
    ),
    form(
      { id: "response", action: "Use this response" },
      ({ response }) => send({ ...request, response }).then(close),
      field(
        "The planner's JSON",
        h("textarea", {
          name: "response",
          rows: 10,
          required: true,
          class: "code",
          spellcheck: "false",
        }),
      ),
    ),
  ]);
}

/** @param {Api} api */
function showRaw(api) {
  /** @param {string} title @param {string | undefined} text */
  const block = (title, text) => [
    h("h3", {}, title),
    text ? h("pre", { tabindex: 0 }, text) : h("p", { class: "quiet" }, "None yet."),
  ];
  sheet("Raw response", async () => [
    block(
      "The model's last reply",
      only("response", await api.get("planner-response")).at(0)?.text,
    ),
    block("cuer's last answer to this page", lastAnswers.get(api.workspace)),
  ]);
}
