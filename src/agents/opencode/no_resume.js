// Loaded for one run of OpenCode 2, so that its shared service never takes the job over.
//
// A session that is under way has `time_suspended` set. When the service starts, it resumes every
// such session, with the user's own permissions and login: one that cuer has stopped, and even one
// that is still running. OpenCode has no setting against this, so the mark is cleared before each
// request.
import { readdirSync } from "node:fs";
import { createRequire } from "node:module";
import { homedir } from "node:os";
import { join, resolve } from "node:path";

const { Database } = createRequire(import.meta.url)("bun:sqlite");

/** @typedef {(request: { sessionID: string }) => void} Handler */

/** Each release channel has one. */
function databases() {
  const folder = join(process.env.XDG_DATA_HOME || join(homedir(), ".local/share"), "opencode");
  const usual = () => readdirSync(folder).filter((name) => /^opencode.*\.db$/.test(name));
  const names = process.env.OPENCODE_DB ? [process.env.OPENCODE_DB] : usual();
  return names.map((name) => resolve(folder, name));
}

/** @param {string} file @param {string} session */
function clearMark(file, session) {
  let database;
  try {
    database = new Database(file, { readwrite: true });
    database.run("PRAGMA busy_timeout = 1000");
    database.run(
      "UPDATE session_v2 SET time_suspended = NULL WHERE id = ? AND time_suspended NOT NULL",
      [session],
    );
  } catch {
    // It is busy, and the next request tries again; or it belongs to OpenCode 1.
  } finally {
    database?.close();
  }
}

export default {
  id: "cuer.no-resume",

  /** @param {{ session: { hook(name: string, handler: Handler): Promise<unknown> } }} host */
  async setup({ session }) {
    await session.hook("model.request", ({ sessionID }) => {
      for (const file of databases()) clearMark(file, sessionID);
    });
  },
};
