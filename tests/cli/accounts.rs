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
        ("--provider anthropic --auth oauth --secret-env KEY", "signs in with api_key"),
        ("--provider codex --auth login --secret-env KEY", "takes no secret"),
        ("--provider command", "--command"),
        ("--provider openai-compatible", "needs --base-url"),
        ("--provider ollama --base-url localhost:11434", "not an http"),
        ("--provider ollama --base-url http://me:$KEY@localhost", "neither a password"),
        ("--provider custom --base-url http://localhost.example.com --secret-env KEY", "--allow-http"),
        ("--provider openai --secret-env $KEY", "not its value"),
        ("--provider openai --secret-env UNSET", "is not set"),
    ] {
        assert!(
            !lab.fails(2, &format!("cuer add-account --name a {flags}"), complaint)
                .stderr
                .contains("sk-made")
        );
    }
    lab.fails(1, "echo $KEY | cuer add-account --name a --provider openai --secret-stdin", "no keychain");
    assert_eq!(lab.text("cuer accounts"), "");

    let add = "cuer add-account --name a --provider custom --base-url http://example.com --secret-env KEY --allow-http";
    let account = lab.fails(0, add, "only the name KEY is kept").records().remove(0);
    assert_eq!(
        json!([account["auth"], account["secret"], account["hint"]]),
        json!(["api_key", "env", "••••6789"])
    );
    lab.fails(1, add, "already exists");
    lab.fails(2, "cuer update-account A --allow-http=false", "--allow-http");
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
