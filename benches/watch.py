"""The watchdog, with 1 GB of history and 300 other processes. usage: watch.py SEED"""

import itertools
import json
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from lab import Lab, Session, ms, table, times
from meter import PEER


def agent(lab: Lab, session: Session) -> "subprocess.Popen[bytes]":
    """A process that Claude Code's pid file names."""
    process = subprocess.Popen(["sleep", "600"])
    started = Path(f"/proc/{process.pid}/stat").read_text().split()[21]
    facts = {"pid": process.pid, "sessionId": session.id, "procStart": started, "status": "busy"}
    (lab.home / ".claude/sessions").mkdir(exist_ok=True)
    (lab.home / f".claude/sessions/{process.pid}.json").write_text(json.dumps(facts))
    return process


def cpu_seconds(pid: int) -> float:
    """From the process's own clock, which counts threads that have ended too."""
    return time.clock_gettime((~pid << 3) | 2)


def measure(lab: Lab) -> Iterator[list[str]]:
    lab.sh("cuer config set --mode enforce --grace 500ms --warn-hourly-usd off --desktop-notifications false")
    session = Session(lab)
    peer = lab.time(PEER, 5, session.spend)
    for name, stdin in (("watch --once", ""), ("hook", session.event(hook_event_name="PreToolUse"))):
        ours = lab.time(f"cuer {name}", 41, session.spend, stdin)
        yield [f"`{name}` after a new row", f"{ms(ours)}, {times(peer / ours)} faster than ccusage"]
    yield ["`scan`", ms(lab.time("cuer scan", 11))]

    watch = lab.start("exec cuer watch 2> /dev/null")
    assert watch.stdout
    time.sleep(2)
    before = cpu_seconds(watch.pid)
    time.sleep(30)
    yield ["An idle `watch`", f"{(cpu_seconds(watch.pid) - before) / 30:.2%} of a core"]

    warnings, signals = [], []
    for _ in range(15):
        session = Session(lab)
        runaway = agent(lab, session)
        time.sleep(0.2)
        session.spend(4_000_000)
        written = time.time()
        assert json.loads(watch.stdout.readline())["event"] == "session.warned"
        warnings.append((time.time() - written) * 1000)
        due = datetime.fromisoformat(json.loads(watch.stdout.readline())["stop_at"]).timestamp()
        runaway.wait()
        signals.append((time.time() - due) * 1000)
        assert json.loads(watch.stdout.readline())["event"] == "session.stopped"
    watch.terminate()
    watch.wait()
    for name, delays in (("Over-line row to warning", warnings), ("End of grace to the agent's exit", signals)):
        yield [name, f"{ms(statistics.median(delays))}; at worst {ms(max(delays))}"]


def many(lab: Lab) -> Iterator[list[str]]:
    """Stopping and watching many sessions at once."""
    for count in (25, 50, 100):
        sessions = [Session(lab) for _ in range(count)]
        runaways = [agent(lab, session) for session in sessions]
        for session in sessions:
            session.spend(4_000_000)
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        lab.sh("cuer watch --once --grace 0s")
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        assert all(runaway.wait(5) < 0 for runaway in runaways)
        used = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        yield [f"Stopping {count} sessions in one pass", f"{ms(used * 1000)} of processor time"]

    sessions = [Session(lab) for _ in range(200)]
    watch = lab.start("exec cuer watch &> /dev/null")
    time.sleep(2)
    began, before_watch = time.time(), cpu_seconds(watch.pid)
    for session in sessions * 10:
        session.spend()
        time.sleep(0.01)
    share = (cpu_seconds(watch.pid) - before_watch) / (time.time() - began)
    watch.terminate()
    yield ["`watch` with 200 sessions, each making a request every two seconds", f"{share:.1%} of a core"]


if __name__ == "__main__":
    bystanders = [subprocess.Popen(["sleep", "600"]) for _ in range(300)]
    machine = Lab.with_history(1000, int(sys.argv[1]))
    table("The watchdog", ["Case", "cuer"], itertools.chain(measure(machine), many(machine)))
    for bystander in bystanders:
        bystander.kill()
