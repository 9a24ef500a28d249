// Written by `cuer install hook pi`.
// Asks cuer before each prompt and tool call; if cuer fails, Pi goes on.
import { spawnSync } from "node:child_process";

/**
 * @typedef {object} Context
 * @property {{ getSessionId(): string, getSessionFile(): string | undefined }} sessionManager
 * @property {string} cwd
 * @property {boolean} hasUI
 */

/**
 * @param {string} event
 * @param {Context} context
 * @returns {string | undefined}
 */
function reasonToHalt(event, { sessionManager, cwd, hasUI }) {
  try {
    const input = JSON.stringify({
      hook_event_name: event,
      session_id: sessionManager.getSessionId(),
      transcript_path: sessionManager.getSessionFile(),
      cwd,
      pid: process.pid,
      is_attended: hasUI,
    });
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

/** @typedef {(event: unknown, context: Context) => unknown} Handler */

/** @param {{ on(event: string, handler: Handler): void }} pi */
export default function (pi) {
  pi.on("input", (_event, context) => {
    if (!reasonToHalt("input", context)) return { action: "continue" };
    // Pi would exit 0 before it saw cuer's signal, and the loop that started it would go on.
    if (!context.hasUI) process.exit(1);
    return { action: "handled" };
  });
  pi.on("tool_call", (_event, context) => {
    const reason = reasonToHalt("tool_call", context);
    return reason ? { block: true, reason, terminate: true } : undefined;
  });
}
