"""The dashboard, the page and the API. usage: views.py SEED"""

import http.client
import json
import os
import pty
import select
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from lab import HERE, Lab, Session, ms, table, times
from watch import agent as stand_in
from watch import cpu_seconds

RUNS = 11
SECONDS = 20
FIRST_VIEWS = {"agents": ".sessions > li", "usage": ".bars i", "plan": "#T1", "accounts": "#account"}


class Server:
    def __init__(self, lab: Lab) -> None:
        self.process = lab.start("exec cuer serve --port 0")
        assert self.process.stdout
        listening = json.loads(self.process.stdout.readline())
        self.url: str = listening["url"]
        self.connection = http.client.HTTPConnection("127.0.0.1", listening["port"])

    def call(self, line: str, body: object = None) -> float:
        """Milliseconds until the last byte."""
        method, route = line.split()
        headers = {"Authorization": f"Bearer {self.url.split('=')[1]}"}
        payload = None if body is None else json.dumps(body).encode()
        began = time.perf_counter()
        self.connection.request(method, f"/v1/{route}", payload, headers)
        response = self.connection.getresponse()
        text = response.read()
        if response.status != 200:
            raise RuntimeError(f"{line}: {text!r}")
        return (time.perf_counter() - began) * 1000

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait()


class Browser:
    def __init__(self) -> None:
        self.process = subprocess.Popen(
            ["node", HERE / "views.mjs"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def painted(self, selector: str, url: str | None = None) -> tuple[float, float]:
        assert self.process.stdout
        print(json.dumps({"selector": selector, "url": url}), file=self.process.stdin, flush=True)
        began, ended = json.loads(self.process.stdout.readline())
        return began, ended

    def open(self, server: Server, tab: str) -> float:
        began, ended = self.painted(FIRST_VIEWS[tab], f"{server.url}#tab={tab}")
        return ended - began


class Dashboard:
    def __init__(self, lab: Lab) -> None:
        self.terminal, far = pty.openpty()
        self.process = subprocess.Popen(
            ["cuer", "dashboard"], cwd=lab.project, env=lab.env, stdin=far, stdout=far, start_new_session=True
        )
        os.close(far)

    def shown(self, text: str) -> float:
        """Unix milliseconds."""
        seen = b""
        while text.encode() not in seen:
            seen += os.read(self.terminal, 1 << 16)
        return time.time() * 1000

    def drain(self) -> None:
        while select.select([self.terminal], [], [], 0)[0]:
            os.read(self.terminal, 1 << 16)

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait()
        os.close(self.terminal)


def project(megabytes: int, tasks: int) -> Lab:
    lab = Lab.with_history(megabytes, int(sys.argv[1]))
    lab.plan(tasks, 5)
    lab.sh("cuer add-account --provider codex --name main")
    return lab


def spread(samples: list[float]) -> list[str]:
    return [ms(statistics.median(samples)), ms(max(samples))]


def routes(lab: Lab) -> dict[str, float]:
    session = Session(lab)
    session.spend()
    agent = stand_in(lab, session)
    lab.fresh()
    server, key = Server(lab), f"claude:{session.id}"
    plan = {"response": (lab.home / "plan.json").read_text()}
    questions = {"response": (HERE.parent / "tests/data/plans/order-export.ask-user.json").read_text()}
    timings: dict[str, float] = {}

    def measure(line: str, body: object = None, before: Callable[[], object] = lambda: None) -> None:
        timings[line.replace(key, "KEY")] = statistics.median(
            [(before(), server.call(line, body))[1] for _ in range(RUNS)]
        )

    reads = f"""live ready status sessions sessions?all=true usage?by=day,model&since=90d
        usage?by=turn&all=true&session={key} events doctor config workspaces plans plan tasks task?task=T1
        questions planner-response accounts providers"""
    for route in reads.split():
        measure(f"GET {route}")
    measure("POST ack", {"session": key})
    measure("POST stop", {"session": key, "dry_run": True})
    measure("POST config", {"grace": "5s"})
    measure("POST workspaces", {"root": str(lab.project)})
    measure("POST planner-prompt", {"goal": "Export orders"})
    fail = "cuer run --manual --task T1; cuer update-task --status failed"
    measure("POST retry", {"task": "T1"}, lambda: lab.sh(fail))
    account = {"provider": "codex", "name": "new"}
    measure("POST accounts", account, lambda: lab.sh("cuer update-account new --remove || true"))
    measure("POST plan", plan)
    answers = {"answers": dict.fromkeys(["Q1", "Q2", "Q3"], "Yes"), **plan}
    measure("POST resume", answers, lambda: server.call("POST plan", questions))
    server.stop()
    agent.terminate()
    return timings


def descendants(pid: int) -> list[int]:
    children = [
        int(child) for file in Path(f"/proc/{pid}/task").glob("*/children") for child in file.read_text().split()
    ]
    return children + [further for child in children for further in descendants(child)]


def shares(each_second: Callable[[], object], *groups: list[int]) -> list[str]:
    def spent(pids: list[int]) -> dict[int, float]:
        seconds = {}
        for pid in pids:
            with suppress(OSError):
                seconds[pid] = cpu_seconds(pid)
        return seconds

    before = [spent(group) for group in groups]
    for _ in range(SECONDS):
        each_second()
        time.sleep(1)
    gains = [sum(now - start[pid] for pid, now in spent(list(start)).items()) for start in before]
    return [f"{gain / SECONDS:.2%}" for gain in gains]


def delays(lab: Lab, shown: Callable[[Session, int], float]) -> list[float]:
    """From writing a request to seeing the turn's new total, at moments that drift against any polling."""
    session, samples = Session(lab), []
    for number in range(1, 22):
        time.sleep(0.047 * number)
        began = time.time() * 1000
        session.spend(30_000)
        samples.append(shown(session, number) - began)
    return samples


def waits(lab: Lab, browser: Browser) -> Iterator[list[str]]:
    def dashboard_start() -> float:
        began, dashboard = time.time() * 1000, Dashboard(lab)
        elapsed = dashboard.shown("q quit") - began
        dashboard.stop()
        return elapsed

    def unread(view: Callable[[], float]) -> list[float]:
        return [(lab.sh("rm ~/.cuer/meter.db*; cuer init"), view())[1] for _ in range(3)]

    def served(tab: str) -> float:
        server = Server(lab)
        elapsed = browser.open(server, tab)
        server.stop()
        return elapsed

    served("accounts")
    yield ["Dashboard: first frame, no log read yet", *spread(unread(dashboard_start))]
    for tab in ("agents", "usage"):
        yield [f"Page: first view of {tab}, no log read yet", *spread(unread(partial(served, tab)))]
    yield ["Dashboard: first frame", *spread([dashboard_start() for _ in range(RUNS)])]
    for tab in FIRST_VIEWS:
        yield [f"Page: first view of {tab}", *spread([served(tab) for _ in range(RUNS)])]

    def on_page(session: Session, number: int) -> float:
        return browser.painted(f'[id="claude:{session.id}"] [style="width: {number}%;"]')[1]

    dashboard = Dashboard(lab)
    yield ["Dashboard: a new request shows", *spread(delays(lab, lambda _, n: dashboard.shown(f" {n * 30}k ")))]
    dashboard.stop()
    server = Server(lab)
    browser.open(server, "agents")
    yield ["Page: a new request shows", *spread(delays(lab, on_page))]
    server.stop()


def upkeep(lab: Lab, browser: Browser) -> Iterator[list[str]]:
    server, dashboard, session = Server(lab), Dashboard(lab), Session(lab)

    def work() -> None:
        session.spend()
        dashboard.drain()

    for tab, state, each_second in (
        ("agents", "idle", dashboard.drain),
        ("plan", "idle", dashboard.drain),
        ("agents", "a request each second", work),
    ):
        browser.open(server, tab)
        time.sleep(10)
        pids = [dashboard.process.pid], [server.process.pid], descendants(browser.process.pid)
        yield [f"{state}, on the {tab} tab", *shares(each_second, *pids)]
    server.stop()
    dashboard.stop()


def main() -> None:
    others = [subprocess.Popen(["sleep", "3600"]) for _ in range(300)]
    small, large = routes(project(10, 10)), routes(project(1000, 1000))
    rows = ([f"`{line}`", ms(small[line]), ms(large[line]), times(large[line] / small[line])] for line in small)
    table("Routes", ["Route", "10 MB, 10 tasks", "1 GB, 1,000 tasks", "Growth"], rows)
    lab, browser = project(1000, 1000), Browser()
    Session(lab).spend()
    table("Waits", ["", "Median", "Worst"], waits(lab, browser))
    table("Share of a core", ["", "Dashboard", "Server", "All of Chromium"], upkeep(lab, browser))
    browser.process.communicate()
    for process in others:
        process.terminate()


if __name__ == "__main__":
    main()
