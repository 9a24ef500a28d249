//! Reports: groups, periods, prices and formats.

use serde_json::{Value, json};

use crate::support::{Lab, column, sum};

#[test]
fn days_follow_the_time_zone_and_dates_are_taken_in_whole() {
    let lab = Lab::new();
    let session = lab.session("a");
    session.spend_at("2026-03-02T04:08:00Z", 1);
    session.spend_at("2026-03-02T18:20:00Z", 2);
    let days = |flags: &str| {
        let rows = lab.records(&format!("cuer usage {flags}"));
        format!("{}: {}", column(&rows, "key"), column(&rows, "fresh"))
    };
    assert_eq!(days("--all --by day"), "2026-03-02: 3");
    assert_eq!(
        days("--all --by day --timezone America/Los_Angeles"),
        "2026-03-01 2026-03-02: 1 2"
    );
    assert_eq!(
        days("--all --by day --timezone Asia/Kathmandu"),
        "2026-03-02 2026-03-03: 1 2"
    );
    assert_eq!(
        days("--all --by week,month --timezone America/Los_Angeles"),
        "2026-02-23,2026-03 2026-03-02,2026-03: 1 2"
    );
    assert_eq!(
        days("--since 2026-03-02 --until 2026-03-02 --by total"),
        "total: 3"
    );
    assert_eq!(days("--since 2026-03-02T04:08:01Z --by total"), "total: 2");
    assert_eq!(days("--until 2026-03-02T18:20 --by total"), "total: 1");
    assert_eq!(days("--by total"), ": ");
}

