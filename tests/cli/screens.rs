//! What a user sees from each command that reads, and from the commonest mistakes.

use insta::assert_snapshot;
use serde_json::json;

use crate::support::logs::Session;
use crate::support::{Lab, plan_of, sample_plan};

/// An empty home, at 12:30 on 2 January 2027.
fn empty() -> Lab {
    let mut lab = Lab::new();
    lab.stop_clock();
    lab
}

/// A plan of eight tasks, none of them begun.
fn planned() -> Lab {
    let lab = empty();
    lab.start_project(&sample_plan());
    lab
}

/// A run is over. T1 is done, T2 has failed its check, and T3 waits for it.
fn after_a_run() -> Lab {
    let lab = empty();
    lab.start_project(&plan_of(&[&[], &[1], &[2]]));
    lab.program("worker", "echo step >> steps; echo Added a step");
    lab.program(
        "check",
        "[ $(wc -l < steps) = 1 ] || { echo 'too many steps'; exit 1; }",
    );
    lab.ok("cuer add-account --provider command --name script --command worker");
    lab.exits(1, "cuer run --all --verify check --attempts 1");
    lab
}

/// Three sessions: one of yesterday, one within its thresholds, and a runaway.
fn with_sessions(lab: Lab) -> Lab {
    let session = |id: &str, model| Session {
        lab: &lab,
        id: id.into(),
        file: format!(".claude/projects/app/{id}.jsonl"),
        model,
    };
    let old = session("old", "claude-sonnet-4-5");
    turn(&old, "/code/docs", "2027-01-01T15:00:00Z", 40_000);
    let calm = session("calm", "claude-haiku-4-5");
    turn(&calm, "/code/shop", "2027-01-02T09:00:00Z", 120_000);
    turn(&calm, "/code/shop", "2027-01-02T12:28:00Z", 500_000);
    let wild = session("wild", "claude-haiku-4-5");
    turn(&wild, "/code/billing", "2027-01-02T12:29:00Z", 3_500_000);
    lab
}

/// A prompt, and a reply to it that calls a tool.
fn turn(session: &Session, directory: &str, time: &str, tokens: u64) {
    let prompt = json!({ "type": "user", "turnOrigin": "human", "message": { "content": "Go" } });
    for mut row in [session.row(prompt), session.input(tokens)] {
        row["cwd"] = directory.into();
        row["timestamp"] = time.into();
        session.add(&row);
    }
}

