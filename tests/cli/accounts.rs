//! Adding accounts, and which one is used.

use serde_json::json;

use crate::support::{Lab, column};

#[test]
fn provider_auth_and_url_are_checked_together() {
    let mut lab = Lab::new();
    lab.export("KEY", "sk-made-up-0123456789");
    for (flags, complaint) in [
        ("", "--provider is missing"),
        ("--provider openai", "needs a secret"),
        (
            "--provider anthropic --auth oauth --secret-env KEY",
            "signs in with api_key",
        ),
        (
            "--provider codex --auth login --secret-env KEY",
            "takes no secret",
        ),
        ("--provider command", "--command"),
        ("--provider openai-compatible", "needs --base-url"),
        (
            "--provider ollama --base-url localhost:11434",
            "not an http",
        ),
        (
            "--provider ollama --base-url http://me:$KEY@localhost",
            "neither a password",
        ),
        (
            "--provider custom --base-url http://localhost.example.com --secret-env KEY",
            "--allow-http",
        ),
        ("--provider openai --secret-env $KEY", "not its value"),
        ("--provider openai --secret-env UNSET", "is not set"),
    ] {
        assert!(
            !lab.fails(2, &format!("cuer add-account --name a {flags}"), complaint)
                .stderr
                .contains("sk-made")
        );
    }
    lab.fails(
        1,
        "echo $KEY | cuer add-account --name a --provider openai --secret-stdin",
        "no keychain",
    );
    assert_eq!(lab.text("cuer accounts"), "");

    let add = "cuer add-account --name a --provider custom --base-url http://example.com --secret-env KEY --allow-http";
    let account = lab
        .fails(0, add, "only the name KEY is kept")
        .records()
        .remove(0);
    assert_eq!(
        json!([account["auth"], account["secret"], account["hint"]]),
        json!(["api_key", "env", "••••6789"])
    );
    lab.fails(1, add, "already exists");
    lab.fails(
        2,
        "cuer update-account A --allow-http=false",
        "--allow-http",
    );
}

#[test]
fn adding_an_account_never_moves_work_onto_it() {
    let lab = Lab::new();
    let gateways = || column(&lab.records("cuer accounts"), "gateway");
    lab.ok(
        "cuer add-account --provider ollama --name local && cuer add-account --provider codex --name second",
    );
    lab.ok("cuer add-account --provider pi --name everywhere --global");
    assert_eq!(gateways(), r#"["planning"] ["execution"] []"#);
    lab.ok("cuer update-account second --default");
    assert_eq!(gateways(), r#"[] ["planning","execution"] []"#);
    lab.ok("cuer update-account second --remove");
    assert_eq!(gateways(), r#"["planning"] ["execution"]"#);
    assert_eq!(lab.one("cd / && cuer accounts")["name"], "everywhere");
}

/// The routing variables that Claude Code is started with, from that shell and on an account with those flags.
fn variables_given(shell: &str, flags: &str) -> String {
    let lab = Lab::with_plan(&crate::support::independent(1));
    lab.program(
        "claude",
        "env | grep -E '^(ANTHROPIC|CLAUDE_CODE|AWS|OPENAI|GOOGLE|GEMINI)_' | sort > ~/given",
    );
    let shell = format!("export MINE=mine {shell}");
    lab.ok(&format!(
        "{shell}; cuer add-account --name a --provider claude-code {flags}"
    ));
    lab.exits(1, &format!("{shell}; cuer run --attempts 1"));
    lab.text("xargs < ~/given")
}

#[test]
fn an_address_goes_with_its_withheld_credential() {
    for shell in [
        "ANTHROPIC_BASE_URL=g ANTHROPIC_API_KEY=t ANTHROPIC_CUSTOM_HEADERS=X-Team:t",
        "ANTHROPIC_BASE_URL=g ANTHROPIC_CUSTOM_HEADERS=X-Api-Key:t",
        "CLAUDE_CODE_USE_BEDROCK=1 ANTHROPIC_BEDROCK_BASE_URL=g AWS_BEARER_TOKEN_BEDROCK=t",
        "CLAUDE_CODE_USE_VERTEX=1 CLAUDE_CODE_SKIP_VERTEX_AUTH=1 ANTHROPIC_VERTEX_BASE_URL=g ANTHROPIC_AUTH_TOKEN=t",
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
