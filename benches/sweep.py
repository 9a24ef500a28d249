"""Every command in every format, on a small input and on one ten times larger than usual. usage: sweep.py SEED"""

import json
import shutil
import sys
from collections.abc import Iterator

from lab import REPOSITORY, Lab, Session, ms, table

ASK = REPOSITORY / "tests/data/plans/order-export.ask-user.json"
#: Each command, and what readies it. KEY stands for a session's key.
COMMANDS = {
    "init": "",
    "add-account --provider codex --name new": "cuer update-account new --remove || true",
    "update-account main --model m": "",
    "accounts": "",
    "config": "",
    "config set --attempts 4": "",
    "install hook claude": "",
    "tasks": "",
    "status": "",
    "show-plan": "",
    "show-plan --export": "",
    "show-plan --graph dot": "",
    "show-task --task T5": "",
    "task-history": "",
    "show-artifact": "",
    "plans": "",
    "review": "",
    "run --all --dry-run --jobs 4": "",
    "run --manual": "cuer update-task --status ready || true",
    "update-task T99 --depends-on T1": "",
    "add-task More --depends-on T2": "",
    "events": "",
    "usage": "",
    "usage --all --by day,model": "",
    "usage --all --by session": "",
    "usage --all --by turn": "",
    "tail --once --since 1d": "",
    "scan": "",
    "scan --all": "",
    "watch --once": "",
    "ack KEY": "",
    "doctor": "",
    "plan --print-prompt Go": "",
    "plan --planner-response ../plan.json": "",
    "resume --answer Q1=a --answer Q2=b --answer Q3=c --print-prompt": f"cuer plan --planner-response {ASK} || true",
}


def sweep(megabytes: int, tasks: int, seed: int) -> dict[str, str]:
    lab = Lab.with_history(megabytes, seed)
    session = Session(lab)
    session.spend()
    lab.sh("git init -q && cuer usage --all && cuer add-account --provider command --name main --command true")
    lab.plan(tasks, tasks // 10)
    lab.sh("for wave in 1 2 3; do cuer run --manual --all | cuer update-task - --status done; done")
    assert json.loads(lab.sh("cuer plans"))["done"] == tasks * 3 // 10
    cells = {}
    for command, ready in COMMANDS.items():
        typed = f"cuer {command.replace('KEY', f'claude:{session.id}')} --format"
        taken = [lab.time(f"{typed} {name}", 3, lambda: ready and lab.sh(ready)) for name in ("ndjson", "table", "csv")]  # noqa: B023
        cells[command] = " / ".join(map(ms, taken))
    shutil.rmtree(lab.home)
    return cells


def rows(seed: int) -> Iterator[list[str]]:
    small, large = sweep(100, 100, seed), sweep(10_000, 10_000, seed)
    for command in COMMANDS:
        yield [f"`{command.split(' --answer')[0].split(' --provider')[0]}`", small[command], large[command]]


if __name__ == "__main__":
    headings = ["Command (NDJSON / table / CSV)", "100 MB, 100 tasks", "10 GB, 10,000 tasks"]
    table("Every command", headings, rows(int(sys.argv[1])))
