// The page's flows, in Chromium, against the real binary. tests/web/run sets up what they need.

import assert from "node:assert/strict";
import { once } from "node:events";
import http from "node:http";
import { after, before, test } from "node:test";

import { Lab, launch, sample } from "./lab.mjs";

const MARKUP = `<img src=x onerror="document.title='ran'"><b>bold</b>`;

let browser;
before(async () => (browser = await launch()));
after(() => browser.close());

/** Fails too if a script throws, or if the page asks anything of another address. */
function flow(name, steps, options = {}) {
  test(name, { timeout: 60_000 }, async () => {
    const lab = new Lab();
    const context = await browser.newContext(options);
    const faults = [];
    const page = await context.newPage();
    page.setDefaultTimeout(12_000);
    page.on("pageerror", (error) => faults.push(error.message));
    page.on(
      "request",
      (request) => request.url().startsWith("http://127.0.0.1:") || faults.push(request.url()),
    );
    const tools = {
      lab,
      page,
      async open(tab) {
        const listening = await lab.serve();
        await page.goto(listening.url + (tab ? `#tab=${tab}` : ""));
        return listening;
      },
      sees: (text, within = page) =>
        within.getByText(text).filter({ visible: true }).first().waitFor(),
      press: (name, within = page) => within.getByRole("button", { name, exact: true }).click(),
      sheet: page.getByRole("dialog"),
    };
    try {
      await steps(tools);
      assert.deepEqual(faults, []);
    } finally {
      await context.close();
      await lab.close();
    }
  });
}

flow("the link signs in, and without it the page says what to do", async ({ lab, page, sees }) => {
  const { url, port } = await lab.serve();
  await page.goto(`http://127.0.0.1:${port}/`);
  await sees("not signed in");
  await page.goto(url);
  await sees("No agent is working");
  assert.doesNotMatch(page.url() + (await page.evaluate(() => document.cookie)), /token|cuer-/);
  await page.getByRole("link", { name: "Usage" }).click();
  await sees("No usage in this period");
  await page.getByRole("link", { name: "Plan" }).click();
  await sees("No project yet");
});

flow(
  "a warning is shown once, and stays away after it is dismissed",
  async ({ lab, page, open, sees, press }) => {
    const session = lab.session("a").spend(1000);
    lab.append(".cuer/config.json", "{");
    await open("agents");
    const warnings = page.locator("#warnings > div");
    await sees("config.json", warnings);
    session.spend(1000);
    await sees("2k");
    assert.equal(await warnings.count(), 1);
    await press("Dismiss");
    session.spend(1000);
    await sees("3k");
    assert.equal(await warnings.count(), 0);
  },
);

flow(
  "a reload and a second tab stay signed in, even after a wrong link",
  async ({ page, open, sees }) => {
    const { port } = await open();
    await sees("No agent is working");
    await page.reload();
    await sees("No agent is working");
    const second = await page.context().newPage();
    await second.goto(`http://127.0.0.1:${port}/?token=wrong`);
    await sees("No agent is working", second);
  },
);

flow("the file that the browser is given signs it in", async ({ lab, page, sees }) => {
  await lab.serve();
  lab.append("browser", '#!/bin/sh\necho "$1" > ~/given; mv ~/given ~/opened');
  const file = lab.sh(
    "chmod +x ~/browser; BROWSER=~/browser cuer app >&2; until cat ~/opened; do sleep 0.05; done",
  );
  const tab = await page.context().newPage();
  await tab.goto(`file://${file.trim()}`);
  await sees("No agent is working", tab);
});

flow(
  "what another server gets from the browser opens nothing",
  async ({ lab, page, open, sees }) => {
    const { server, port, url } = await open();
    await sees("No agent is working");
    await lab.end(server);
    const received = [];
    // The page may have forgotten its pass by now, so it is offered a challenge for a new one.
    const record = (request, response) => {
      received.push(request);
      if (request.url === "/v1/challenge") response.end(JSON.stringify({ challenge: "made-up" }));
      else response.writeHead(503).end();
    };
    const neighbour = http.createServer(record).listen(0, "127.0.0.1");
    const successor = http.createServer(record).listen(port, "127.0.0.1");
    while (!received.some(({ headers }) => headers.authorization)) await once(successor, "request");
    const tab = await page.context().newPage();
    await tab.goto(`http://127.0.0.1:${neighbour.address().port}/v1/status`).catch(() => {});
    for (const other of [neighbour, successor]) other.close().closeAllConnections();

    await lab.serve(port);
    assert.ok(received.some(({ headers }) => headers.authorization));
    for (const request of received) {
      assert.ok(!JSON.stringify([request.url, request.headers]).includes(url.split("=")[1]));
      const { authorization = "", cookie = "" } = request.headers;
      const replayed = await fetch(`http://127.0.0.1:${port}/v1/status`, {
        headers: { authorization, cookie },
      });
      assert.equal(replayed.status, 401);
    }
  },
);

