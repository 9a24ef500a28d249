//! A home and a project of their own for each test, and a shell in which `cuer` is the binary under
//! test.

// Each test binary uses its own part of this.
#![allow(dead_code)]

pub mod logs;
pub mod transcript;

use std::fs;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

pub const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");

/// A temporary home with a project in it.
pub struct Lab {
    pub home: PathBuf,
    pub project: PathBuf,
    variables: Vec<(String, String)>,
    _root: TempDir,
}

/// How a script ended.
#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Lab {
    pub fn new() -> Self {
        Self::under(&std::env::temp_dir())
    }

    pub fn under(directory: &Path) -> Self {
        let root = tempfile::Builder::new()
            .prefix("cuer-test-")
            .tempdir_in(directory)
            .unwrap();
        let home = root.path().canonicalize().unwrap();
        let lab = Self {
            project: home.join("app"),
            home,
            variables: Vec::new(),
            _root: root,
        };
        fs::create_dir_all(&lab.project).unwrap();
        fs::create_dir(lab.home.join("bin")).unwrap();
        std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_cuer"), lab.home.join("bin/cuer")).unwrap();
        lab
    }

    /// A workspace with a plan, in a git repository with one commit.
    pub fn with_plan(plan: &Value) -> Self {
        let lab = Self::new();
        lab.start_project(plan);
        lab
    }

    pub fn start_project(&self, plan: &Value) {
        self.write("plan.json", plan.to_string());
        self.write(
            ".gitconfig",
            "[user]\nname = Tester\nemail = tester@example.com\n[init]\ndefaultBranch = main\n",
        );
        self.ok("git init -q && echo hello > README && git add . && git commit -qm start");
        self.ok("cuer init && cuer plan --planner-response ~/plan.json");
    }

    pub fn export(&mut self, name: &str, value: impl ToString) {
        self.variables.push((name.into(), value.to_string()));
    }

    pub fn command(&self, script: &str) -> Command {
        let mut command = Command::new("/bin/bash");
        command
            .args(["--norc", "-o", "pipefail", "-c", script])
            .current_dir(&self.project)
            .env_clear()
            .stdin(Stdio::null());
        command
            .env("HOME", &self.home)
            .env("PATH", format!("{}/bin:/usr/bin:/bin", self.home.display()));
        // Without an address, the session bus of whoever runs the tests would be found.
        command
            .env("DBUS_SESSION_BUS_ADDRESS", "unix:path=/nonexistent")
            .env("TZ", "UTC")
            .env("LANG", "C.UTF-8");
        command
            .env("DATA", format!("{REPOSITORY}/tests/data"))
            .env(
                "FAKE_CLAUDE",
                format!("{REPOSITORY}/tests/support/fake-claude.sh"),
            )
            .envs(self.variables.clone());
        command
    }

    pub fn run(&self, script: &str) -> Ran {
        let output = self.command(script).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr]
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Ran {
            code: output.status.code().unwrap_or(-1),
            stdout,
            stderr,
        }
    }

    #[track_caller]
    pub fn exits(&self, code: i32, script: &str) -> Ran {
        let ran = self.run(script);
        assert_eq!(ran.code, code, "{script}\n{}{}", ran.stdout, ran.stderr);
        ran
    }

    #[track_caller]
    pub fn ok(&self, script: &str) -> Ran {
        self.exits(0, script)
    }

    /// Exits with that code, and says so on stderr.
    #[track_caller]
    pub fn fails(&self, code: i32, script: &str, complaint: &str) -> Ran {
        let ran = self.exits(code, script);
        assert!(
            ran.stderr.contains(complaint),
            "{script}\nlacks {complaint:?} in: {}",
            ran.stderr
        );
        ran
    }

    #[track_caller]
    pub fn text(&self, script: &str) -> String {
        self.ok(script).stdout.trim_end().to_owned()
    }

    #[track_caller]
    pub fn records(&self, script: &str) -> Vec<Value> {
        self.ok(script).records()
    }

    #[track_caller]
    pub fn one(&self, script: &str) -> Value {
        let mut records = self.records(script);
        assert_eq!(records.len(), 1, "{script}: {records:?}");
        records.remove(0)
    }

    /// The statuses of the plan's tasks, in order, with spaces between.
    pub fn statuses(&self) -> String {
        column(&self.records("cuer tasks"), "status")
    }

    pub fn fresh(&self) -> u64 {
        sum(&self.records("cuer usage --all --by total"), "fresh")
    }

    /// The script should `exec` what is to get signals.
    pub fn spawn(&self, script: &str) -> Background {
        let output = tempfile::NamedTempFile::new_in(&self.home)
            .unwrap()
            .keep()
            .unwrap();
        let errors = fs::File::create(output.1.with_extension("err")).unwrap();
        Background {
            child: self
                .command(script)
                .process_group(0)
                .stdout(output.0)
                .stderr(errors)
                .spawn()
                .unwrap(),
            output: output.1,
        }
    }

    /// Paths are from the home directory.
    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        let _ = fs::remove_file(self.home.join(path));
        self.append(path, contents);
    }

    pub fn append(&self, path: &str, contents: impl AsRef<[u8]>) {
        let path = self.home.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::File::options()
            .create(true)
            .append(true)
            .open(path)
            .unwrap()
            .write_all(contents.as_ref())
            .unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.home.join(path)).unwrap_or_default()).into_owned()
    }

    /// A shell script on the PATH. Another process writes it, since a file that a thread here has
    /// open cannot be run.
    pub fn program(&self, name: &str, script: &str) {
        self.write("program", format!("#!/bin/bash\n{script}\n"));
        self.ok(&format!("install ~/program ~/bin/{name}"));
    }

    /// Waits for a process to write its pid to that file.
    pub fn pid_in(&self, path: &str) -> u32 {
        eventually(path, || self.read(path).ends_with('\n'));
        self.read(path).trim().parse().unwrap()
    }

    /// Holds a store's write lock until the connection is dropped.
    pub fn lock(&self, store: &str) -> rusqlite::Connection {
        let holder = rusqlite::Connection::open(self.home.join(store)).unwrap();
        holder.execute_batch("BEGIN IMMEDIATE").unwrap();
        holder
    }

    pub fn sql(&self, store: &str, statements: &str) {
        rusqlite::Connection::open(self.home.join(store))
            .unwrap()
            .execute_batch(statements)
            .unwrap();
    }
}