#[test]
fn nothing_yet() {
    let screen = empty().transcript(
        "cuer status
         cuer usage
         cuer scan
         cuer accounts
         cuer events",
    );
    assert_snapshot!(screen, @r"
    $ cuer status
    today      0 tokens
    watchdog   watch mode; 0 sessions working, 0 alerts
    last pass  never
    $ cuer usage
    No usage in that period. `cuer doctor` shows where logs are looked for.
    $ cuer scan
    No sessions.
    $ cuer accounts
    No accounts, so tasks are handed to you. Add one: cuer add-account
    $ cuer events
    ");
}

#[test]
fn status_of_a_new_plan() {
    let screen = planned().transcript("cuer status");
    assert_snapshot!(screen, @r"
    $ cuer status
    No accounts, so tasks are handed to you. Add one: cuer add-account

    plan-00000000 (ready): Add a staff-only endpoint that streams the orders of a date range as CSV.
    0 of 8 tasks done, 1 ready, 7 blocked

    this plan  0 tokens
    today      0 tokens
    watchdog   watch mode; 0 sessions working, 0 alerts
    last pass  never

    Jan 02 12:30:00  plan.created  plan-00000000 has 8 tasks
    ");
}

#[test]
fn status_with_a_runaway() {
    let screen = with_sessions(empty()).transcript("cuer status");
    assert_snapshot!(screen, @r"
    $ cuer status
    today      4.12M tokens, $4.12
    watchdog   watch mode, but NOT guarding Claude Code; 2 sessions working, 1 alert
    last pass  never
    unguarded  Claude Code is not guarded: it has no hook, and the watchdog has made no recent pass; run `cuer install guard`

    SESSION      DIRECTORY      STATE    TURN  ALERT  PROCESS
    claude:wild  /code/billing  working  3.5M  kill   -

    claude:wild: 3.5M tokens spent in this turn, over the line of 3M tokens
    ");
}

#[test]
fn tasks() {
    let screen = planned().transcript(
        "cuer tasks
         cuer tasks --status ready
         cuer tasks --status failed",
    );
    assert_snapshot!(screen, @r"
    $ cuer tasks
    ID  STATUS   KIND            TITLE                           AFTER
    T1  ready    analysis        Specify the export columns
    T2  blocked  implementation  Add the date-range order query  T1
    T3  blocked  implementation  Add the CSV row encoder         T1
    T4  blocked  implementation  Add the export endpoint         T2 T3
    T5  blocked  implementation  Restrict the export to staff    T4
    T6  blocked  test            Test the date boundaries        T5
    T7  blocked  documentation   Document the export endpoint    T4
    T8  blocked  deployment      Build the release wheel         T6 T7
    $ cuer tasks --status ready
    ID  STATUS  KIND      TITLE                       AFTER
    T1  ready   analysis  Specify the export columns
    $ cuer tasks --status failed
    No tasks.
    ");
}

#[test]
fn plans() {
    let screen = planned().transcript("cuer plans");
    assert_snapshot!(screen, @r"
    $ cuer plans
      ID             MADE             STATUS  DONE  GOAL
    * plan-00000000  Jan 02 12:30:00  ready    0/8  Add a staff-only endpoint that …
    ");
}

#[test]
fn show_plan() {
    let screen = planned().transcript("cuer show-plan");
    assert_snapshot!(screen, @r"
    $ cuer show-plan
    plan-00000000 (ready): Add a staff-only endpoint that streams the orders of a date range as CSV.
    0 of 8 tasks done, 1 ready, 7 blocked

         ID  STATUS   TITLE                           AFTER  COST  LATEST
    ○    T1  ready    Specify the export columns                -  -
    ├─◌  T2  blocked  Add the date-range order query  T1        -  -
    ◌ │  T3  blocked  Add the CSV row encoder         T1        -  -
    ◌─╯  T4  blocked  Add the export endpoint         T2 T3     -  -
    ├─◌  T5  blocked  Restrict the export to staff    T4        -  -
    │ ◌  T6  blocked  Test the date boundaries        T5        -  -
    ◌ │  T7  blocked  Document the export endpoint    T4        -  -
    ◌─╯  T8  blocked  Build the release wheel         T6 T7     -  -
    ");
}

#[test]
fn show_plan_for_other_tools() {
    let screen = after_a_run().transcript(
        "cuer show-plan --graph mermaid
         cuer show-plan --graph dot",
    );
    assert_snapshot!(screen, @r#"
    $ cuer show-plan --graph mermaid
    flowchart TD
      T1["T1: Step 1 (done)"]
      T2["T2: Step 2 (failed)"]
      T3["T3: Step 3 (blocked)"]
      T1 --> T2
      T2 --> T3
    $ cuer show-plan --graph dot
    digraph plan {
      node [shape=box];
      T1 [label="T1: Step 1 (done)"];
      T2 [label="T2: Step 2 (failed)"];
      T3 [label="T3: Step 3 (blocked)"];
      T1 -> T2;
      T2 -> T3;
    }
    "#);
}

#[test]
fn show_task() {
    let screen = after_a_run().transcript("cuer show-task --task T2");
    assert_snapshot!(screen, @r"
    $ cuer show-task --task T2
    T2 failed: Step 2 (the check failed: `check` ended with exit status: 1)

    kind       implementation
    after      T1
    goal       Read the orders of one date range without loading them all.
    input      docs/design/order-export.md and shop/db.py.
    action     Write a generator iter_orders(start, end) that pages by primary key.
    output     iter_orders in shop/queries.py
    done when  On the seed database, iter_orders for March 2026 yields 42 rows in ascending id order.
    spent      0 tokens
    latest     A2: the check failed: `check` ended with exit status: 1

    attempt 1, by script, Jan 02 12:30:00
      outcome  check_failed: the check failed: `check` ended with exit status: 1
      branch   cuer-attempts/plan-00000000/T2-1
      prompt   .cuer/prompts/plan-00000000-T2-1.md
      log      .cuer/logs/plan-00000000-T2-1.log

    ID  WHEN             TASK  CHANGE            SUMMARY
    A2  Jan 02 12:30:00  T2    running → failed  the check failed: `check` ended wi…
    ");
}

#[test]
fn artifacts() {
    let screen = after_a_run().transcript(
        "cuer task-history
         cuer show-artifact --task T1",
    );
    assert_snapshot!(screen, @r"
    $ cuer task-history
    ID  WHEN             TASK  CHANGE            SUMMARY
    A2  Jan 02 12:30:00  T2    running → failed  the check failed: `check` ended wi…
    A1  Jan 02 12:30:00  T1    running → done    Added a step
    $ cuer show-artifact --task T1
    artifact  A1, Jan 02 12:30:00
    task      T1: Step 1
    change    running → done
    reason    the check passed
    summary   Added a step
    commit    COMMIT
    file      .cuer/artifacts/execution-results/plan-00000000-T1-A1.json
    ");
}

#[test]
fn review() {
    let screen = after_a_run().transcript(
        "cuer review
         cuer review --task T1",
    );
    assert_snapshot!(screen, @r"
    $ cuer review
    ID  OUTCOME  TRIES  FILES  LINES  COST  TITLE
    T1  done         1      1  +1 -0     -  Step 1
    T2  failed       1      1  +1 -0     -  Step 2
    T3  blocked      0      0  +0 -0     -  Step 3

    T2       the check failed: `check` ended with exit status: 1
    kept on  cuer-attempts/plan-00000000/T2-1
    check    too many steps
    $ cuer review --task T1
    ID  OUTCOME  TRIES  FILES  LINES  COST  TITLE
    T1  done         1      1  +1 -0     -  Step 1

    T1       the check passed

    diff --git a/steps b/steps
    new file mode 100644
    index 0000000..7b1fece
    --- /dev/null
    +++ b/steps
    @@ -0,0 +1 @@
    +step
    ");
}

#[test]
fn usage_by_one_group() {
    let screen = with_sessions(empty()).transcript(
        "cuer usage
         cuer usage --by day
         cuer usage --by model
         cuer usage --by project
         cuer usage --by agent
         cuer usage --by turn
         cuer usage --by total",
    );
    assert_snapshot!(screen, @r"
    $ cuer usage
    SESSION      REQS  OUTPUT  FRESH  CACHED   COST
    claude:old      1       0    40k       0  $0.12  ▍
    claude:calm     2       0   620k       0  $0.62  █▌
    claude:wild     1       0   3.5M       0  $3.50  ████████
    total           4       0  4.16M       0  $4.24
    $ cuer usage --by day
    DAY         REQS  OUTPUT  FRESH  CACHED   COST
    2027-01-01     1       0    40k       0  $0.12  ▎
    2027-01-02     3       0  4.12M       0  $4.12  ████████
    total          4       0  4.16M       0  $4.24
    $ cuer usage --by model
    MODEL              REQS  OUTPUT  FRESH  CACHED   COST
    claude-haiku-4-5      3       0  4.12M       0  $4.12  ████████
    claude-sonnet-4-5     1       0    40k       0  $0.12  ▎
    total                 4       0  4.16M       0  $4.24
    $ cuer usage --by project
    PROJECT        REQS  OUTPUT  FRESH  CACHED   COST
    /code/billing     1       0   3.5M       0  $3.50  ████████
    /code/docs        1       0    40k       0  $0.12  ▍
    /code/shop        2       0   620k       0  $0.62  █▌
    total             4       0  4.16M       0  $4.24
    $ cuer usage --by agent
    AGENT   REQS  OUTPUT  FRESH  CACHED   COST
    claude     4       0  4.16M       0  $4.24  ████████
    total      4       0  4.16M       0  $4.24
    $ cuer usage --by turn
    TURN           REQS  OUTPUT  FRESH  CACHED   COST
    claude:calm#1     1       0   120k       0  $0.12  ▍
    claude:calm#2     1       0   500k       0  $0.50  █▎
    claude:old#1      1       0    40k       0  $0.12  ▍
    claude:wild#1     1       0   3.5M       0  $3.50  ████████
    total             4       0  4.16M       0  $4.24
    $ cuer usage --by total
    TOTAL  REQS  OUTPUT  FRESH  CACHED   COST
    total     4       0  4.16M       0  $4.24  ████████
    ");
}

#[test]
fn usage_by_several_groups() {
    let screen = with_sessions(empty()).transcript(
        "cuer usage --by day,model
         cuer usage --by day,model,project",
    );
    assert_snapshot!(screen, @r"
    $ cuer usage --by day,model
    DAY         MODEL              OUTPUT  FRESH  CACHED   COST
    2027-01-01  claude-sonnet-4-5       0    40k       0  $0.12  ▎
    2027-01-02  claude-haiku-4-5        0  4.12M       0  $4.12  ████████
    total                               0  4.16M       0  $4.24
    $ cuer usage --by day,model,project
    DAY         MODEL              PROJECT        FRESH  CACHED   COST
    2027-01-01  claude-sonnet-4-5  /code/docs       40k       0  $0.12  ▍
    2027-01-02  claude-haiku-4-5   /code/billing   3.5M       0  $3.50  ████████
    2027-01-02  claude-haiku-4-5   /code/shop      620k       0  $0.62  █▌
    total                                         4.16M       0  $4.24
    ");
}

#[test]
fn usage_for_other_tools() {
    let screen = with_sessions(empty()).transcript(
        "cuer usage --by day --format csv
         cuer usage --by agent --format prometheus",
    );
    assert_snapshot!(screen, @r#"
    $ cuer usage --by day --format csv
    type,key,day,requests,input,cache_write,cache_read,output,reasoning,fresh,cost_usd,unpriced_tokens
    usage,2027-01-01,2027-01-01,1,40000,0,0,0,0,40000,0.12,0
    usage,2027-01-02,2027-01-02,3,4120000,0,0,0,0,4120000,4.12,0
    $ cuer usage --by agent --format prometheus
    # HELP cuer_requests Requests to models in the period.
    # TYPE cuer_requests gauge
    cuer_requests{machine_id="ID",agent="claude"} 4
    # HELP cuer_tokens Tokens in the period, by kind.
    # TYPE cuer_tokens gauge
    cuer_tokens{machine_id="ID",agent="claude",kind="input"} 4160000
    cuer_tokens{machine_id="ID",agent="claude",kind="cache_write"} 0
    cuer_tokens{machine_id="ID",agent="claude",kind="cache_read"} 0
    cuer_tokens{machine_id="ID",agent="claude",kind="output"} 0
    cuer_tokens{machine_id="ID",agent="claude",kind="reasoning"} 0
    # HELP cuer_cost_usd The cost of the tokens that have a price.
    # TYPE cuer_cost_usd gauge
    cuer_cost_usd{machine_id="ID",agent="claude"} 4.24
    # HELP cuer_unpriced_tokens Tokens of models with no known price.
    # TYPE cuer_unpriced_tokens gauge
    cuer_unpriced_tokens{machine_id="ID",agent="claude"} 0
    "#);
}

#[test]
fn usage_over_a_limit() {
    let screen = with_sessions(empty()).transcript(
        "cuer usage --by total --fail-over 2
         cuer usage --by total --fail-over 3M",
    );
    assert_snapshot!(screen, @r"
    $ cuer usage --by total --fail-over 2
    TOTAL  REQS  OUTPUT  FRESH  CACHED   COST
    total     4       0  4.16M       0  $4.24  ████████
    error: $4.24 is over the limit of $2.00
    [exit 5]
    $ cuer usage --by total --fail-over 3M
    TOTAL  REQS  OUTPUT  FRESH  CACHED   COST
    total     4       0  4.16M       0  $4.24  ████████
    error: 4.16M fresh tokens is over the limit of 3M
    [exit 5]
    ");
}

#[test]
fn scan() {
    let screen = with_sessions(empty()).transcript("cuer scan");
    assert_snapshot!(screen, @r"
    $ cuer scan
    SESSION      DIRECTORY      STATE    TURN  ALERT  PROCESS
    claude:old   /code/docs     idle      40k  ok     -
    claude:calm  /code/shop     working  500k  ok     -
    claude:wild  /code/billing  working  3.5M  kill   -

    claude:wild: 3.5M tokens spent in this turn, over the line of 3M tokens
    ");
}

#[test]
fn accounts() {
    let screen = planned().transcript(
        "cuer add-account --provider claude-code --name main
         cuer add-account --provider ollama --name local --model qwen3 --global
         cuer accounts",
    );
    assert_snapshot!(screen, @r"
    $ cuer add-account --provider claude-code --name main
    NAME  PROVIDER     MODEL  SECRET  GATEWAY FOR          SPENT
    main  claude-code  -      login   planning, execution      -
    $ cuer add-account --provider ollama --name local --model qwen3 --global
    NAME            PROVIDER  MODEL  SECRET          GATEWAY FOR          SPENT
    local (global)  ollama    qwen3  local_endpoint  planning, execution      -
    $ cuer accounts
    NAME            PROVIDER     MODEL  SECRET          GATEWAY FOR          SPENT
    main            claude-code  -      login           planning, execution      -
    local (global)  ollama       qwen3  local_endpoint                           -
    ");
}

#[test]
fn events() {
    let screen = with_sessions(empty()).transcript(
        "cuer watch --once --desktop-notifications false
         cuer ack wild --reason 'a large refactoring'
         cuer events",
    );
    assert_snapshot!(screen, @r"
    $ cuer watch --once --desktop-notifications false
    Jan 02 12:30:00  session.warned  claude:wild in /code/billing: 3.5M tokens spent in this turn, over the line of 3M tokens
    $ cuer ack wild --reason 'a large refactoring'
    Jan 02 12:30:00  session.acked  claude:wild will not be stopped for 30m
    $ cuer events
    Jan 02 12:30:00  session.warned  claude:wild in /code/billing: 3.5M tokens spent in this turn, over the line of 3M tokens
    Jan 02 12:30:00  session.acked  claude:wild will not be stopped for 30m
    ");
}

#[test]
fn dashboard() {
    let screen = with_sessions(planned()).transcript(
        "cuer run --manual > /dev/null
         cuer watch --once --desktop-notifications false > /dev/null
         cuer dashboard --once",
    );
    assert_snapshot!(screen, @r"
    $ cuer run --manual > /dev/null
    $ cuer watch --once --desktop-notifications false > /dev/null
    $ cuer dashboard --once
    cuer  today 4.12M tokens, $4.12  ·  watch mode
    NOT guarded: Claude Code. Run: cuer install guard

    Agents  2 working, 1 idle  ·  this turn's tokens: ┆ warn, ┃ kill
      claude:wild     billing       ███████┆███████████████┃  3.5M   $3.50 kill
      claude:calm     shop          ███▉···┆···············┃  500k   $0.50 ok

    Plan  Add a staff-only endpoint that streams the orders of a date range as CSV.
      ·········· 0 of 8 tasks done, 1 running, 7 blocked
      spent 0 tokens
      T1 running  Specify the export columns

    Alerts  newest first
      12:30 claude:wild     warned: 3.5M tokens spent in this turn, over the line o…
    ");
}

#[test]
fn dry_run() {
    let screen = planned().transcript(
        "cuer add-account --provider claude-code --name main > /dev/null
         cuer run --all --jobs 2 --verify 'make test' --dry-run",
    );
    assert_snapshot!(screen, @r"
    $ cuer add-account --provider claude-code --name main > /dev/null
    $ cuer run --all --jobs 2 --verify 'make test' --dry-run
    account   main
    per task  tokens 3M, dollars $25.00, time 1h, attempts 3
    in all    plan off, day off, month off
    check     make test

    WAVE  ID  TITLE
       1  T1  Specify the export columns
       2  T2  Add the date-range order query
       2  T3  Add the CSV row encoder
       3  T4  Add the export endpoint
       4  T5  Restrict the export to staff
       4  T7  Document the export endpoint
       5  T6  Test the date boundaries
       6  T8  Build the release wheel
    ");
}

#[test]
fn mistakes_before_there_is_a_plan() {
    let screen = empty().transcript(
        "cuer tasks
         cuer init
         cuer run
         cuer plan
         cuer plan Add an export
         cuer resume",
    );
    assert_snapshot!(screen, @r"
    $ cuer tasks
    error: there is no workspace in or above ~/app
    hint: create one: cuer init
    [exit 1]
    $ cuer init
    ~/app/.cuer is ready. Next: cuer add-account, then cuer plan GOAL
    $ cuer run
    error: there is no plan yet
    hint: make one: cuer plan GOAL
    [exit 1]
    $ cuer plan
    error: the goal is missing, and there is no terminal to ask on
    [exit 2]
    $ cuer plan Add an export
    error: there is no account to plan with
    hint: add one, such as `cuer add-account --provider claude-code --name main`, or import a reply with --planner-response
    [exit 1]
    $ cuer resume
    error: no questions are waiting
    hint: start with: cuer plan GOAL
    [exit 1]
    ");
}

#[test]
fn mistakes_about_tasks() {
    let screen = planned().transcript(
        "cuer show-task --task T99
         cuer show-plan --plan nothing
         cuer update-task --status done
         cuer update-task --task T1
         cuer run --task T3
         cuer run --account nobody",
    );
    assert_snapshot!(screen, @r"
    $ cuer show-task --task T99
    error: plan-00000000 has no task T99
    hint: list them: cuer tasks
    [exit 1]
    $ cuer show-plan --plan nothing
    error: there is no plan `nothing`
    hint: list them: cuer plans
    [exit 1]
    $ cuer update-task --status done
    error: no task is running
    hint: name one with --task
    [exit 2]
    $ cuer update-task --task T1
    error: there is nothing to change
    hint: give --status, --drop, or an edit such as --title
    [exit 2]
    $ cuer run --task T3
    error: T3 is blocked, not ready
    hint: see why: cuer show-task --task T3
    [exit 4]
    $ cuer run --account nobody
    error: there is no account named `nobody`
    hint: list them: cuer accounts
    [exit 1]
    ");
}

#[test]
fn mistakes_about_sessions_and_flags() {
    let screen = with_sessions(empty()).transcript(
        "cuer ack nobody
         cuer stop wild
         cuer usage --since soon
         cuer scan --format prometheus",
    );
    assert_snapshot!(screen, @r"
    $ cuer ack nobody
    error: no session begins with `nobody`
    hint: list them: cuer scan
    [exit 1]
    $ cuer stop wild
    Jan 02 12:30:00  session.stop_refused  claude:wild in /code/billing: you asked for a stop; it was NOT stopped: no process here is proven to be its own, so none was signalled; if it still runs, stop it yourself; to make such sessions stoppable, run: cuer install hook claude
    error: it was not stopped
    [exit 5]
    $ cuer usage --since soon
    error: invalid value 'soon' for '--since <WHEN>': `soon` is neither a duration such as 7d nor a time such as 2027-01-31 or 2027-01-31T09:00

    For more information, try '--help'.
    [exit 2]
    $ cuer scan --format prometheus
    error: only `usage` has the prometheus format
    [exit 2]
    ");
}
