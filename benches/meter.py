"""The meter, beside ccusage. usage: meter.py SEED [--quick]"""

import json
import shutil
import sqlite3
import statistics
import sys
import time
from collections.abc import Iterator
from contextlib import closing

from lab import REPOSITORY, Lab, Session, ms, table, times

PEER = "ccusage daily --offline --json"
OURS = "cuer usage --all --by day"


def beside_peers(megabytes: int, seed: int) -> Iterator[list[str]]:
    lab = Lab.with_history(megabytes, seed)
    assert lab.fresh() == json.loads((lab.home / "truth.json").read_text())["totals"]["fresh"]
    lab.time(PEER, 1)
    pairs = []
    for _ in range(9):
        lab.forget()
        pairs.append((lab.once(PEER), lab.once(OURS)))
    peer, first = (statistics.median(column) for column in zip(*pairs, strict=True))
    yield ["First run, empty store", ms(first), ms(peer), times(peer / first)]

    session = Session(lab)
    peer = lab.time(PEER, 5, session.spend)
    groups = ["session", "day", "week", "month", "model", "agent", "project", "task", "account", "total", "day,model"]
    again = {by: lab.time(f"cuer usage --all --by {by}", 21, session.spend) for by in [*groups, "turn"]}
    for by in dict.fromkeys(["day", max(groups, key=again.__getitem__), "turn"]):
        yield [f"After one new row, `--all --by {by}`", ms(again[by]), ms(peer), times(peer / again[by])]

    model = {"id": "claude-haiku-4-5", "display_name": "Haiku"}
    line = session.event(model=model, workspace={"current_dir": session.cwd, "project_dir": session.cwd})
    peer = lab.time("ccusage statusline --offline", 3, session.spend, line)
    ours = lab.time("cuer usage --statusline", 41, session.spend, line)
    yield ["Status line after one new row", ms(ours), ms(peer), times(peer / ours)]

    def after_a_pause() -> None:
        session.spend()
        (lab.home / ".cuer/looked").unlink()

    ours = lab.time("cuer usage --statusline", 41, after_a_pause, line)
    yield ["The same, when it also looks for new logs", ms(ours), ms(peer), times(peer / ours)]

    lab.forget()
    ours, peer = lab.peak_megabytes(OURS), lab.peak_megabytes(PEER)
    yield ["Peak memory, first run", f"{ours:.0f} MB", f"{peer:.0f} MB", times(peer / ours)]


def first_and_again(case: str, lab: Lab, session: Session | None = None) -> list[str]:
    peer, first = lab.time(PEER, 1), lab.time(OURS, 5, lab.forget)
    lab.forget()
    peak = lab.peak_megabytes(OURS)
    again = lab.time(OURS, 9, (session or Session(lab)).spend)
    return [case, ms(peer), ms(first), f"{peak:.0f} MB", ms(again)]


def add_opencode_messages(database: sqlite3.Connection, first: int, count: int) -> None:
    """Fifty messages to a session, each with its event and a part of 2 KB."""
    now = int(time.time() * 1000)
    for number in range(first, first + count):
        session, message, at = f"ses_{number // 50:08}", f"msg_{number:010}", now - (first + count - number) * 20_000
        tokens = {"input": 900, "output": 90, "reasoning": 0, "cache": {"read": 9000, "write": 0}}
        info: dict[str, object] = {"role": "assistant" if number % 10 else "user", "tokens": tokens}
        info |= {"providerID": "openai", "modelID": "gpt-5", "time": {"created": at, "completed": at}}
        info["finish"] = "stop"
        database.execute(
            "INSERT OR IGNORE INTO session (id, project_id, slug, directory, title, version, time_created,"
            " time_updated) VALUES (?, 'global', '', '/app', '', '1', ?, ?)",
            (session, at, at),
        )
        database.execute("INSERT INTO message VALUES (?, ?, ?, ?, ?)", (message, session, at, at, json.dumps(info)))
        part = json.dumps({"type": "text", "text": "x" * 2000})
        database.execute(
            "INSERT INTO part VALUES (?, ?, ?, ?, ?, ?)", (f"prt_{number}", message, session, at, at, part)
        )
        event = json.dumps({"sessionID": session, "info": {**info, "id": message, "sessionID": session}})
        database.execute(
            "INSERT INTO event (id, aggregate_id, seq, type, data) VALUES (?, ?, ?, 'message.updated.1', ?)",
            (f"evt_{number}", session, number, event),
        )
    database.commit()


def at_scale(seed: int) -> Iterator[list[str]]:
    lab = Lab.with_history(10_000, seed)
    yield first_and_again("10 GB", lab)
    lab.sh("mkdir -p ~/../one/.claude/projects/p && find ~/.claude -name '*.jsonl' | xargs cat > ~/../one/all")
    lab = Lab("one", keep=True)
    session = Session(lab)
    size = (lab.home / "all").rename(session.log).stat().st_size
    yield first_and_again(f"One file of {size / 1e9:.0f} GB", lab, session)
    shutil.rmtree(lab.home)

    lab = Lab("files")
    for number in range(30_000):
        session = Session(lab, f"project-{number % 100}")
        for _ in range(34):
            session.spend()
    yield first_and_again("30,000 files with a million requests", lab, session)
    shutil.rmtree(lab.home)

    lab = Lab("opencode")
    shutil.copytree(REPOSITORY / "tests/data/recordings/opencode-tool-loop/home", lab.home, dirs_exist_ok=True)
    path = lab.home / ".local/share/opencode/opencode.db"
    with closing(sqlite3.connect(path)) as database:
        add_opencode_messages(database, 0, 300_000)
        row, more = first_and_again("", lab), iter(range(300_001, 400_000))
        again = lab.time(OURS, 9, lambda: add_opencode_messages(database, next(more), 1))
        yield [f"OpenCode: 300,000 messages in {path.stat().st_size / 1e9:.1f} GB", *row[1:4], ms(again)]
    shutil.rmtree(lab.home)


if __name__ == "__main__":
    for megabytes in (1000, 150):
        rows = beside_peers(megabytes, int(sys.argv[1]))
        table(f"The meter on {megabytes} MB of logs", ["Case", "cuer", "ccusage", "Gain"], rows)
    if "--quick" not in sys.argv:
        headings = ["Logs", "ccusage", "First run", "Peak memory", "After one new row"]
        table("The meter at scale", headings, at_scale(int(sys.argv[1])))
