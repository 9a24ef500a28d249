"""The watchdog, with 1 GB of history and 300 other processes. usage: watch.py SEED"""

import json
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
    (lab.home / ".claude/sessions/bench.json").write_text(json.dumps(facts))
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
    for name, delays in (("Over-line row to warning", warnings), ("End of grace to the agent's exit", signals)):
        yield [name, f"{ms(statistics.median(delays))}; at worst {ms(max(delays))}"]


if __name__ == "__main__":
    bystanders = [subprocess.Popen(["sleep", "600"]) for _ in range(300)]
    table("The watchdog", ["Case", "cuer"], measure(Lab.with_history(1000, int(sys.argv[1]))))
    for bystander in bystanders:
        bystander.kill()
