// The API's records, by type. Generated from its answers: `UPDATE=1 cargo test page_records`.
// To type a field that is `unknown` here, have that test meet a value of it.

interface Records {
  account: {
    access: string;
    agent_args: Array<unknown>;
    allow_http: boolean;
    auth: string;
    auth_header: unknown;
    base_url: unknown;
    cache_read: number;
    cache_write: number;
    command: string | null;
    cost_usd: number | null;
    daily_usd: string;
    default: boolean;
    enabled: boolean;
    execution: string;
    fresh: number;
    gateway: Array<string>;
    global: boolean;
    hint: string | null;
    id: string;
    input: number;
    keychain_entry: unknown;
    max_output_tokens: unknown;
    model: string | null;
    month_usd: number | null;
    monthly_usd: string;
    name: string;
    output: number;
    planning: string;
    provider: string;
    reasoning: number;
    requests: number;
    secret: string | null;
    secret_command: unknown;
    secret_env: string | null;
    today_usd: number | null;
    unpriced_tokens: number;
  };
  artifact: {
    at: string;
    commit: string | null;
    id: string;
    next_status: string;
    path: string;
    plan: string;
    previous_status: string;
    reason: string;
    source: string;
    summary: string;
    task: string;
    title: string;
  };
  attempt: {
    account: string;
    agent_seconds: number;
    branch: string | null;
    check_output: string | null;
    commit: string | null;
    ended: string | null;
    job: number | null;
    log: string | null;
    number: number;
    outcome: string | null;
    plan: string;
    prompt: string;
    reason: string | null;
    session: string | null;
    started: string;
    task: string;
    verified: boolean;
  };
  check: {
    detail: string;
    fix: string | null;
    name: string;
    status: string;
  };
  event: {
    at: string;
    cwd?: string;
    dry_run?: boolean;
    event: string;
    evidence?: string;
    kill_turn_tokens?: string;
    machine_id: string;
    message: string;
    method?: string;
    pid?: number;
    reason?: unknown;
    scope?: string;
    session: string | null;
    turn_tokens?: number;
    turn_usd?: number;
    until?: string;
    warn_turn_tokens?: string;
  };
  inquiry: {
    answers: Array<{
      answer: string;
      question: string;
      questionId: string;
    }>;
    goal: string;
    summary: string;
  };
  plan: {
    assumptions: Array<string>;
    blocked: number;
    branch: string;
    created: string;
    current: boolean;
    done: number;
    failed: number;
    goal: string;
    id: string;
    planner: string;
    ready: number;
    running: number;
    status: string;
    summary: string;
    tasks: number;
    unknowns: Array<string>;
  };
  prompt: {
    text: string;
  };
  provider: {
    base_url: string | null;
    is_agent: boolean;
    name: string;
    needs_secret: boolean;
    takes_variable: boolean;
  };
  question: {
    id: string;
    question: string;
    why: string;
  };
  response: {
    text: string;
  };
  session: {
    acked_until: string | null;
    activity: string;
    agent: string;
    alert: string;
    cwd: string | null;
    evidence: string | null;
    key: string;
    kill_turn_tokens: number | string;
    last_active: string;
    pid: number | null;
    reason: string | null;
    turn_tokens: number;
    turn_usd: number;
    warn_turn_tokens: number | string;
  };
  setting: {
    key: string;
    source: string;
    value: number | string;
  };
  status: {
    alerts: number;
    execution: string;
    mode: string;
    plan_tokens: number;
    plan_unpriced_tokens: number;
    plan_usd: unknown;
    planning: string;
    questions: number;
    today_tokens: number;
    today_unpriced_tokens: number;
    today_usd: number | null;
    unguarded: Array<string>;
    watched_at: string | null;
    working: number;
    workspace: string;
  };
  task: {
    action: string;
    artifact: string | null;
    attempts: number;
    cost_usd: number | null;
    depends_on: Array<string>;
    domains: Array<string>;
    fresh: number;
    goal: string;
    held: boolean;
    id: string;
    input: string;
    intent: string;
    keywords: Array<string>;
    kind: string;
    output: string;
    plan: string;
    priority: number;
    reason: string | null;
    status: string;
    summary: string | null;
    title: string;
    unpriced_tokens: number;
    validation: string;
    verify: unknown;
  };
  usage: {
    agent?: string;
    cache_read: number;
    cache_write: number;
    cost_usd: number | null;
    day?: string;
    fresh: number;
    input: number;
    key: string;
    model?: string;
    output: number;
    project?: string;
    reasoning: number;
    requests: number;
    session?: string;
    turn?: number;
    unpriced_tokens: number;
  };
  warning: {
    message: string;
  };
  workspace: {
    name: string;
    root: string;
  };
}
