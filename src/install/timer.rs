//! `install timer`: systemd user units, or a launchd agent.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::{Invocation, Wanted};
use crate::platform::{self, output_of};
use crate::store::{Env, named_enum};
use crate::text::join;
use crate::units::Period;

named_enum! {
    /// The system's service manager.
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
                systemctl(&["show-environment"])
            }
            Self::Launchd => output_of(Command::new("launchctl").arg("list")).map(drop),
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
        let paths = self.paths(env)?.into_iter();
        let Some(seconds) = seconds else {
            return Ok(paths.map(|path| Wanted::text(path, None)).collect());
        };
        let texts = match self {
            Self::Systemd => units(&call, seconds),
            Self::Launchd => plist(&call, seconds),
        };
        Ok(paths
            .zip(texts)
            .map(|(path, text)| Wanted::text(path, Some(text)))
            .collect())
    }

    /// Starts or stops the timer whose files are in place.
    pub fn switch(self, env: &Env, on: bool) -> Result<()> {
        match (self, on) {
            (Self::Systemd, true) => {
                systemctl(&["daemon-reload"])?;
                systemctl(&["enable", "--now", "cuer-watch.timer"])?;
                // A timer that was running already would not fire at once.
                systemctl(&["start", "--no-block", "cuer-watch.service"])
            }
            (Self::Systemd, false) => systemctl(&["disable", "--now", "cuer-watch.timer"]),
            (Self::Launchd, true) => {
                // One that is loaded already would keep its old settings.
                let _ = self.launchctl("bootout", env);
                self.launchctl("bootstrap", env)
            }
            (Self::Launchd, false) => self.launchctl("bootout", env),
        }
    }

    fn launchctl(self, verb: &str, env: &Env) -> Result<()> {
        let domain = format!("gui/{}", platform::user_id());
        output_of(
            Command::new("launchctl")
                .args([verb, &domain])
                .args(self.paths(env)?),
        )?;
        Ok(())
    }
}

fn systemctl(arguments: &[&str]) -> Result<()> {
    output_of(Command::new("systemctl").arg("--user").args(arguments))?;
    Ok(())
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
            "{description}\n[Timer]\n\
             OnActiveSec=1\nOnUnitActiveSec={seconds}\nAccuracySec=1\n\n\
             [Install]\nWantedBy=timers.target\n"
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
