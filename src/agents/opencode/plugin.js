// Written by `cuer install hook opencode`.
// Asks cuer before each prompt and tool call; if cuer fails, they go ahead.
// OpenCode 1 calls `server`, and OpenCode 2 calls `setup`.
import { spawnSync } from "node:child_process";

const PROMPT = "chat.message";
const TOOL = "tool.execute.before";

/** @typedef {{ sessionID: string }} Call */
/** @typedef {(call: Call) => Promise<void>} Handler */
/** @typedef {{ hook(name: string, handler: Handler): Promise<unknown> }} Hooks */
/**
 * @typedef {object} Client
 * @property {{ abort(request: object): Promise<unknown> }} session
 * @property {{ showToast(request: object): Promise<unknown> }} tui
 */

/**
 * @param {string} event
 * @param {string} session
 * @param {string} cwd
 * @returns {string | undefined}
 */
function reasonToHalt(event, session, cwd) {
  try {
    const call = { hook_event_name: event, session_id: session, cwd, pid: process.pid };
    const input = JSON.stringify(call);
    const { stdout } = spawnSync("COMMAND", {
      shell: true,
      input,
      encoding: "utf8",
      timeout: 10000,
    });
    return JSON.parse(stdout || "{}").stopReason;
  } catch {
    return undefined;
  }
}

export default {
  id: "cuer",

  /** @param {{ directory: string, client: Client }} host */
  async server({ directory, client }) {
    /** @param {string} event @param {Call} call */
    async function ask(event, { sessionID }) {
      const message = reasonToHalt(event, sessionID, directory);
      if (!message) return;
      const body = { message, variant: "error", duration: 60000 };
      await client.tui.showToast({ body }).catch(() => {});
      await client.session.abort({ path: { id: sessionID } });
      throw new Error(message);
    }
    return {
      [PROMPT]: (/** @type {Call} */ call) => ask(PROMPT, call),
      [TOOL]: (/** @type {Call} */ call) => ask(TOOL, call),
    };
  },

  /**
   * A halt fails the session's next request before it is sent. That ends the turn and shows the
   * reason, whereas an interrupt or a refused prompt would show none.
   * @param {{ location: { directory: string }, session: Hooks, tool: Hooks }} host
   */
  async setup({ location, session, tool }) {
    /** Why each session is halted, until cuer lets it go on. @type {Map<string, string>} */
    const halts = new Map();
    /** @param {string} event @param {Call} call */
    function ask(event, { sessionID }) {
      const reason = reasonToHalt(event, sessionID, location.directory);
      if (reason) halts.set(sessionID, reason);
      else halts.delete(sessionID);
    }
    /** @param {Call} call */
    function failIfHalted({ sessionID }) {
      if (halts.has(sessionID)) throw new Error(halts.get(sessionID));
    }

    await session.hook("prompt", async (call) => ask(PROMPT, call));
    await session.hook("model.request", async (call) => failIfHalted(call));
    await tool.hook("execute.before", async (call) => {
      ask(TOOL, call);
      failIfHalted(call);
    });
  },
};
