//! The README's guard commands stop each real agent, whatever state cuer's own files are in.

use crate::rig::{self, Agent, Rig};
use crate::support::{Lab, eventually, independent};

const KILL_LINE: u64 = 20_000;

/// The sandbox has no systemd, so this runs the service's command each second for as long as the
/// timer is there.
pub fn stand_in_for_systemd(lab: &Lab) {
    // All the tests in the sandbox would share the real crontab.
    lab.program("crontab", "echo no crontab >&2; false");
    lab.program(
        "systemctl",
        r#"[ $2 = enable ] || exit 0
        units=~/.config/systemd/user
        command=$(sed -n 's/^Environment=//p; s/^ExecStart=//p' $units/cuer-watch.service | xargs)
        while [ -e $units/cuer-watch.timer ]; do env -i $command; sleep 1; done &> /dev/null &"#,
    );
}

fn guarded(agent: &Agent) -> Rig {
    let rig = Rig::new(agent, &independent(1));
    stand_in_for_systemd(&rig.lab);
    rig.lab
        .ok("cuer install guard && cuer config set --mode enforce");
    rig.lab.ok(&format!(
        "cuer config set --global --kill-turn-tokens {KILL_LINE} --grace 1s"
    ));
    rig.lab
        .ok("cuer config set --notify-command 'cat >> ~/alerts' --desktop-notifications false");
    rig
}

/// Each runaway has a directory of its own, so that none is taken for a restart of the last.
fn assert_a_runaway_is_stopped(rig: &Rig, agent: &Agent, trouble: &str) {
    let lab = &rig.lab;
    lab.spawn(&format!(
        "mkdir {trouble} && cd {trouble} && exec {} <<< LAB:runaway",
        agent.headless
    ))
    .finish();
    eventually(trouble, || {
        lab.read("alerts")
            .lines()
            .any(|alert| alert.contains("session.stopped") && alert.contains(trouble))
    });
    rig.assert_quiet();
}

fn is_stopped_whatever_goes_wrong(agent: &Agent) {
    let rig = guarded(agent);
    let lab = &rig.lab;

    let holder = lab.lock(".cuer/meter.db");
    assert_a_runaway_is_stopped(&rig, agent, "locked");
    drop(holder);

    lab.ok("echo '{\"mode\": \"watch\", \"typo\": 1}' > ~/.cuer/config.json");
    assert_a_runaway_is_stopped(&rig, agent, "broken");
    assert_eq!(lab.read("alerts").matches("guard.degraded").count(), 1);

    // The store moves to a disk of its own, where the agent's logs are not, and that is then
    // filled.
    lab.ok("mkdir ~/disk && mount -t tmpfs -o size=4m none ~/disk");
    lab.ok("flock ~/.cuer/locks/watch cp -a ~/.cuer/. ~/disk");
    lab.ok("rm -f ~/disk/meter.db-shm; cat /dev/zero > ~/disk/filler; true");
    lab.ok("mount --bind ~/disk ~/.cuer && umount ~/disk");
    assert_a_runaway_is_stopped(&rig, agent, "full");
    assert!(lab.read("alerts").contains("meter.db cannot be used"));

    lab.ok("mount -o remount,size=64m ~/.cuer");
    assert_eq!(
        lab.records("cuer events | grep '\"event\":\"session.stopped'")
            .len(),
        3
    );
    lab.ok("cuer install guard --remove && umount --lazy ~/.cuer");
}

fn gets_no_fresh_allowance_from_a_loop(agent: &Agent) {
    let rig = guarded(agent);
    let rounds = format!(
        "for round in 1 2 3; do {} <<< LAB:runaway; wc -l < ~/served.jsonl >> ~/rounds; done",
        agent.headless
    );
    rig.lab.spawn(&rounds).finish();
    assert_eq!(
        rig.lab.text("uniq ~/rounds | wc -l"),
        "1",
        "{}",
        rig.lab.read("rounds")
    );

    // Started in another way, it is somebody's new session.
    let before = rig.served().len();
    rig.lab
        .ok(&format!("{} <<< LAB:say=hello; true", agent.headless));
    assert!(rig.served().len() > before);
}

