//! Who pays, and which address sees which credential, with real agents and mocks that record it.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::rig::{self, Agent, Rig, await_port, free_port};
use crate::support::{Background, independent};

const CLAUDE_LOGIN: &str = "sk-ant-oat01-made-up-login";
/// In Unix milliseconds.
const YEAR_2100: u64 = 4_102_444_800_000;
const ACCOUNT_KEY: &str = "made-up-account-key";
const GATEWAY_TOKEN: &str = "made-up-gateway-token";

/// A rig whose mock stands for the provider, and a second mock for a gateway, at `$GATEWAY`.
struct Payers {
    _gateway: Background,
    rig: Rig,
}

/// The credentials that each mock was sent during one run, with spaces between.
#[derive(Debug, Default, PartialEq)]
struct Seen {
    provider: String,
    gateway: String,
}

fn only_the_provider(credential: &str) -> Seen {
    Seen {
        provider: credential.into(),
        ..Seen::default()
    }
}

fn only_the_gateway(credential: &str) -> Seen {
    Seen {
        gateway: credential.into(),
        ..Seen::default()
    }
}

impl Payers {
    fn new(agent: &Agent) -> Self {
        let mut rig = Rig::new(agent, &independent(1));
        let port = free_port();
        let mock = format!("$REPOSITORY/tests/lab/mock_{}.py", agent.mock);
        let gateway = rig
            .lab
            .spawn(&format!("exec python3 -B {mock} {port} ~/gateway.jsonl"));
        await_port(port);
        rig.lab
            .export("GATEWAY", format!("http://127.0.0.1:{port}"));
        rig.lab.export("PROVIDER", &rig.url);
        rig.lab.export("TOKEN", GATEWAY_TOKEN);
        rig.lab.export("MINE", ACCOUNT_KEY);
        rig.lab.export("CLAUDE_CODE_MAX_RETRIES", 0);
        rig.lab.export("TMPDIR", rig.lab.home.join("tmp").display());
        rig.lab
            .ok("mkdir ~/tmp && cuer update-account main --remove");
        Self {
            _gateway: gateway,
            rig,
        }
    }

    /// Claude Code, signed in to claude.ai, in a shell with no key and no address.
    fn subscriber() -> Self {
        let mut payers = Self::new(&rig::CLAUDE);
        let login = json!({
            "accessToken": CLAUDE_LOGIN,
            "refreshToken": "made-up",
            "expiresAt": YEAR_2100,
            "scopes": ["user:inference", "user:profile"],
            "subscriptionType": "max",
        });
        payers.rig.lab.write(
            ".claude/.credentials.json",
            json!({ "claudeAiOauth": login }).to_string(),
        );
        payers.rig.lab.export("ANTHROPIC_API_KEY", "");
        payers.rig.lab.export("ANTHROPIC_BASE_URL", "");
        payers
    }

    fn write_claude_settings(&self, settings: &Value) {
        let gateway = self.rig.lab.text("echo $GATEWAY");
        self.rig.lab.write(
            ".claude/settings.json",
            settings.to_string().replace("$GATEWAY", &gateway),
        );
    }

    /// Runs the task once, after `shell`, on a new account with those flags. The real providers are
    /// out of reach.
    #[track_caller]
    fn run(&self, shell: &str, account: &str) -> Seen {
        let lab = &self.rig.lab;
        lab.ok("rm -f ~/served.jsonl ~/gateway.jsonl");
        lab.ok(&format!("{shell}\ncuer add-account --name payer {account}"));
        let ran = lab.run(&format!(
            "{shell}\ncuer run --attempts 1 --timeout ${{LIMIT:-1m}}"
        ));
        println!("{shell}: {account}\n{}", ran.stderr);
        lab.ok("cuer update-account payer --remove; cuer update-task T1 --status ready; true");
        Seen {
            provider: self.credentials_in("served.jsonl"),
            gateway: self.credentials_in("gateway.jsonl"),
        }
    }

    fn credentials_in(&self, log: &str) -> String {
        let mut credentials = BTreeSet::new();
        for line in self.rig.lab.read(log).lines() {
            let request: Value = serde_json::from_str(line).unwrap();
            let sent: Vec<String> = serde_json::from_value(request["credentials"].clone()).unwrap();
            credentials.extend(if sent.is_empty() {
                vec!["nothing".into()]
            } else {
                sent
            });
        }
        Vec::from_iter(credentials).join(" ")
    }