flow(
  "spend shows live, and a session is acked, then stopped on evidence",
  async ({ lab, page, open, sees, press, sheet }) => {
    const wild = lab.session("wild").spend(300).prompt().spend(600_000);
    const agent = wild.host();
    lab.session("unproven").spend(10);
    lab.session("resting").spend(5, { stop_reason: "end_turn" });
    await open();
    const row = page.getByLabel("claude:wild");
    await sees("600k", row);
    await sees("1 idle in the last day");
    assert.equal(await row.locator(".track > div").evaluate((bar) => bar.style.width), "20%");
    wild.spend(2_900_000);
    await sees("over kill", row);

    await press("shop", row);
    await sees("3.5M", sheet);
    assert.deepEqual(await sheet.locator("td:nth-child(3)").allTextContents(), ["3.5M", "300"]);
    await press("Close");
    await press("Ack", row);
    await page.getByLabel("Reason").fill("a long job");
    await press("Acknowledge");
    await sees("acked until", row);
    assert.equal(lab.records("cuer events")[0].reason, "a long job");

    await press("Stop", page.getByLabel("claude:unproven"));
    await sees("no process here is proven", sheet);
    assert.equal(await sheet.getByRole("button").count(), 1);
    await press("Close");
    await press("Stop", row);
    await sees(String(agent.pid), sheet);
    await sees("pid file", sheet);
    assert.equal(agent.signalCode, null);
    await press("Stop it");
    await sees("it was stopped", page.getByLabel("Ledger"));
    assert.equal(agent.signalCode, "SIGTERM");
  },
);

flow(
  "lines are edited while agents spend, and doctor is asked",
  async ({ lab, page, open, sees, press }) => {
    lab.sh("cuer init; cuer config set --warn-turn-usd 7");
    const session = lab.session("a").spend(1000);
    await open("agents");
    await page.getByLabel("Kill: tokens a turn").fill("lots");
    session.spend(1000);
    await sees("2k", page.getByLabel("claude:a"));
    await press("Save lines");
    await sees("is not a count");
    await page.getByLabel("Kill: tokens a turn").fill("5M");
    await page.getByLabel("Warn: $ a turn").fill("9");
    await page.getByLabel("Mode").selectOption("enforce");
    await press("Save lines");
    await sees("kill 5M");
    await sees("lines are saved");
    const changed = lab.records("cuer config").filter(({ source }) => source !== "default");
    assert.deepEqual(
      changed.map(({ key, value, source }) => `${key} ${value} ${source}`),
      ["mode enforce user", "kill_turn_tokens 5000000 user", "warn_turn_usd 9 workspace"],
    );
    await press("Run the checks");
    await sees("the watchdog has never made a pass");
  },
);

flow(
  "usage is charted by day and by agent, model or project",
  async ({ lab, page, open, sees, press }) => {
    const daysAgo = (days) => new Date(Date.now() - days * 86_400_000);
    lab.session("old", "/code/blog").spend(1_000_000, { timestamp: daysAgo(10) });
    lab.session("new").spend(3_000_000).spend(500, { model: "home-made" });
    await open("usage");
    const legend = () => page.locator("tr:has(.series)").allInnerTexts();
    await sees("$4.00+");
    const heights = await page
      .locator(".bars i")
      .evaluateAll((bars) => bars.map((bar) => bar.style.height));
    assert.deepEqual(heights, ["33.33%", "100%"]);
    await press("Model");
    await sees("home-made");
    assert.match((await legend())[1], /unpriced/);
    await press("Project");
    await sees("blog");
    await press("7 days");
    await sees("Last 7 days");
    assert.deepEqual(await legend(), ["shop\t2\t3M\t0\t$3.00+"]);
  },
);

flow("a workspace with no account opens on the form", async ({ lab, page, open, sees, press }) => {
  lab.env.MADE_UP_API_KEY = "sk-made-up-9876";
  lab.sh("cuer init");
  await open();
  await sees("No account yet");
  await page.getByLabel("Provider").selectOption("openai");
  await page.getByLabel("Name").fill("api");
  await page.getByLabel("Model").fill("gpt-5");
  await press("Add account");
  await sees("needs a secret");
  await page.getByLabel("Or its variable").fill("MADE_UP_API_KEY");
  await press("Add account");
  await sees("env ••••9876");
  assert.doesNotMatch(await page.content(), /sk-made-up/);
  await page.goto(new URL("/", page.url()).href);
  await sees("No agent is working");
});

