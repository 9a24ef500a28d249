// The browser for views.py. Each line of stdin is {url, selector}; without a url, the page that is open is kept.
// Each line of stdout is the Unix time in milliseconds at which the page began to load, and that at which it had
// painted a frame with a match for the selector.

import { createInterface } from "node:readline";

import { launch } from "../tests/web/lab.mjs";

/** Runs in the page, before its own scripts. */
function install(selector) {
  window.painted = (selector) =>
    new Promise((resolve) => {
      const look = () => {
        if (!document.querySelector(selector)) return;
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => resolve([performance.timeOrigin, Date.now()])));
      };
      const observer = new MutationObserver(look);
      observer.observe(document, { subtree: true, childList: true, attributes: true });
      look();
    });
  window.firstView = window.painted(selector);
}

const browser = await launch();
let page;
for await (const line of createInterface(process.stdin)) {
  const { url, selector } = JSON.parse(line);
  if (url) {
    await page?.close();
    page = await browser.newPage();
    await page.addInitScript(install, selector);
    // A new context starts processes of its own, which a browser that is already open has behind it.
    await page.waitForTimeout(700);
    await page.goto(url, { waitUntil: "commit" });
  }
  console.log(JSON.stringify(await page.evaluate((next) => (next ? painted(next) : firstView), !url && selector)));
}
await browser.close();
