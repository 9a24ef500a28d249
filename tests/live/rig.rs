//! A lab inside the sandbox, with a real agent that talks to a mock model.

use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;

use serde_json::Value;

use crate::support::{Background, Lab, REPOSITORY, eventually};

/// A lab whose PATH has the real agents. It refuses to run outside the sandbox.
pub fn lab() -> Lab {
    // The sandbox's process 1 is the shell that it starts, and its PATH has the agents.
    let first = std::fs::read_to_string("/proc/1/cmdline").unwrap();
    assert!(
        first.contains("\0sandbox\0"),
        "these tests start and stop real agents: run them with tests/live/run"
    );
    let mut lab = Lab::under(&PathBuf::from(std::env::var("HOME").unwrap()));
    lab.export(
        "PATH",
        format!(
            "{}/bin:{}",
            lab.home.display(),
            std::env::var("PATH").unwrap()
        ),
    );
    lab.export("TMUX_TMPDIR", lab.home.display().to_string());
    lab.export("REPOSITORY", REPOSITORY);
    lab
}

/// The prompt on which the mock has an agent run `linger`.
pub const LINGER: &str = "LAB:sh=~/bin/linger";

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port()
}

pub fn await_port(port: u16) {
    eventually("a server to listen", || {
        TcpStream::connect(("127.0.0.1", port)).is_ok()
    });
}

/// How to set up and start one real agent.
pub struct Agent {
    pub name: &'static str,
    /// The script in `tests/lab` that points it at the mock, less `.sh`.
    pub setup: &'static str,
    pub mock: &'static str,
    /// The flags of `add-account`.
    pub account: &'static str,
    /// As its user would start it, with the prompt on stdin and any command allowed.
    pub headless: &'static str,
}

pub const CLAUDE: Agent = Agent {
    name: "claude",
    setup: "claude",
    mock: "anthropic",
    account: "--provider claude-code --auth api_key --secret-env ANTHROPIC_API_KEY",
    headless: "claude -p --allowedTools Bash",
};
pub const CODEX: Agent = Agent {
    name: "codex",
    setup: "codex",
    mock: "openai",
    account: "--provider codex --secret-env LAB_OPENAI_KEY",
    headless: "codex exec -s danger-full-access -",
};
pub const OPENCODE: Agent = Agent {
    name: "opencode",
    setup: "opencode",
    mock: "openai",
    account: "--provider opencode",
    headless: "opencode run --title lab",
};
pub const OPENCODE_2: Agent = Agent {
    setup: "opencode2",
    headless: "opencode run --standalone --title lab",
    ..OPENCODE
};
pub const PI: Agent = Agent {
    name: "pi",
    setup: "pi",
    mock: "anthropic",
    account: "--provider pi --secret-env ANTHROPIC_API_KEY",
    headless: "pi -p",
};
pub const GEMINI: Agent = Agent {
    name: "gemini",
    setup: "gemini",
    mock: "gemini",
    account: "--provider gemini-cli --secret-env GEMINI_API_KEY",
    headless: "gemini --approval-mode yolo",
};

/// A project, an account named `main`, and the mock that its agent talks to.
pub struct Rig {
    mock: Background,
    pub lab: Lab,
    /// The address of the mock.
    pub url: String,
}

impl Rig {
    pub fn new(agent: &Agent, plan: &Value) -> Self {
        let mut lab = lab();
        let port = free_port();
        lab.start_project(plan);
        let mock = lab.spawn(&format!(
            "exec python3 -B $REPOSITORY/tests/lab/mock_{}.py {port} ~/served.jsonl",
            agent.mock
        ));
        let exported = lab.text(&format!(
            "export > ~/before; . $REPOSITORY/tests/lab/{}.sh {port}; export | grep -vxFf ~/before",
            agent.setup
        ));
        for (name, value) in exported
            .lines()
            .filter_map(|line| line.strip_prefix("declare -x ")?.split_once('='))
        {
            lab.export(name, value.trim_matches('"'));
        }
        lab.ok(&format!(
            "{} --version && cuer add-account --name main {}",
            agent.name, agent.account
        ));
        await_port(port);
        Self {
            mock,
            lab,
            url: format!("http://127.0.0.1:{port}"),
        }
    }

    /// The fresh tokens of each reply that the mock has served.
    pub fn served(&self) -> Vec<u64> {
        let counts = [
            "input",
            "cache_write",
            "output",
            "reasoning",
            "input_tokens",
            "cache_creation_input_tokens",
            "output_tokens",
        ];
        let fresh = |line: &str| {
            let reply: Value = serde_json::from_str(line).ok()?;
            (reply["status"] == 200).then(|| {
                counts
                    .iter()
                    .filter_map(|count| reply["usage"][count].as_u64())
                    .sum()
            })
        };
        self.lab
            .read("served.jsonl")
            .lines()
            .filter_map(fresh)
            .collect()
    }

    /// The pids of all that runs with this lab's home, apart from the mock.
    pub fn processes(&self) -> Vec<u32> {
        let home = format!("\0HOME={}\0", self.lab.home.display());
        let is_ours = |pid: &u32| {
            std::fs::read(format!("/proc/{pid}/environ"))
                .is_ok_and(|bytes| format!("\0{}", String::from_utf8_lossy(&bytes)).contains(&home))
        };
        let pids = std::fs::read_dir("/proc")
            .unwrap()
            .flatten()
            .filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        pids.filter(|pid| *pid != self.mock.pid())
            .filter(is_ours)
            .collect()
    }

    /// Installs `linger`, a command that lasts as long as a test. `LINGER` has an agent run it.
    pub fn install_linger(&self) {
        self.lab
            .program("linger", "echo $$ > ~/lingering; exec sleep 100");
    }

    /// Waits for `linger` to start.
    pub fn lingering_pid(&self) -> u32 {
        self.lab.pid_in("lingering")
    }

    /// No more requests come, once any that was under way has had time to arrive.
    #[track_caller]
    pub fn assert_quiet(&self) {
        std::thread::sleep(std::time::Duration::from_millis(300));
        let before = self.served().len();
        std::thread::sleep(std::time::Duration::from_millis(1500));
        assert_eq!(self.served().len(), before, "it still makes requests");
    }
}

/// Daemons and tools leave their process groups.
impl Drop for Rig {
    fn drop(&mut self) {
        let pids: Vec<_> = self.processes().iter().map(u32::to_string).collect();
        self.lab.run(&format!("kill -9 {}", pids.join(" ")));
    }
}
