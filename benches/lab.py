"""What the benchmarks share: a home of their own, timing, and Markdown tables."""

import json
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path

HERE = Path(__file__).resolve().parent
REPOSITORY = HERE.parent
#: The sandbox's home. Corpora are kept there from one run to the next.
SCRATCH = Path.home()


class Lab:
    """A home directory, with `app` as the project."""

    def __init__(self, name: str, keep: bool = False) -> None:
        self.home = SCRATCH / name
        shutil.rmtree(self.home / "app" if keep else self.home, ignore_errors=True)
        self.project = self.home / "app"
        self.project.mkdir(parents=True)
        self.env = {"HOME": str(self.home), "PATH": os.environ["PATH"], "TZ": "UTC"}
        self.forget()

    @classmethod
    def with_history(cls, megabytes: int, seed: int) -> "Lab":
        """Its logs end today."""
        name = f"corpus-{megabytes}-{seed}"
        truth = SCRATCH / name / "truth.json"
        if not truth.exists() or time.time() - truth.stat().st_mtime > 12 * 3600:
            shutil.rmtree(truth.parent, ignore_errors=True)
            make = [sys.executable, f"{HERE}/make_corpus.py", str(truth.parent)]
            subprocess.run([*make, f"--megabytes={megabytes}", f"--seed={seed}"], check=True, capture_output=True)
        shutil.rmtree(truth.parent / ".claude/projects/bench", ignore_errors=True)
        return cls(name, keep=True)

    def forget(self) -> None:
        shutil.rmtree(self.home / ".cuer", ignore_errors=True)

    def sh(self, script: str) -> str:
        done = subprocess.run(
            ["bash", "-ec", script], cwd=self.project, env=self.env, capture_output=True, text=True, check=False
        )
        if done.returncode:
            raise RuntimeError(f"{script}: {done.stderr}")
        return done.stdout

    def start(self, script: str) -> "subprocess.Popen[str]":
        command = ["bash", "-ec", script]
        return subprocess.Popen(command, cwd=self.project, env=self.env, stdout=subprocess.PIPE, text=True)

    def plan(self, tasks: int, width: int) -> None:
        self.sh(f"{sys.executable} {HERE}/make_plan.py {tasks} {width} > ~/plan.json")
        self.sh("cuer plan --planner-response ~/plan.json")

    def once(self, command: str, stdin: str = "") -> float:
        """Milliseconds from start to exit, with no shell between."""
        (self.home / "stdin").write_text(stdin)
        words = shlex.split(command)
        program = shutil.which(words[0]) or words[0]
        files = [
            (os.POSIX_SPAWN_OPEN, 0, str(self.home / "stdin"), os.O_RDONLY, 0),
            (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0),
            (os.POSIX_SPAWN_DUP2, 1, 2),
        ]
        os.chdir(self.project)
        began = time.perf_counter()
        _, status = os.waitpid(os.posix_spawn(program, words, self.env, file_actions=files), 0)
        elapsed = time.perf_counter() - began
        if status:
            raise RuntimeError(f"{command} ended with status {status}")
        return elapsed * 1000

    def time(self, command: str, runs: int, before: Callable[[], object] = lambda: None, stdin: str = "") -> float:
        """The median, after one run to warm up, and with the disk at rest."""
        os.sync()
        return statistics.median([(before(), self.once(command, stdin))[1] for _ in range(runs + 1)][1:])

    def peak_megabytes(self, command: str) -> float:
        return int(self.sh(f"/usr/bin/time -f %M -o ~/peak {command} > /dev/null; cat ~/peak")) / 1024

    def fresh(self) -> int:
        return int(json.loads(self.sh("cuer usage --all --by total"))["fresh"])


class Session:
    """A Claude Code session that is at work."""

    def __init__(self, lab: Lab, project: str = "bench") -> None:
        self.id = str(uuid.uuid4())
        self.cwd = str(lab.project)
        self.log = lab.home / ".claude/projects" / project / f"{self.id}.jsonl"
        self.log.parent.mkdir(parents=True, exist_ok=True)
        self.add({"type": "user", "turnOrigin": "human", "message": {"content": "Go"}})

    def add(self, fields: dict[str, object]) -> None:
        # As Claude Code writes it: ccusage skips a row with any other form.
        now = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        row = {"sessionId": self.id, "cwd": self.cwd, "timestamp": now, **fields}
        with self.log.open("a") as log:
            log.write(json.dumps(row, separators=(",", ":")) + "\n")

    def spend(self, tokens: int = 100) -> None:
        usage = {"input_tokens": tokens, "output_tokens": 0}
        message = {"id": uuid.uuid4().hex, "model": "claude-haiku-4-5", "stop_reason": "tool_use", "usage": usage}
        self.add({"type": "assistant", "message": message})

    def event(self, **fields: object) -> str:
        return json.dumps({"session_id": self.id, "transcript_path": str(self.log), "cwd": self.cwd, **fields})


def ms(milliseconds: float) -> str:
    if milliseconds >= 1000:
        return f"{milliseconds / 1000:.2f} s"
    return f"{milliseconds:.1f} ms" if milliseconds < 100 else f"{milliseconds:.0f} ms"


def times(ratio: float) -> str:
    return f"{ratio:.1f}x" if ratio < 10 else f"{ratio:.0f}x"


def table(title: str, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n### {title}\n\n| {' | '.join(headings)} |\n|{'---|' * len(headings)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
