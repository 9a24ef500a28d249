// The fields that the page reads, by record type.

type Limit = number | "off";
type Priced = { fresh: number; cost_usd: number | null; unpriced_tokens: number };
type TaskStatus = "draft" | "blocked" | "ready" | "running" | "done" | "failed";

interface Records {
  status: {
    mode: string;
    watched_at: string | null;
    unguarded: string[];
    today_usd: number | null;
    today_tokens: number;
    today_unpriced_tokens: number;
  };
  session: {
    key: string;
    agent: string;
    cwd: string | null;
    activity: "working" | "idle";
    alert: "ok" | "blind" | "warn" | "kill";
    reason: string | null;
    turn_tokens: number;
    turn_usd: number;
    warn_turn_tokens: Limit;
    kill_turn_tokens: Limit;
    last_active: string | null;
    acked_until: string | null;
    pid: number | null;
    evidence: string | null;
  };
  usage: Priced & { requests: number; cache_read: number; turn: number } & Record<
      "session" | "day" | "agent" | "model" | "project",
      string
    >;
  event: { event: string; at: string; message: string; pid?: number; evidence?: string; method?: string };
  setting: { key: string; value: string | number; source: string };
  check: { name: string; status: string; detail: string; fix: string | null };
  workspace: { root: string; name: string };
  plan: Record<Exclude<TaskStatus, "draft"> | "tasks", number> &
    Record<"id" | "goal" | "summary" | "planner" | "created" | "branch", string> & {
      current: boolean;
      assumptions: string[];
      unknowns: string[];
    };
  task: Priced &
    Record<"id" | "plan" | "title" | "kind" | "goal" | "input" | "action" | "output" | "validation", string> & {
      status: TaskStatus;
      held: boolean;
      depends_on: string[];
      reason: string | null;
    };
  attempt: { number: number; account: string; started: string } & Record<
    "outcome" | "reason" | "check_output" | "session" | "branch" | "log",
    string | null
  >;
  artifact: Record<"id" | "at" | "previous_status" | "next_status" | "summary" | "path", string> & {
    commit: string | null;
  };
  inquiry: { goal: string; summary: string; answers: { questionId: string; question: string; answer: string }[] };
  question: { id: string; question: string; why: string };
  prompt: { text: string };
  response: { text: string };
  account: Priced &
    Record<"name" | "provider" | "auth" | "planning", string> &
    Record<"model" | "secret" | "hint", string | null> & { enabled: boolean; global: boolean; gateway: string[] };
  provider: {
    name: string;
    is_agent: boolean;
    base_url: string | null;
    needs_secret: boolean;
    takes_variable: boolean;
  };
}

type AnyRecord = { [Type in keyof Records]: Records[Type] & { type: Type } }[keyof Records];
type Child = Node | string | false | null | undefined | Child[];
type Attributes = Record<string, string | number | boolean | null | undefined | ((event: Event) => unknown)>;
/** Fetches what a tab shows, and draws it. */
type Refresh = () => Promise<void>;