#[test]
fn a_flag_that_is_not_understood_is_explained() {
    let shown = Lab::new().transcript(
        "cuer usage --since yesterday
         cuer usage --timezone Mars/Olympus
         cuer usage --agent clod",
    );
    insta::assert_snapshot!(shown, @r"
    $ cuer usage --since yesterday
    error: invalid value 'yesterday' for '--since <WHEN>': `yesterday` is neither a duration such as 7d nor a time such as 2027-01-31 or 2027-01-31T09:00

    For more information, try '--help'.
    [exit 2]
    $ cuer usage --timezone Mars/Olympus
    error: invalid value 'Mars/Olympus' for '--timezone <ZONE>': `Mars/Olympus` is not a time zone such as UTC or Europe/Paris

    For more information, try '--help'.
    [exit 2]
    $ cuer usage --agent clod
    error: `clod` is not one of claude, codex, opencode, pi, gemini
    [exit 2]
    ");
}

fn with_four_agents() -> Lab {
    let lab = Lab::new();
    for name in [
        "claude-blocks-subagent",
        "codex-tool-loop",
        "opencode-fork",
        "pi-resume-fork",
    ] {
        lab.ok(&format!("cp -R $DATA/recordings/{name}/home/. ~"));
    }
    lab
}

#[test]
fn every_grouping_has_the_same_sum() {
    let lab = with_four_agents();
    let total = lab.fresh();
    let groupings = "session turn day week month model agent project task account day,model,agent";
    for by in groupings.split(' ') {
        let rows = lab.records(&format!("cuer usage --all --by {by}"));
        assert_eq!(sum(&rows, "fresh"), total, "{by}");
    }
}

#[test]
fn a_report_can_be_narrowed_to_some_agents() {
    let shown = with_four_agents().transcript("cuer usage --all --by agent --agent pi,codex");
    insta::assert_snapshot!(shown, @r"
    $ cuer usage --all --by agent --agent pi,codex
    AGENT  REQS  OUTPUT  FRESH  CACHED      COST
    codex     5     500  8.84k   22.4k  unpriced  ██▍
    pi        9   2.13k    31k    137k     $0.06  ████████
    total    14   2.63k  39.8k    160k    $0.06+

    31.2k tokens have no price. Add one: cuer config set --price MODEL=IN,OUT
    ");
}

#[test]
fn a_report_can_be_narrowed_to_a_project_or_a_session() {
    let lab = with_four_agents();
    lab.session("mine").spend(5);
    for filter in ["--project .", "--session mi", "--session claude:mine"] {
        let row = lab.one(&format!("cuer usage --all {filter}"));
        assert_eq!(row["fresh"], 5, "{filter}");
    }
}

#[test]
fn a_project_that_was_deleted_can_still_be_named() {
    let lab = with_four_agents();
    lab.session("mine").spend(5);
    let row = lab.one("rmdir ~/app && cd && cuer usage --project '~/app'; mkdir ~/app");
    assert_eq!(row["fresh"], 5);
}

#[test]
fn a_table_fits_eighty_columns_with_its_total_and_its_bars() {
    let lab = with_four_agents();
    lab.session("mine").spend(5);
    for by in ["session", "turn", "day,model", "project,agent,day"] {
        let table = lab.text(&format!("cuer usage --all --by {by} --format table"));
        let widest = table.lines().map(|line| line.chars().count()).max();
        assert!(widest <= Some(80), "{table}");
        assert!(table.contains("\ntotal"), "{table}");
        assert!(table.contains('█'), "{table}");
    }
}

#[test]
fn cost_counts_cache_lifetimes_and_long_context() {
    let cost = |model, usage: Value| {
        let lab = Lab::new();
        let mut session = lab.session("a");
        session.model = model;
        session.add(&session.reply(usage));
        lab.one("cuer usage")["cost_usd"].as_f64().unwrap()
    };
    let written = |brief, long| {
        let split =
            json!({ "ephemeral_5m_input_tokens": brief, "ephemeral_1h_input_tokens": long });
        json!({
            "output_tokens": 0,
            "cache_creation_input_tokens": 100_000,
            "cache_creation": split,
        })
    };
    assert_eq!(cost("claude-haiku-4-5", written(0, 100_000)), 0.2);
    assert_eq!(cost("claude-haiku-4-5", written(0, 0)), 0.125);
    assert_eq!(
        cost(
            "claude-sonnet-4-5",
            json!({ "input_tokens": 100_000, "output_tokens": 1000 })
        ),
        0.315
    );
    assert_eq!(
        cost(
            "claude-sonnet-4-5",
            json!({ "input_tokens": 300_000, "output_tokens": 1000 })
        ),
        1.8225
    );
}

#[test]
fn an_unknown_model_is_unpriced_until_the_user_prices_it() {
    let lab = Lab::new();
    let mut session = lab.session("a");
    session.model = "brand-new";
    session.spend(1_000_000);
    let row = lab.one("cuer usage");
    assert_eq!(row["cost_usd"], Value::Null);
    assert_eq!(row["unpriced_tokens"], 1_000_000);
    assert_eq!(
        lab.records("cuer status")[0]["today_unpriced_tokens"],
        1_000_000
    );
    let shown = lab.transcript(
        "cuer usage --by model --fail-over 10
         cuer config set --price brand-new=2,8 > /dev/null
         cuer usage --by model --fail-over 900k",
    );
    insta::assert_snapshot!(shown, @r"
    $ cuer usage --by model --fail-over 10
    MODEL      REQS  OUTPUT  FRESH  CACHED      COST
    brand-new     1       0     1M       0  unpriced  ████████
    total         1       0     1M       0  unpriced

    1M tokens have no price. Add one: cuer config set --price MODEL=IN,OUT
    error: $15.00, with unpriced tokens at the stand-in rate, is over the limit of $10.00
    [exit 5]
    $ cuer config set --price brand-new=2,8 > /dev/null
    $ cuer usage --by model --fail-over 900k
    MODEL      REQS  OUTPUT  FRESH  CACHED   COST
    brand-new     1       0     1M       0  $2.00  ████████
    total         1       0     1M       0  $2.00
    error: 1M fresh tokens is over the limit of 900k
    [exit 5]
    ");
    let row = lab.one("cuer usage --fail-over 10");
    assert_eq!(row["cost_usd"], 2.0);
    assert_eq!(row["unpriced_tokens"], 0);
}

#[test]
fn text_from_logs_stays_text_in_tables_csv_and_metrics() {
    let lab = Lab::new();
    let mut session = lab.session("a");
    session.model = "=cmd|\"x\"\u{1b}[2J\u{9b}";
    session.spend(5);
    for format in ["table", "csv", "prometheus"] {
        let text = lab.text(&format!("cuer usage --by model --format {format}"));
        assert!(
            text.contains("cmd|") && !text.contains(['\u{1b}', '\u{9b}']),
            "{text}"
        );
    }
    assert!(
        lab.text("cuer usage --by model --format csv")
            .contains("\nusage,\"'=cmd|\"\"x\"\"")
    );
    assert!(
        lab.text("cuer usage --by model --format prometheus")
            .contains(r#"model="=cmd|\"x\""#)
    );
}

#[test]
fn a_closed_pipe_is_no_error() {
    let lab = Lab::new();
    let session = lab.session("a");
    lab.append(
        &session.file,
        (0..2000)
            .map(|_| format!("{}\n", session.input(3)))
            .collect::<String>(),
    );
    assert_eq!(lab.ok("cuer tail --once | head -1").stderr, "");
}

/// The model and the cost of one Claude Code request of 100,000 input tokens, with these
/// fields in its usage.
fn claude_cost(model: &str, mut usage: Value) -> String {
    let lab = Lab::new();
    let mut session = lab.session("a");
    session.model = model;
    usage["input_tokens"] = 100_000.into();
    usage["output_tokens"] = 0.into();
    session.add(&session.reply(usage));
    let row = lab.one("cuer usage --by model");
    assert_eq!(lab.one("cuer tail --once")["cost_usd"], row["cost_usd"]);
    format!("{} {}", row["model"].as_str().unwrap(), row["cost_usd"])
}

#[test]
fn fast_mode_regions_and_searches_cost_their_list_price() {
    let opus = "claude-opus-5";
    assert_eq!(
        claude_cost(opus, json!({ "inference_geo": "global" })),
        "claude-opus-5 0.5"
    );
    assert_eq!(
        claude_cost(opus, json!({ "inference_geo": "us" })),
        "claude-opus-5 0.55"
    );
    assert_eq!(
        claude_cost(opus, json!({ "speed": "fast" })),
        "claude-opus-5-fast 1.0"
    );
    assert_eq!(
        claude_cost(opus, json!({ "speed": "fast", "inference_geo": "us" })),
        "claude-opus-5-fast 1.1"
    );
    assert_eq!(
        claude_cost("claude-opus-4-6", json!({ "speed": "fast" })),
        "claude-opus-4-6-fast 3.0"
    );
    assert_eq!(
        claude_cost(
            opus,
            json!({ "server_tool_use": { "web_search_requests": 3 } })
        ),
        "claude-opus-5 0.53"
    );
    assert_eq!(
        claude_cost("eu.anthropic.claude-sonnet-4-6", json!({})),
        "eu.anthropic.claude-sonnet-4-6 0.33"
    );
}

#[test]
fn each_codex_request_costs_what_its_tier_did_at_the_time() {
    let lab = Lab::new();
    for (number, tier) in [json!("priority"), json!("flex"), Value::Null]
        .into_iter()
        .enumerate()
    {
        let settings = json!({
            "type": "thread_settings_applied",
            "thread_settings": { "service_tier": tier },
        });
        let record = json!({
            "response_id": number.to_string(),
            "model": "gpt-5.5",
            "usage": { "input_tokens": 100_000 },
        });
        for (kind, payload) in [("event_msg", settings), ("token_usage_record", record)] {
            let row =
                json!({ "type": kind, "timestamp": jiff::Timestamp::now(), "payload": payload });
            lab.append(".codex/sessions/a.jsonl", format!("{row}\n"));
            lab.fresh();
        }
    }
    assert_eq!(
        column(&lab.records("cuer tail --once"), "cost_usd"),
        "1.25 0.25 0.5"
    );
    assert_eq!(lab.one("cuer usage --by model")["cost_usd"], 2.0);
}

/// Adds a Pi reply of 100,000 input tokens, with the cost that Pi worked out.
fn pi_reply(lab: &Lab, provider: &str, model: &str, logged: f64) {
    let usage = json!({ "input": 100_000, "output": 0, "cost": { "total": logged } });
    let message =
        json!({ "role": "assistant", "provider": provider, "model": model, "usage": usage });
    let id = format!("{provider} {model} {logged}");
    let entry = json!({
        "type": "message",
        "id": id,
        "timestamp": jiff::Timestamp::now(),
        "message": message,
    });
    lab.append(".pi/agent/sessions/app/0_a.jsonl", format!("{entry}\n"));
}

#[test]
fn an_agents_own_cost_serves_only_where_there_is_no_price() {
    let lab = Lab::new();
    pi_reply(&lab, "anthropic", "claude-haiku-4-5", 9.0);
    pi_reply(&lab, "acme", "novel", 0.25);
    pi_reply(&lab, "acme", "novel", 0.0);
    let rows = lab.records("cuer usage --by model");
    assert_eq!(column(&rows, "cost_usd"), "0.1 0.25");
    assert_eq!(column(&rows, "unpriced_tokens"), "0 100000");
    lab.ok("cuer config set --price novel=10,10");
    assert_eq!(
        column(&lab.records("cuer usage --by model"), "cost_usd"),
        "0.1 2.0"
    );
}

#[test]
fn free_and_local_models_trip_no_limit() {
    let lab = Lab::new();
    for (provider, model) in [
        ("ollama", "gpt-oss-20b"),
        ("lmstudio", "mine"),
        ("openrouter", "qwen/qwen3-coder:free"),
    ] {
        pi_reply(&lab, provider, model, 0.0);
    }
    assert_eq!(lab.one("cuer usage --fail-over 0.01")["cost_usd"], 0.0);
}

#[test]
fn popular_models_are_priced_however_they_are_resold() {
    let lab = Lab::new();
    for model in [
        "deepseek-chat",
        "qwen3-coder-plus",
        "moonshotai/kimi-k2.5",
        "gemini-3.1-pro-preview-customtools",
        "accounts/fireworks/models/glm-5p1",
        "us.deepseek.r1-v1:0",
        "claude-opus-4-5@20251101",
        "claude-haiku-4.5",
    ] {
        pi_reply(&lab, "any", model, 0.0);
    }
    for row in lab.records("cuer usage --by model") {
        assert!(
            row["cost_usd"].as_f64().is_some_and(|cost| cost > 0.0),
            "{row}"
        );
    }
}
