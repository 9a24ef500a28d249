// The Accounts tab: who does the work, and a form to add one.

import { only } from "./api.js";
import { draw, h } from "./dom.js";
import { cost, words } from "./format.js";
import { chosenIn, field, form, select } from "./forms.js";
import { badge, card, empty, prose, reportDone, table } from "./widgets.js";

/** @import { Api } from "./api.js" */

const COMMANDS_NOTE =
  "An account that runs a command of yours is added in a terminal: `cuer add-account --help`.";

/** @param {HTMLElement} root @param {Api} api @returns {Refresh} */
export function accounts(root, api) {
  return async () => {
    const [listed, providers] = await Promise.all([api.get("accounts"), api.get("providers")]);
    const rows = only("account", listed).map((account) => [
      [h("b", {}, account.name), account.global && h("small", {}, "in every project")],
      [account.provider, h("small", {}, account.model)],
      account.secret ? `${account.secret} ${account.hint ?? ""}` : words(account.auth),
      h(
        "span",
        { class: "row" },
        account.enabled ? account.gateway.map((role) => badge(role, "ok")) : badge("disabled"),
      ),
      cost(account),
    ]);
    const advice =
      "Add the agent that you already use, or a model's API. Until then, tasks are handed to you.";
    draw(
      root,
      card(
        "Accounts",
        null,
        rows.length
          ? table(["Name", "Provider", "Sign-in", "Used for", ">Spent"], rows)
          : empty("No account yet", advice),
      ),
      card("Add an account", null, accountForm(only("provider", providers), api)),
    );
  };
}

/** @param {Records["provider"][]} providers @param {Api} api */
function accountForm(providers, api) {
  const providerPart = h("div", {}, providerFields(providers[0]));
  /** A key typed for one provider must not go to the next. @param {string} name */
  const choose = (name) => {
    const provider = providers.find((provider) => provider.name === name);
    if (provider) providerPart.replaceChildren(providerFields(provider));
  };
  const options = providers.map(
    ({ name, is_agent }) =>
      /** @type {[string, string]} */ ([
        name,
        `${name} (${is_agent ? "plans and works" : "plans"})`,
      ]),
  );
  return form(
    { id: "account", action: "Add account" },
    async (fields, element) => {
      await api.post("accounts", { ...fields, global: Boolean(fields.global) || !api.workspace });
      element.reset();
      choose(providers[0].name);
      reportDone(`${fields.name} was added.`);
    },
    h(
      "div",
      { class: "pairs" },
      field(
        "Provider",
        select({ name: "provider", onchange: (event) => choose(chosenIn(event)) }, options),
      ),
      field("Name", h("input", { name: "name", required: true, placeholder: "main" })),
    ),
    providerPart,
    api.workspace &&
      h(
        "label",
        { class: "row" },
        h("input", { type: "checkbox", name: "global" }),
        "Use it in every project",
      ),
    h("small", {}, prose(COMMANDS_NOTE)),
  );
}

/** @param {Records["provider"]} provider */
function providerFields({ is_agent, base_url, needs_secret, takes_variable }) {
  let keyHelp = "Goes to the system's keychain.";
  if (is_agent) keyHelp += " Without one, the agent uses its own login.";
  else if (!needs_secret) keyHelp += " Optional.";
  return h(
    "div",
    { class: "pairs" },
    field(
      "Model",
      h("input", {
        name: "model",
        required: !is_agent,
        placeholder: is_agent && "The agent's default",
      }),
    ),
    field("Daily cap in dollars", h("input", { name: "daily_usd", placeholder: "off" })),
    field(
      "Key",
      h("input", { name: "secret", type: "password", autocomplete: "new-password" }),
      keyHelp,
    ),
    takes_variable &&
      field(
        "Or its variable",
        h("input", { name: "secret_env", placeholder: "PROVIDER_API_KEY" }),
        "One that was set when `cuer app` started.",
      ),
    !is_agent &&
      field(
        "Base URL",
        h("input", { name: "base_url", type: "url", required: !base_url, placeholder: base_url }),
      ),
  );
}
