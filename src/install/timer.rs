//! `install timer`: systemd user units, or a launchd agent.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::{Invocation, Wanted};
use crate::platform::output_of;
use crate::store::{Env, named_enum};
use crate::text::join;
use crate::units::Period;

named_enum! {
    pub enum Manager {
        Systemd = "systemd",
        Launchd = "launchd",
    }
}

impl Manager {
    pub const USUAL_PERIOD: Period = Period(std::time::Duration::from_secs(30));

    /// Fails unless this user has the manager running.
    pub fn check(self, env: &Env) -> Result<()> {
        match self {
            Self::Systemd => {
                ensure!(env.has_program("systemctl"), "there is no systemctl");
                run(&["systemctl", "--user", "show-environment"])
            }
            Self::Launchd => run(&["launchctl", "list"]),
        }
    }

    /// What may keep a timer of its own from running.
    pub fn caveat(self) -> Option<&'static str> {
        (self == Self::Systemd).then_some(
            "systemd stops your timers when you log out, unless you run: loginctl enable-linger",
        )
    }

    pub fn native() -> Self {
        if std::env::consts::OS == "macos" {
            Self::Launchd
        } else {
            Self::Systemd
        }
    }

    fn paths(self, env: &Env) -> Result<Vec<PathBuf>> {
        let paths = match self {
            Self::Systemd => (env.path_or_home("XDG_CONFIG_HOME", ".config")).map(|config| {
                ["service", "timer"]
                    .map(|unit| config.join(format!("systemd/user/cuer-watch.{unit}")))
                    .into()
            }),
            Self::Launchd => env
                .home()
                .map(|home| vec![home.join("Library/LaunchAgents/cuer.watch.plist")]),
        };
        paths.context("HOME is not set")
    }

    pub fn is_installed(self, env: &Env) -> bool {
        self.paths(env)
            .is_ok_and(|paths| paths.iter().all(|path| path.exists()))
    }

    /// Without `seconds`, the files are to go.
    pub fn wanted(self, env: &Env, seconds: Option<u64>) -> Result<Vec<Wanted>> {
        let call = Invocation::for_timer(env)?;
        let mut texts = seconds.into_iter().flat_map(|seconds| {
            if self == Self::Systemd {
                units(&call, seconds)
            } else {
                plist(&call, seconds)
            }
        });
        Ok(self
            .paths(env)?
            .into_iter()
            .map(|path| Wanted::text(path, texts.next()))
            .collect())
    }

    pub fn switch(self, env: &Env, on: bool) -> Result<()> {
        let (path, uid) = (
            self.paths(env)?.remove(0),
            rustix::process::getuid().as_raw(),
        );
        let (domain, path) = (format!("gui/{uid}"), path.to_string_lossy());
        match (self, on) {
            (Self::Systemd, true) => {
                run(&["systemctl", "--user", "daemon-reload"])?;
                run(&["systemctl", "--user", "enable", "--now", "cuer-watch.timer"])?;
                // A timer that was running already would not fire at once.
                run(&[
                    "systemctl",
                    "--user",
                    "start",
                    "--no-block",
                    "cuer-watch.service",
                ])
            }
            (Self::Systemd, false) => run(&[
                "systemctl",
                "--user",
                "disable",
                "--now",
                "cuer-watch.timer",
            ]),
            (Self::Launchd, true) => {
                let _ = self.switch(env, false);
                run(&["launchctl", "bootstrap", &domain, &path])
            }
            (Self::Launchd, false) => run(&["launchctl", "bootout", &domain, &path]),
        }
    }
}

fn run(words: &[&str]) -> Result<()> {
    output_of(Command::new(words[0]).args(&words[1..])).map(drop)
}

fn units(call: &Invocation, seconds: u64) -> Vec<String> {
    let quoted = |word: &str| {
        format!(
            "\"{}\"",
            word.replace('\\', r"\\")
                .replace('"', "\\\"")
                .replace('%', "%%")
        )
    };
    let variables = call
        .variables
        .iter()
        .map(|(name, value)| format!("Environment={}\n", quoted(&format!("{name}={value}"))));
    let description = "[Unit]\nDescription=Look for runaway coding agents\n";
    vec![
        format!(
            "{description}\n[Service]\nType=oneshot\n{}ExecStart={} watch --once\n",
            join(variables, ""),
            quoted(&call.program)
        ),
        format!(
            "{description}\n[Timer]\nOnActiveSec=1\nOnUnitActiveSec={seconds}\nAccuracySec=1\n\n[Install]\nWantedBy=timers.target\n"
        ),
    ]
}

fn plist(call: &Invocation, seconds: u64) -> Vec<String> {
    let string = |text: &str| {
        format!(
            "<string>{}</string>",
            text.replace('&', "&amp;")
                .replace('<', "&lt;")
                .replace('>', "&gt;")
        )
    };
    let variables = join(
        call.variables
            .iter()
            .map(|(name, value)| format!("<key>{name}</key>{}", string(value))),
        "",
    );
    let arguments = join([&call.program, "watch", "--once"].map(string), "");
    vec![format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0">
<dict>
  <key>Label</key><string>cuer.watch</string>
  <key>ProgramArguments</key><array>{arguments}</array>
  <key>EnvironmentVariables</key><dict>{variables}</dict>
  <key>StartInterval</key><integer>{seconds}</integer>
  <key>RunAtLoad</key><true/>
</dict>
</plist>
"#
    )]
}
