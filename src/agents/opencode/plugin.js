// Written by `cuer install hook opencode`. Asks cuer before each tool call; if cuer fails, the tool runs.
import { spawnSync } from "node:child_process";

/**
 * @param {string} session
 * @returns {string | undefined}
 */
function reasonToHalt(session) {
  try {
    const input = JSON.stringify({ hook_event_name: "tool.execute.before", session_id: session, pid: process.pid });
    const { stdout } = spawnSync("COMMAND", { shell: true, input, encoding: "utf8", timeout: 10000 });
    return JSON.parse(stdout || "{}").stopReason;
  } catch {
    return undefined;
  }
}

/** @param {{ client: { session: { abort(request: object): Promise<unknown> }, tui: { showToast(request: object): Promise<unknown> } } }} host */
export const Cuer = async ({ client }) => ({
  /** @param {{ sessionID: string }} call */
  "tool.execute.before": async ({ sessionID }) => {
    const message = reasonToHalt(sessionID);
    if (!message) return;
    await client.tui.showToast({ body: { message, variant: "error", duration: 60000 } }).catch(() => {});
    await client.session.abort({ path: { id: sessionID } });
    throw new Error(message);
  },
});
