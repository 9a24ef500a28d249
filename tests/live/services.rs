//! A real keyring, notification service and cron, on a private bus and private directories.

use crate::rig::lab;
use crate::support::{Background, Lab, eventually, sample_plan};

fn private_bus(lab: &mut Lab) -> Background {
    let address = format!("unix:path={}/bus", lab.home.display());
    let bus = lab.spawn(&format!(
        "exec dbus-daemon --session --nofork --address {address}"
    ));
    lab.export("DBUS_SESSION_BUS_ADDRESS", address);
    eventually("the bus", || lab.home.join("bus").exists());
    bus
}

fn await_name(lab: &Lab, name: &str) {
    let list = "dbus-send --session --print-reply --dest=org.freedesktop.DBus \
                / org.freedesktop.DBus.ListNames";
    eventually(name, || lab.text(list).contains(name));
}

#[test]
fn a_secret_goes_into_the_keyring_and_another_process_gets_it_back() {
    let mut lab = lab();
    let _bus = private_bus(&mut lab);
    let _keyring = lab.spawn(
        "exec gnome-keyring-daemon --foreground --unlock --components=secrets < <(printf password)",
    );
    await_name(&lab, "org.freedesktop.secrets");
    lab.write("plan.json", sample_plan().to_string());
    let stored = "secret-tool search --all service cuer 2> /dev/null | sed -n 's/^secret = //p'";

    let add = "KEY=made-up-first-key cuer add-account --provider command --name own \
               --secret-env KEY --command 'echo $KEY$CUER_SECRET > ~/got; cat ~/plan.json'";
    assert_eq!(lab.one(add)["secret"], "keychain");
    assert_eq!(
        lab.text("cuer plan Go > /dev/null; cat ~/got"),
        "made-up-first-keymade-up-first-key"
    );
    assert_eq!(
        lab.one("echo made-up-second | cuer update-account own --secret-stdin")["hint"],
        "••••cond"
    );
    assert_eq!(
        lab.text(&format!("cuer plan Go > /dev/null; cat ~/got; {stored}")),
        "made-up-second\nmade-up-second"
    );
    lab.exits(1, "grep -ra made-up- .cuer ~/.cuer");
    lab.fails(
        1,
        "DBUS_SESSION_BUS_ADDRESS=unix:path=/none cuer plan Go",
        "there is no keychain",
    );
    assert_eq!(lab.one("cuer doctor | grep keychain")["status"], "ok");
    assert_eq!(
        lab.text(&format!(
            "cuer update-account own --remove > /dev/null; {stored}"
        )),
        ""
    );
}

#[test]
fn cron_runs_the_watch_and_the_desktop_gets_one_notification() {
    let mut lab = lab();
    let _bus = private_bus(&mut lab);
    let _dunst = lab.spawn("exec xvfb-run -a dunst -print");
    await_name(&lab, "org.freedesktop.Notifications");
    lab.export("CLAUDE_CONFIG_DIR", lab.home.join("50% moved").display());
    // These mounts last as long as the sandbox, and hide the machine's own jobs from this cron.
    lab.ok("mkdir \"$CLAUDE_CONFIG_DIR\"");
    lab.ok("for dir in /var/spool/cron/crontabs /etc/cron.d; do mount -t tmpfs none $dir; done");
    lab.ok("touch ~/empty && mount --bind ~/empty /etc/crontab");
    lab.fails(1, "cuer install guard", "the cron service is not running");
    let _cron = lab.spawn(
        "exec unshare --mount bash -c 'mount -t tmpfs none /run && exec env -i /usr/sbin/cron -f'",
    );
    eventually("cron to start", || lab.run("cuer install guard").code == 0);
    let checks = lab.records("cuer doctor | grep -E '\"(timer|notifications)\"'");
    assert!(checks.iter().all(|check| check["status"] == "ok"));

    lab.ok("ln -s \"$CLAUDE_CONFIG_DIR\" ~/.claude");
    lab.session("a").spend(1_500_000);
    lab.ok("rm ~/.claude");
    eventually("cron's minute", || {
        lab.text("cuer events").contains("session.warned")
    });
    let shown = || {
        lab.text("dunstctl close-all; dunstctl history")
            .matches("1.5M tokens spent in this turn")
            .count()
    };
    eventually("the notification", || shown() > 0);
    let once = shown();
    assert_eq!(lab.text("cuer watch --once"), "");
    assert_eq!(shown(), once);
    assert_eq!(lab.records("cuer events").len(), 1);
}
