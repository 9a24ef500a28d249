// Pictures of every tab, light, dark and narrow, with made-up spend. docs/app.png is
// agents-light.png. usage: CUER=BINARY CUER_WEB_TOOLS=PREFIX node screenshots.mjs DIR

import { Lab, launch, sample } from "./lab.mjs";

const MODELS = ["claude-opus-4-5", "claude-sonnet-4-5", "claude-haiku-4-5"];
const LOOKS = {
  light: { viewport: { width: 1200, height: 800 } },
  dark: { viewport: { width: 1200, height: 800 }, colorScheme: "dark" },
  narrow: { viewport: { width: 380, height: 760 } },
};

const lab = new Lab();
const browser = await launch();
try {
  ["shop", "billing", "docs-site"].forEach((project, place) => {
    for (let day = 29; day > 0; day--) {
      const tokens = 150_000 * (1 + ((day * (7 + place * 4)) % 9)) * (day % 7 < 2 ? 0.2 : 1);
      const timestamp = new Date(Date.now() - day * 86_400_000);
      lab
        .session(`${project}-${day}`, `/code/${project}`, timestamp)
        .spend(tokens, { model: MODELS[place], timestamp });
    }
  });
  lab.append(
    "agent",
    `echo '{"model":"${MODELS[1]}","input":140000}' >> $CUER_USAGE_FILE; echo Done. | tee $CUER_TASK`,
  );
  lab.sh("cuer config set --desktop-notifications false");
  lab.sh(
    "git init -q; git -c user.name=Demo -c user.email=demo@example.com commit -qm Start --allow-empty",
  );
  lab.sh(
    "cuer add-account --provider claude-code --name main; cuer add-account --provider command --name scripted --command 'sh ~/agent'",
  );
  lab.sh("cuer plan --planner-response -", sample("create-plan"));
  lab.sh(
    `cuer run --all --account scripted --attempts 1 --verify '[ $CUER_TASK != T5 ] || ! echo "2 tests failed"' || true`,
  );
  lab.session("7f3a91c2-5e0b", "/code/billing").spend(3_240_000, { model: MODELS[2] }).host();
  lab.session("b82e44d0-91ac", "/code/shop").spend(1_410_000, { model: MODELS[2] });
  lab.session("c05d7b19-3f62", "/code/docs-site").spend(386_000, { model: MODELS[2] });
  lab.sh("cuer watch --once; cuer ack claude:b82e");
  const { url } = await lab.serve();
  for (const [look, options] of Object.entries(LOOKS)) {
    const page = await browser.newPage(options);
    const shoot = async (name, fullPage) => {
      await page.getByText("Loading…").waitFor({ state: "detached" });
      await page.screenshot({ path: `${process.argv[2]}/${name}-${look}.png`, fullPage });
    };
    await page.goto(url);
    for (const [tab, click] of [
      ["Agents", "button:text-is('Stop') >> nth=0"],
      ["Usage"],
      ["Plan", "#T5"],
      ["Accounts"],
    ]) {
      await page.getByRole("link", { name: tab }).click();
      await page.locator(`[aria-current]:text("${tab}")`).waitFor();
      if (tab === "Usage") await page.getByRole("button", { name: "Model" }).click();
      if (tab === "Usage") await page.getByText(MODELS[0]).waitFor();
      await shoot(tab.toLowerCase(), true);
      if (!click) continue;
      await page.locator(click).click();
      await shoot(`${tab.toLowerCase()}-sheet`, false);
      await page.keyboard.press("Escape");
    }
  }
} finally {
  await browser.close();
  await lab.close();
}
