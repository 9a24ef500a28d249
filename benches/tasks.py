"""The queue, against one committed insert by the sqlite3 shell; and the runner, against the ideal schedule."""

import statistics
from collections.abc import Iterator

from lab import Lab, ms, table, times


def claims(tasks: int) -> list[str]:
    lab = Lab("queue")
    lab.plan(tasks, 20)
    lab.sh("sqlite3 base.db 'PRAGMA journal_mode = WAL; CREATE TABLE t (x)'")
    commands = ["sqlite3 base.db 'INSERT INTO t VALUES (1)'", "cuer run --manual", "cuer update-task --status done"]
    rounds = [[lab.once(command) for command in commands] for _ in range(80)]
    insert, *ours = (statistics.median(column) for column in zip(*rounds, strict=True))
    return [f"{tasks:,}", ms(insert), *(f"{ms(each)} ({times(each / insert)})" for each in ours)]


def schedule(files: int, tasks: int, width: int, jobs: int, seconds: int) -> tuple[float, float]:
    """Milliseconds taken, and in an ideal schedule."""
    lab = Lab("runner")
    lab.sh(
        f"git init -q; for n in $(seq {files}); do mkdir -p d$((n / 100)); seq $n $((n + 200)) > d$((n / 100))/$n; done"
    )
    lab.sh("git add . && git -c user.name=a -c user.email=a@example.com -c gc.auto=0 commit -qm start && sync")
    lab.plan(tasks, width)
    lab.sh(f"cuer add-account --provider command --name a --command 'sleep {seconds}; echo done > $CUER_TASK'")
    return lab.once(f"cuer run --all --jobs {jobs} --verify true"), -(-tasks // jobs) * seconds * 1000


def runs() -> Iterator[list[str]]:
    for files in (100, 20_000):
        taken, ideal = schedule(files, 60, 12, 4, 1)
        over = f"{ms(taken)}, {taken / ideal - 1:.1%} over the ideal {ms(ideal)}"
        one, many = (schedule(files, tasks, tasks, 1, 0)[0] for tasks in (1, 41))
        yield [f"{files:,}", over, ms(one), ms((many - one) / 40)]


if __name__ == "__main__":
    table("The queue", ["Tasks", "`sqlite3` insert", "Claim", "Update"], map(claims, (100, 10_000)))
    headings = ["Files in the repository", "60 one-second tasks on 4 jobs", "Overhead: first task", "Each further task"]
    table("The runner", headings, runs())