impl Ran {
    /// Every line must be one.
    #[track_caller]
    pub fn records(&self) -> Vec<Value> {
        self.stdout
            .lines()
            .map(|line| serde_json::from_str(line).unwrap_or_else(|_| panic!("not JSON: {line}")))
            .collect()
    }

    pub fn of_type(&self, kind: &str) -> Vec<Value> {
        self.records()
            .into_iter()
            .filter(|record| record["type"] == kind)
            .collect()
    }
}

/// A process group that the test started, and that ends with the test.
pub struct Background {
    child: Child,
    output: PathBuf,
}

impl Background {
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn signal(&mut self, signal: rustix::process::Signal) {
        if self.is_running() {
            rustix::process::kill_process(rustix::process::Pid::from_child(&self.child), signal)
                .unwrap();
        }
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    pub fn stdout(&self) -> String {
        fs::read_to_string(&self.output).unwrap()
    }

    #[track_caller]
    pub fn finish(&mut self) -> Ran {
        eventually("the process to end", || !self.is_running());
        let stderr = fs::read_to_string(self.output.with_extension("err")).unwrap();
        Ran {
            code: self.child.wait().unwrap().code().unwrap_or(-1),
            stdout: self.stdout(),
            stderr,
        }
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        if self.is_running() {
            let _ = rustix::process::kill_process_group(
                rustix::process::Pid::from_child(&self.child),
                rustix::process::Signal::KILL,
            );
            let _ = self.child.wait();
        }
    }
}

#[track_caller]
pub fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(90);
    while !condition() {
        assert!(Instant::now() < deadline, "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub fn is_alive(pid: u32) -> bool {
    let is_zombie =
        fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| stat.contains(") Z "));
    !is_zombie
        && rustix::process::test_kill_process(rustix::process::Pid::from_raw(pid as i32).unwrap())
            .is_ok()
}

/// One field of each record, with spaces between.
pub fn column(records: &[Value], field: &str) -> String {
    let text = |record: &Value| {
        record[field]
            .as_str()
            .map_or_else(|| record[field].to_string(), str::to_owned)
    };
    records.iter().map(text).collect::<Vec<_>>().join(" ")
}

pub fn sum(records: &[Value], field: &str) -> u64 {
    records
        .iter()
        .map(|record| record[field].as_u64().unwrap())
        .sum()
}

pub fn data(path: &str) -> Value {
    serde_json::from_slice(&fs::read(format!("{REPOSITORY}/tests/data/{path}")).unwrap()).unwrap()
}

pub fn sample_plan() -> Value {
    data("plans/order-export.create-plan.json")
}

/// Implementation tasks, each given by the numbers of those that it needs.
pub fn plan_of(needs: &[&[usize]]) -> Value {
    let mut plan = sample_plan();
    let task = |(number, needs): (usize, &&[usize])| {
        let mut task = plan["tasks"][1].clone();
        (task["id"], task["title"]) =
            (json!(format!("T{number}")), json!(format!("Step {number}")));
        task["dependsOn"] = needs.iter().map(|needed| format!("T{needed}")).collect();
        task
    };
    plan["tasks"] = (1..).zip(needs).map(task).collect();
    plan
}

pub fn independent(tasks: usize) -> Value {
    plan_of(&vec![&[][..]; tasks])
}

/// A seeded source of numbers below a bound.
pub fn dice(seed: u64) -> impl FnMut(usize) -> usize {
    let mut throws = 0u64;
    move |bound| {
        throws += 1;
        xxhash_rust::xxh3::xxh3_64_with_seed(&throws.to_le_bytes(), seed) as usize % bound
    }
}
