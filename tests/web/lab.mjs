// A home and a project of their own, the binary in CUER serving them, and Chromium.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { createRequire } from "node:module";
import os from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";

const { chromium } = createRequire(`${process.env.CUER_WEB_TOOLS}/`)("playwright-core");

export const REPOSITORY = path.resolve(import.meta.dirname, "../..");
export const sample = (name) =>
  fs.readFileSync(`${REPOSITORY}/tests/data/plans/order-export.${name}.json`, "utf8");

export function launch() {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"], {
    encoding: "utf8",
  }).trim();
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

export class Lab {
  home = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "cuer-page-")));
  project = `${this.home}/shop`;
  env = {
    HOME: this.home,
    PATH: `${path.dirname(process.env.CUER)}:/usr/bin:/bin`,
    DBUS_SESSION_BUS_ADDRESS: "unix:path=/nonexistent",
  };
  children = [];
  replies = 0;

  constructor() {
    fs.mkdirSync(this.project);
  }

  sh(script, input) {
    return execFileSync("sh", ["-ec", script], {
      cwd: this.project,
      env: this.env,
      input,
      encoding: "utf8",
      stdio: "pipe",
    });
  }

  records(script) {
    return this.sh(script)
      .split("\n")
      .filter(Boolean)
      .map((line) => JSON.parse(line));
  }

  append(file, text) {
    fs.mkdirSync(path.dirname(`${this.home}/${file}`), { recursive: true });
    fs.appendFileSync(`${this.home}/${file}`, text);
  }

  start(program, ...args) {
    const child = spawn(program, args, {
      cwd: this.project,
      env: this.env,
      stdio: ["ignore", "pipe", "ignore"],
      detached: true,
    });
    this.children.push(child);
    return child;
  }

  async serve(port = 0) {
    const server = this.start("cuer", "serve", "--port", String(port));
    const [line] = await once(createInterface(server.stdout), "line");
    return { server, ...JSON.parse(line) };
  }

  /** A Claude Code session whose human has just typed a prompt. */
  session(id, cwd = this.project, began = new Date()) {
    const add = (row) =>
      this.append(
        `.claude/projects/p/${id}.jsonl`,
        JSON.stringify({ sessionId: id, cwd, timestamp: new Date(), ...row }) + "\n",
      );
    const session = {
      prompt(timestamp = new Date()) {
        add({ type: "user", timestamp, turnOrigin: "human", message: { content: "Go on" } });
        return session;
      },
      spend: (
        input_tokens,
        { model = "claude-haiku-4-5", stop_reason = "tool_use", timestamp = new Date() } = {},
      ) => {
        const message = {
          id: `msg_${this.replies++}`,
          model,
          stop_reason,
          usage: { input_tokens, output_tokens: 0 },
        };
        add({ type: "assistant", timestamp, message });
        return session;
      },
      /** A process that Claude Code's pid file proves to be this session's. */
      host: () => {
        const agent = this.start("sleep", "600");
        const procStart = fs.readFileSync(`/proc/${agent.pid}/stat`, "utf8").split(" ")[21];
        this.append(
          `.claude/sessions/${agent.pid}.json`,
          JSON.stringify({ pid: agent.pid, sessionId: id, procStart, status: "busy" }),
        );
        return agent;
      },
    };
    return session.prompt(began);
  }

  async end(child) {
    if (child.exitCode === null && child.signalCode === null)
      await Promise.all([once(child, "exit"), child.kill()]);
  }

  async close() {
    await Promise.all(this.children.map((child) => this.end(child)));
    fs.rmSync(this.home, { recursive: true });
  }
}