    /// The account's key pays, and is in no argument and no file, during the run or after it.
    #[track_caller]
    fn assert_key_pays(&self, account: &str) {
        let lab = &self.rig.lab;
        lab.program(
            "look",
            "ps -eo args > ~/arguments; sleep 1
             grep -rlF -f <(echo $(echo made-up-account)-key) ~ --exclude=served.jsonl > ~/files",
        );
        lab.ok("cuer update-task T1 --action 'LAB:sh=~/bin/look'");
        let seen = self.run("", &format!("{account} --access full"));
        assert_eq!(seen, only_the_provider(ACCOUNT_KEY));
        assert!(lab.read("arguments").contains("cuer run"));
        assert!(!lab.read("arguments").contains(ACCOUNT_KEY));
        assert_eq!(lab.read("files"), "");
        assert_eq!(
            lab.run("grep -rlF $MINE ~ --exclude=served.jsonl").stdout,
            ""
        );
        assert!(lab.fresh() > 0);
    }
}

const GATEWAY_SHELL: &str = "export ANTHROPIC_BASE_URL=$GATEWAY ANTHROPIC_AUTH_TOKEN=$TOKEN";

#[test]
fn a_gateway_in_the_shell_gets_its_own_token_or_nothing() {
    let payers = Payers::subscriber();
    let claude =
        |account: &str| payers.run(GATEWAY_SHELL, &format!("--provider claude-code {account}"));
    assert_eq!(
        claude("--base-url $PROVIDER"),
        only_the_provider(CLAUDE_LOGIN)
    );
    assert_eq!(
        claude("--base-url $PROVIDER --secret-env MINE"),
        only_the_provider(ACCOUNT_KEY)
    );
    assert_eq!(
        claude("--secret-env ANTHROPIC_AUTH_TOKEN"),
        only_the_gateway(GATEWAY_TOKEN)
    );
    assert_eq!(
        claude("--secret-command 'echo $TOKEN'"),
        only_the_gateway(GATEWAY_TOKEN)
    );
}

#[test]
fn a_gateway_in_the_shell_never_gets_the_login_or_another_key() {
    for account in [
        "claude-code",
        "claude-code --secret-env MINE",
        "command --command 'claude -p'",
    ] {
        let seen = Payers::subscriber().run(GATEWAY_SHELL, &format!("--provider {account}"));
        assert_eq!(seen, Seen::default(), "{account}");
    }
}

#[test]
fn a_proxy_without_a_token_is_still_used() {
    let payers = Payers::subscriber();
    let shell = "export ANTHROPIC_BASE_URL=$GATEWAY";
    assert_eq!(
        payers.run(shell, "--provider claude-code"),
        only_the_gateway(CLAUDE_LOGIN)
    );
    assert_eq!(
        payers.run(shell, "--provider claude-code --secret-env MINE"),
        only_the_gateway(ACCOUNT_KEY)
    );
}

#[test]
fn a_gateway_in_claudes_settings_gets_its_own_token_or_nothing() {
    let payers = Payers::subscriber();
    let keyed = "--provider claude-code --secret-env MINE";
    let shell = "export ANTHROPIC_BASE_URL=$PROVIDER";
    let token_in = |name: &str| {
        json!({
            "env": { "ANTHROPIC_BASE_URL": "$GATEWAY", name: GATEWAY_TOKEN },
        })
    };
    for settings in [
        token_in("ANTHROPIC_AUTH_TOKEN"),
        token_in("ANTHROPIC_API_KEY"),
        json!({ "env": { "ANTHROPIC_BASE_URL": "$GATEWAY" }, "apiKeyHelper": "printenv TOKEN" }),
    ] {
        payers.write_claude_settings(&settings);
        assert_eq!(
            payers.run(shell, "--provider claude-code"),
            only_the_gateway(GATEWAY_TOKEN)
        );
        assert_eq!(
            payers.run("", &format!("{keyed} --base-url $PROVIDER")),
            only_the_provider(ACCOUNT_KEY)
        );
    }
    assert_eq!(payers.run("", keyed), Seen::default());
}

#[test]
fn an_address_in_claudes_settings_is_not_parted_from_its_token_in_the_shell() {
    let payers = Payers::subscriber();
    let shell = "export ANTHROPIC_AUTH_TOKEN=$TOKEN";
    payers.write_claude_settings(&json!({ "env": { "ANTHROPIC_BASE_URL": "$GATEWAY" } }));
    assert_eq!(
        payers.run(shell, "--provider command --command 'claude -p'"),
        only_the_gateway(GATEWAY_TOKEN)
    );
    assert_eq!(payers.run(shell, "--provider claude-code"), Seen::default());
}