#[test]
fn a_while_loop_on_a_terminal_ends_and_the_person_there_can_start_again() {
    let rig = guarded(&rig::CLAUDE);
    let lab = &rig.lab;
    lab.ok("tmux new -d 'bash --norc'");
    // The terminal notes the time of its input only to within eight seconds.
    let rounds = "while claude -p LAB:runaway --allowedTools Bash; do :; done";
    lab.ok(&format!(
        "tmux send-keys 'sleep 8; {rounds}; touch ~/ended' Enter"
    ));
    eventually("the loop to end", || lab.home.join("ended").exists());
    assert_eq!(lab.records("cuer events | grep carried_over").len(), 1);

    lab.ok("tmux send-keys 'claude -p LAB:say=hello > ~/said' Enter");
    eventually("the answer", || lab.read("said").contains("hello"));
}

#[test]
fn a_while_loop_of_pi_ends() {
    let rig = guarded(&rig::PI);
    rig.lab
        .ok("while pi -p LAB:runaway; do echo >> ~/rounds; done");
    assert_eq!(rig.lab.read("rounds"), "\n");
}

#[test]
fn a_loop_gets_no_new_grace_for_codex() {
    let rig = guarded(&rig::CODEX);
    rig.lab
        .spawn(&format!(
            "for round in 1 2; do {} <<< 'LAB:runaway'; done",
            rig::CODEX.headless
        ))
        .finish();
    eventually("the second stop", || {
        rig.lab
            .text("cuer events | grep session.stopped")
            .contains("carried_over")
    });
}

#[test]
fn a_tmux_server_that_a_task_started_outlives_it_with_the_users_sessions() {
    let lab = rig::lab();
    lab.start_project(&independent(1));
    let agent = "tmux new -d -s task sleep 99; echo $$ > ~/worker
                 until [ -e ~/go ]; do sleep 0.02; done; touch made";
    lab.ok(&format!(
        "cuer add-account --provider command --name main --command '{agent}'"
    ));
    let mut run = lab.spawn("exec cuer run");
    lab.pid_in("worker");
    lab.ok("tmux new -d -s mine sleep 99 && touch ~/go");
    assert_eq!(run.finish().code, 0);
    lab.ok("cuer watch --once && tmux has -t mine && tmux kill-server");
}

#[test]
fn gemini_runs_its_tools_once_the_hooks_binary_has_moved() {
    let rig = Rig::new(&rig::GEMINI, &independent(1));
    rig.lab
        .ok("cp -L ~/bin/cuer ~/moving && ~/moving install hook gemini && rm ~/moving");
    rig.lab.ok(&format!(
        "{} <<< 'LAB:sh=touch ran' && test -e ran",
        rig::GEMINI.headless
    ));
}

crate::for_each_agent! {
    claude: crate::rig::CLAUDE =>
        is_stopped_whatever_goes_wrong(),
        gets_no_fresh_allowance_from_a_loop();
    codex: crate::rig::CODEX =>
        is_stopped_whatever_goes_wrong();
    opencode: crate::rig::OPENCODE =>
        is_stopped_whatever_goes_wrong(),
        gets_no_fresh_allowance_from_a_loop();
    opencode_2: crate::rig::OPENCODE_2 =>
        is_stopped_whatever_goes_wrong(),
        gets_no_fresh_allowance_from_a_loop();
    pi: crate::rig::PI =>
        is_stopped_whatever_goes_wrong(),
        gets_no_fresh_allowance_from_a_loop();
    gemini: crate::rig::GEMINI =>
        is_stopped_whatever_goes_wrong(),
        gets_no_fresh_allowance_from_a_loop();
}
