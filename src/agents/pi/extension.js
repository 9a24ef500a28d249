// Written by `cuer install hook pi`. Asks cuer before each tool call; if cuer fails, the tool runs.
import { spawnSync } from "node:child_process";

/** @typedef {{ sessionManager: { getSessionId(): string, getSessionFile(): string | undefined } }} Context */

/** @param {{ on(event: string, handler: (event: unknown, context: Context) => unknown): void }} pi */
export default function (pi) {
  pi.on("tool_call", (_event, { sessionManager }) => {
    try {
      const input = JSON.stringify({
        hook_event_name: "tool_call",
        session_id: sessionManager.getSessionId(),
        transcript_path: sessionManager.getSessionFile(),
        pid: process.pid,
      });
      const { stdout } = spawnSync("COMMAND", { shell: true, input, encoding: "utf8", timeout: 10000 });
      const reason = JSON.parse(stdout || "{}").stopReason;
      return reason ? { block: true, reason, terminate: true } : undefined;
    } catch {
      return undefined;
    }
  });
}
