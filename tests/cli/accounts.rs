//! Adding accounts, which one is used, and which keys its agent is given.

use insta::assert_snapshot;

use crate::support::{Lab, column, independent};

const KEY: &str = "sk-made-up-0123456789";
const ADD_OVER_HTTP: &str = "cuer add-account --name a --provider custom --secret-env KEY \
                             --base-url http://example.com --allow-http";

fn lab_with_key() -> Lab {
    let mut lab = Lab::new();
    lab.export("KEY", KEY);
    lab
}

#[test]
fn provider_auth_and_url_are_checked_together() {
    let lab = lab_with_key();
    let transcript = lab.transcript(
        "cuer add-account --name a
         cuer add-account --name a --provider openai
         cuer add-account --name a --provider anthropic --auth oauth --secret-env KEY
         cuer add-account --name a --provider codex --auth login --secret-env KEY
         cuer add-account --name a --provider command
         cuer add-account --name a --provider openai-compatible
         cuer add-account --name a --provider ollama --base-url localhost:11434
         cuer add-account --name a --provider openai --secret-env UNSET",
    );
    assert_snapshot!(transcript, @r"
    $ cuer add-account --name a
    error: --provider is missing, and there is no terminal to ask on
    [exit 2]
    $ cuer add-account --name a --provider openai
    error: auth api_key needs a secret: give --secret-env, --secret-stdin or --secret-command
    [exit 2]
    $ cuer add-account --name a --provider anthropic --auth oauth --secret-env KEY
    error: anthropic signs in with api_key, not oauth
    [exit 2]
    $ cuer add-account --name a --provider codex --auth login --secret-env KEY
    error: auth login takes no secret
    [exit 2]
    $ cuer add-account --name a --provider command
    error: --command and the `command` provider go together
    [exit 2]
    $ cuer add-account --name a --provider openai-compatible
    error: openai-compatible needs --base-url
    [exit 2]
    $ cuer add-account --name a --provider ollama --base-url localhost:11434
    error: --base-url is not an http:// or https:// address
    [exit 2]
    $ cuer add-account --name a --provider openai --secret-env UNSET
    error: the variable that --secret-env names is not set
    hint: export it, or add --secret-store env
    [exit 2]
    ");
    assert_eq!(lab.text("cuer accounts"), "");
}

#[test]
fn a_key_that_is_typed_in_the_wrong_place_is_not_quoted_back() {
    let lab = lab_with_key();
    let transcript = lab.transcript(
        "cuer add-account --name a --provider ollama --base-url http://me:$KEY@localhost
         cuer add-account --name a --provider openai --secret-env $KEY",
    );
    assert_snapshot!(transcript, @r"
    $ cuer add-account --name a --provider ollama --base-url http://me:$KEY@localhost
    error: --base-url may hold neither a password nor a query
    [exit 2]
    $ cuer add-account --name a --provider openai --secret-env $KEY
    error: --secret-env takes the name of a variable, not its value
    [exit 2]
    ");
    assert_eq!(lab.text("cuer accounts"), "");
}

#[test]
fn a_key_goes_over_plain_http_only_with_leave() {
    let lab = lab_with_key();
    let add = "cuer add-account --name a --provider custom --secret-env KEY \
               --base-url http://localhost.example.com";
    let refusal = lab.fails(2, add, "--allow-http");
    assert!(!refusal.stderr.contains(KEY));
    assert_eq!(lab.text("cuer accounts"), "");

    lab.ok(ADD_OVER_HTTP);
    let withdraw = "cuer update-account A --allow-http=false";
    lab.fails(2, withdraw, "--allow-http");
}

#[test]
fn without_a_keychain_a_secret_on_stdin_is_refused() {
    let lab = lab_with_key();
    let add = "echo $KEY | cuer add-account --name a --provider openai --secret-stdin";
    lab.fails(1, add, "no keychain");
    assert_eq!(lab.text("cuer accounts"), "");
}

#[test]
fn without_a_keychain_only_a_variables_name_is_kept() {
    let ran = lab_with_key().fails(0, ADD_OVER_HTTP, "only the name KEY is kept");
    let account = &ran.records()[0];
    assert_eq!(account["auth"], "api_key");
    assert_eq!(account["secret"], "env");
    assert_eq!(account["hint"], "••••6789");
}

#[test]
fn a_name_is_used_once() {
    let transcript = Lab::new().transcript(
        "cuer add-account --provider codex --name main
         cuer add-account --provider pi --name MAIN",
    );
    assert_snapshot!(transcript, @r"
    $ cuer add-account --provider codex --name main
    NAME  PROVIDER  MODEL  SECRET  GATEWAY FOR          SPENT
    main  codex     -      login   planning, execution      -
    $ cuer add-account --provider pi --name MAIN
    error: an account named `MAIN` already exists
    hint: change it with `cuer update-account`
    [exit 1]
    ");
}

#[test]
fn empty_text_unsets_a_field_and_leaves_the_others() {
    let lab = Lab::new();
    lab.ok("cuer add-account --provider codex --name main --model m --agent-arg=-v --daily-usd 5");
    let account = lab.one("cuer update-account main --model '' --agent-arg ''");
    assert!(account["model"].is_null());
    assert_eq!(account["agent_args"], serde_json::json!([]));
    assert_eq!(account["daily_usd"], 5.0);
}

/// A model API, then an agent, then a global agent.
fn three_accounts() -> Lab {
    let lab = Lab::new();
    lab.ok("cuer add-account --provider ollama --name local");
    lab.ok("cuer add-account --provider codex --name second");
    lab.ok("cuer add-account --provider pi --name everywhere --global");
    lab
}

#[test]
fn adding_an_account_never_moves_work_onto_it() {
    assert_snapshot!(three_accounts().transcript("cuer accounts"), @r"
    $ cuer accounts
    NAME                 PROVIDER  MODEL  SECRET          GATEWAY FOR  SPENT
    local                ollama    -      local_endpoint  planning         -
    second               codex     -      login           execution        -
    everywhere (global)  pi        -      login                            -
    ");
}

#[test]
fn the_default_takes_all_work_until_it_is_removed() {
    let lab = three_accounts();
    let gateways = || column(&lab.records("cuer accounts"), "gateway");
    lab.ok("cuer update-account second --default");
    assert_eq!(gateways(), r#"[] ["planning","execution"] []"#);
    lab.ok("cuer update-account second --remove");
    assert_eq!(gateways(), r#"["planning"] ["execution"]"#);
}

#[test]
fn outside_a_workspace_there_are_only_global_accounts() {
    let account = three_accounts().one("cd / && cuer accounts");
    assert_eq!(account["name"], "everywhere");
}

/// The routing variables that Claude Code is started with, from a shell that exports these and on
/// an account with those flags.
fn variables_given(shell: &str, flags: &str) -> String {
    let lab = Lab::with_plan(&independent(1));
    lab.program(
        "claude",
        "env | grep -E '^(ANTHROPIC|CLAUDE_CODE|AWS|OPENAI|GOOGLE|GEMINI)_' | sort > ~/given",
    );
    let shell = format!("export MINE=mine {shell}");
    let add = format!("cuer add-account --name a --provider claude-code {flags}");
    lab.ok(&format!("{shell}; {add}"));
    lab.exits(1, &format!("{shell}; cuer run --attempts 1"));
    lab.text("xargs < ~/given")
}

#[test]
fn an_address_goes_with_its_withheld_credential() {
    for shell in [
        "ANTHROPIC_BASE_URL=g ANTHROPIC_API_KEY=t ANTHROPIC_CUSTOM_HEADERS=X-Team:t",
        "ANTHROPIC_BASE_URL=g ANTHROPIC_CUSTOM_HEADERS=X-Api-Key:t",
        "CLAUDE_CODE_USE_BEDROCK=1 ANTHROPIC_BEDROCK_BASE_URL=g AWS_BEARER_TOKEN_BEDROCK=t",
        "CLAUDE_CODE_USE_VERTEX=1 CLAUDE_CODE_SKIP_VERTEX_AUTH=1 \
         ANTHROPIC_VERTEX_BASE_URL=g ANTHROPIC_AUTH_TOKEN=t",
        "OPENAI_BASE_URL=g OPENAI_API_KEY=t",
        "GOOGLE_GEMINI_BASE_URL=g GEMINI_API_KEY=t",
    ] {
        assert_eq!(variables_given(shell, ""), "", "{shell}");
        assert_eq!(
            variables_given(shell, "--secret-env MINE"),
            "ANTHROPIC_API_KEY=mine",
            "{shell}"
        );
    }
}

#[test]
fn a_cloud_serves_a_login_account_but_never_pays_in_place_of_a_key() {
    for shell in [
        "CLAUDE_CODE_USE_BEDROCK=1",
        "ANTHROPIC_FOUNDRY_API_KEY=t ANTHROPIC_FOUNDRY_BASE_URL=g CLAUDE_CODE_USE_FOUNDRY=1",
    ] {
        assert_eq!(variables_given(shell, ""), shell);
        assert_eq!(
            variables_given(shell, "--secret-env MINE"),
            "ANTHROPIC_API_KEY=mine"
        );
    }
}

#[test]
fn a_clouds_key_keeps_its_address_and_goes_nowhere_else() {
    let shell = "ANTHROPIC_BEDROCK_BASE_URL=g AWS_BEARER_TOKEN_BEDROCK=t CLAUDE_CODE_USE_BEDROCK=1";
    assert_eq!(
        variables_given(shell, "--secret-env AWS_BEARER_TOKEN_BEDROCK"),
        shell
    );
}

#[test]
fn a_key_that_lies_beside_a_gateways_token_does_not_go_to_the_gateway() {
    let shell = "ANTHROPIC_BASE_URL=g ANTHROPIC_AUTH_TOKEN=t ANTHROPIC_API_KEY=k";
    assert_eq!(
        variables_given(shell, "--secret-env ANTHROPIC_API_KEY"),
        "ANTHROPIC_API_KEY=k"
    );
}

#[test]
fn the_user_is_told_that_their_gateway_is_not_used() {
    let lab = Lab::with_plan(&crate::support::independent(1));
    lab.program("claude", "true");
    lab.ok("cuer add-account --name a --provider claude-code");
    lab.fails(
        1,
        "ANTHROPIC_BASE_URL=g ANTHROPIC_API_KEY=t cuer run --attempts 1",
        "account `a` ignores ANTHROPIC_BASE_URL",
    );
}