#[test]
fn a_gateway_in_geminis_env_file_never_gets_the_accounts_key() {
    let payers = Payers::new(&rig::GEMINI);
    let pair = r#"printf 'GOOGLE_GEMINI_BASE_URL=%s\nGEMINI_API_KEY="%s"\n' $GATEWAY $TOKEN"#;
    payers.rig.lab.ok(&format!("{pair} > ~/.gemini/.env"));
    let shell = "unset GEMINI_API_KEY GOOGLE_GEMINI_BASE_URL";
    assert_eq!(
        payers.run(shell, "--provider gemini-cli"),
        only_the_gateway(GATEWAY_TOKEN)
    );
    // It would try for minutes to reach Google.
    let shell = format!("{shell}; LIMIT=15s");
    assert_eq!(
        payers.run(&shell, "--provider gemini-cli --secret-env MINE"),
        Seen::default()
    );
}

#[test]
fn claude_pays_with_the_key_despite_a_login_and_a_key_in_its_settings() {
    let payers = Payers::subscriber();
    payers.write_claude_settings(&json!({ "env": { "ANTHROPIC_API_KEY": "made-up-other-key" } }));
    payers.assert_key_pays("--provider claude-code --secret-env MINE --base-url $PROVIDER");
}

#[test]
fn codex_pays_with_the_key_despite_a_login() {
    let payers = Payers::new(&rig::CODEX);
    let lab = &payers.rig.lab;
    lab.ok("sed -i 's/^env_key.*/requires_openai_auth = true/' ~/.codex/config.toml");
    lab.ok("echo made-up-stored | codex login --with-api-key");
    assert_eq!(
        payers.run("", "--provider codex"),
        only_the_provider("made-up-stored")
    );
    payers.assert_key_pays("--provider codex --secret-env MINE");
}

#[test]
fn gemini_pays_with_the_key_despite_a_login() {
    let payers = Payers::new(&rig::GEMINI);
    payers
        .rig
        .lab
        .ok("sed -i s/gemini-api-key/oauth-personal/ ~/.gemini/settings.json");
    payers.assert_key_pays("--provider gemini-cli --secret-env MINE --base-url $PROVIDER");
}

#[test]
fn pi_pays_with_the_key_despite_a_login() {
    let payers = Payers::new(&rig::PI);
    let login = json!({
        "type": "oauth",
        "access": CLAUDE_LOGIN,
        "refresh": "made-up",
        "expires": YEAR_2100,
    });
    payers.rig.lab.write(
        ".pi/agent/auth.json",
        json!({ "anthropic": login }).to_string(),
    );
    payers.assert_key_pays("--provider pi --secret-env MINE --model anthropic/claude-haiku-4-5");
    let without_model = "--provider pi --secret-env ANTHROPIC_API_KEY";
    assert_eq!(
        payers.run("export ANTHROPIC_API_KEY=$MINE", without_model),
        only_the_provider(ACCOUNT_KEY)
    );
    assert_eq!(
        payers.run("", "--provider pi"),
        only_the_provider(CLAUDE_LOGIN)
    );
}

fn opencode_pays_with_the_key(agent: &Agent, sign_in: &str) {
    let payers = Payers::new(agent);
    let lab = &payers.rig.lab;
    let key_from_variable = r#"s/, "apiKey": "made-up-key"//; s/"npm"/"env": ["LAB_API_KEY"], &/"#;
    lab.ok(&format!(
        "sed -i '{key_from_variable}' ~/.config/opencode/opencode.json"
    ));
    lab.ok(sign_in);
    payers.assert_key_pays("--provider opencode --secret-env MINE --model lab/lab-model");
    let without_model = "--provider opencode --secret-env LAB_API_KEY";
    assert_eq!(
        payers.run("export LAB_API_KEY=$MINE", without_model),
        only_the_provider(ACCOUNT_KEY)
    );
    let for_another_provider = "--provider opencode --secret-env OTHER_API_KEY";
    assert!(
        !payers
            .run("export OTHER_API_KEY=$MINE", for_another_provider)
            .provider
            .contains("made-up")
    );
    assert_eq!(
        payers.run("", "--provider opencode"),
        only_the_provider("made-up-stored")
    );
}

#[test]
fn opencode_1_pays_with_the_key_despite_a_login() {
    let logins = json!({ "lab": { "type": "api", "key": "made-up-stored" } });
    let sign_in = format!("echo '{logins}' > ~/.local/share/opencode/auth.json");
    opencode_pays_with_the_key(&rig::OPENCODE, &sign_in);
}

#[test]
fn opencode_2_pays_with_the_key_despite_a_login() {
    let key = json!({ "key": "made-up-stored" });
    let connect =
        format!("opencode api integration.connect.key --param integrationID=lab -d '{key}'");
    // The service knows its providers only some time after it starts.
    let sign_in = format!(
        "for _ in {{1..30}}; do {connect} && break; sleep 0.5; done; opencode service stop"
    );
    opencode_pays_with_the_key(&rig::OPENCODE_2, &sign_in);
}
