// The tab and the project, which live in the address so that Back and reloading work.

import { Api, only } from "./api.js";
import { h } from "./dom.js";
import { field, form } from "./forms.js";
import { sheet } from "./widgets.js";

export function place() {
  const parts = new URLSearchParams(location.hash.slice(1));
  return { tab: parts.get("tab") ?? "", workspace: parts.get("workspace") ?? "" };
}

/** @param {Partial<ReturnType<typeof place>>} changes */
export function link(changes) {
  const parts = Object.entries({ ...place(), ...changes }).filter(([, value]) => value);
  return `#${new URLSearchParams(parts)}`;
}

/** @param {Partial<ReturnType<typeof place>>} changes */
export function go(changes) {
  location.hash = link(changes);
}

export function addProject() {
  sheet("Add a project", async (close) =>
    form(
      { id: "project", action: "Add and initialise" },
      async ({ root }) => {
        const [added] = only("workspace", await new Api().post("workspaces", { root }));
        close();
        go({ workspace: added.root, tab: "" });
      },
      field(
        "Directory",
        h("input", { name: "root", required: true, placeholder: "~/code/shop" }),
        "Its full path. It gets a private `.cuer/`, which git ignores.",
      ),
    ),
  );
}