flow(
  "a slow planner asks, and its form outlives a restart",
  async ({ lab, page, open, sees, press, sheet }) => {
    lab.append("questions.json", sample("ask-user"));
    lab.append("plan.json", sample("create-plan"));
    lab.append("planner", "cat > ~/prompt; until [ -e ~/go ]; do sleep 0.05; done\n");
    lab.append(
      "planner",
      "if grep -q Warehouse ~/prompt; then cat ~/plan.json; else cat ~/questions.json; fi",
    );
    lab.sh("cuer add-account --provider command --name slow --command 'sh ~/planner'");
    const { server, port } = await open("plan");
    await page.getByLabel("Goal").fill("Export orders");
    await press("Make a plan");
    await page.getByRole("link", { name: "Agents" }).click();
    lab.session("meanwhile").spend(42_000);
    await sees("42k");
    await page.getByRole("link", { name: "Plan" }).click();
    await sees("Planning…");
    lab.append("go", "");
    await page.getByLabel("Which file format").fill("CSV");

    await lab.end(server);
    await sees("cuer is not answering");
    await lab.serve(port);
    await page.getByText("cuer is not answering").waitFor({ state: "detached" });
    await page.reload();
    assert.equal(await page.getByLabel("Which file format").inputValue(), "CSV");
    await page.getByLabel("Who may download").fill("Warehouse staff");
    await page.getByLabel("How many orders").fill("A thousand");
    await press("Answer and go on");
    await sees("0 of 8 done");
    assert.equal(await page.getByText("The planner has questions", { exact: true }).count(), 0);
    assert.equal(lab.records("cuer plans")[0].goal, "Export orders");
    await press("Raw response");
    await sees('"mode": "create_plan"', sheet);
  },
);

flow(
  "a project is added, and a pasted plan stays text",
  async ({ lab, page, open, sees, press, sheet }) => {
    lab.sh("cuer init; mkdir ~/blog");
    lab.session("a", `/code/${MARKUP.replaceAll("/", "")}`).spend(2_000_000);
    lab.sh("cuer watch --once");
    await open("agents");
    await sees("<img src=x", page.getByLabel("Ledger"));
    await press("Add project");
    await page.getByLabel("Directory").fill("~/blog");
    await page.keyboard.press("Enter");
    await sees("No account yet");
    await page.getByRole("link", { name: "Plan" }).click();
    await page.getByLabel("Goal").fill("Write a post");
    await press("Paste a response");
    await sheet.getByText("The prompt").click();
    await sees('"goal": "Write a post"', sheet);
    await page.getByLabel("The planner's JSON").fill('{"mode": "create_plan"}');
    await press("Use this response");
    await sees("nothing was stored", sheet);
    const plan = JSON.parse(sample("create-plan"));
    plan.summary = plan.tasks[0].title = plan.tasks[0].goal = MARKUP;
    await page.getByLabel("The planner's JSON").fill(JSON.stringify(plan));
    await press("Use this response");
    await page.locator("#T1").click();
    await sees(MARKUP, sheet.locator("dl"));
    assert.deepEqual([await page.locator("img").count(), await page.title()], [1, "Plan · cuer"]);
    await press("Close");
    await page.locator("#T8").waitFor();
    const edges = (await page.locator(".graph svg").innerHTML()).split("M").length - 1;
    assert.equal(edges, plan.tasks.flatMap(({ dependsOn }) => dependsOn).length);
    assert.equal(lab.records("cuer -C ~/blog tasks").length, 8);
    await page.getByLabel("Project").selectOption({ label: "shop" });
    await page.locator("#T1").waitFor({ state: "detached" });
  },
);

flow(
  "in a narrow window and by keyboard, a failed task is read and retried",
  async ({ lab, page, open, sees, sheet }) => {
    lab.append(
      "agent",
      `echo '{"model":"claude-haiku-4-5","input":250000}' >> $CUER_USAGE_FILE; echo Tried`,
    );
    lab.sh("cuer add-account --provider command --name scripted --command 'sh ~/agent'");
    lab.sh("cuer plan --planner-response -", sample("create-plan"));
    lab.session("a").spend(1_500_000);
    await open("plan");
    await sees("1 ready");
    lab.sh("cuer run --attempts 1 --verify 'echo 3 tests broke; false' || true");
    await sees("$0.25", page.locator("#T1[data-tone=failed]"));
    const tabTo = async (selector) => {
      for (let presses = 0; !(await page.locator(`${selector}:focus`).count()); presses++) {
        assert.ok(presses < 30, `Tab never reaches ${selector}`);
        await page.keyboard.press("Tab");
      }
      await page.keyboard.press("Enter");
    };
    await tabTo("#T1");
    await sees("3 tests broke", sheet);
    await sees("running → failed", sheet);
    await tabTo("#retry button");
    await sees("failed → ready", sheet);
    await page.keyboard.press("Escape");
    await page.locator("#T1[data-tone=ready]:focus").waitFor();
    assert.equal(lab.records("cuer tasks")[0].status, "ready");

    for (const [tab, text] of Object.entries({
      Plan: "New goal",
      Agents: "over warn",
      Usage: "Spend by day",
      Accounts: "scripted",
    })) {
      await page.getByRole("link", { name: tab }).click();
      await sees(text);
      assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), tab);
    }
    const background = () =>
      page.evaluate(() => getComputedStyle(document.body).backgroundColor.match(/\d+/)[0]);
    assert.ok((await background()) > 200);
    await page.emulateMedia({ colorScheme: "dark" });
    assert.ok((await background()) < 50);
  },
  { viewport: { width: 360, height: 700 } },
);
