// node browser.mjs STORY URL, in the clone that the inbox at URL watches.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { createRequire } from "node:module";

const { chromium } = createRequire(import.meta.url)("playwright-core");
const [story, url] = process.argv.slice(2);
const { origin, port, hash } = new URL(url);

const decision = (...words) => JSON.parse(spawnSync("git-majordomus", ["--format=json", "decision", ...words]).stdout).request;
const ask = (...words) => decision("ask", "--wait=0", ...words).id;
const stateOf = (id) => decision("show", id).state;
const cardOf = (id) => page.locator(`.card[data-key$="${id}"]`);
const button = (card, name) => card.getByRole("button", { name, exact: true });

async function armed(id) {
  await cardOf(id).and(page.locator(".armed")).waitFor();
  return cardOf(id);
}

async function settles(id, state, words) {
  await cardOf(id).and(page.locator(`[data-outcome=${state}]`)).waitFor();
  const request = decision("show", id);
  assert.deepEqual([request.state, request.answer.choice ?? request.answer.text], [state, words]);
}

async function open() {
  await page.goto(url);
  await page.locator("#link", { hasText: "live" }).waitFor();
}

const keys = async (...names) => {
  for (const name of names) await page.keyboard.press(name);
};

/** One of each, and one more that stays, so that the settled ones do too. */
const askAll = () => [["Deploy?"], ["Drop?"], ["Where?", "--option=eu", "--option=us"], ["Name?", "--refine"], ["Stay?"]].map((words) => ask(...words));

const stories = {
  async mouse() {
    await open();
    await page.getByText("Nothing is waiting for you").waitFor();
    assert.equal(page.url(), `${origin}/`);
    await page.evaluate(() => (window.isSameLoad = true));
    const [deploy, drop, where, name, stay] = askAll();
    await armed(stay);
    assert.match(await page.title(), /^\(5\)/);

    await button(await armed(deploy), "Allow").click();
    await settles(deploy, "allowed");
    await button(await armed(drop), "Deny").click();
    await settles(drop, "denied");
    await button(await armed(where), "us").click();
    await settles(where, "chosen", "us");
    await cardOf(where).getByText("Chosen by ada: us").waitFor();
    await (await armed(name)).getByRole("textbox").fill("Ünï");
    await button(cardOf(name), "Send").click();
    await settles(name, "refined", "Ünï");
    assert.equal(await page.evaluate(() => window.isSameLoad), true);

    await page.reload();
    await page.getByRole("button", { name: "Decided" }).click();
    await page.locator("summary", { hasText: "Where?" }).click();
    await page.getByText("chose us").waitFor();
    assert.equal(stateOf(stay), "pending");
  },

  async keyboard() {
    const [deploy, drop, where, name, stay] = askAll();
    await open();
    await armed(deploy);
    // The newest is on top.
    await keys("a", "Enter", "j", "Enter", "Tab", "Escape", "j", "Tab");
    await page.keyboard.type("a d");
    await keys("Shift+Enter", "j", "Enter");
    await settles(name, "refined", "a d\nj");
    await keys("j", "Tab", "Tab", "Enter");
    await settles(where, "chosen", "us");
    await keys("j", "j", "k", "Tab", "Tab", "Enter");
    await settles(drop, "denied");
    await keys("j", "Tab", "Space");
    await settles(deploy, "allowed");
    await keys("Enter", "Enter");
    assert.equal(stateOf(stay), "pending");
    await keys("k", "Tab", "Enter");
    await page.locator(".card:not([data-outcome])").waitFor({ state: "detached" });
    assert.equal(stateOf(stay), "allowed");
  },

  async text() {
    const html = `<img src=x onerror="window.ran=1"><script>window.ran=1</script></p><button data-value="allow">${"W".repeat(200)}`;
    await page.setViewportSize({ width: 320, height: 640 });
    await open();
    const id = ask(html, "--title", html, "--option", html, "--option", "a\u202eb");
    ask("Stay?");
    const card = await armed(id);
    const overflows = () => page.evaluate(() => document.documentElement.scrollWidth > innerWidth);
    assert.equal(await card.getByText(html, { exact: true }).count(), 3);
    assert.equal(await card.locator("mark").textContent(), "\\u{202e}");
    assert.equal(await overflows(), false);
    await card.locator(".option").first().click();
    await settles(id, "chosen", html);
    assert.equal(await page.locator("main :is(img, script), #decided button").count(), 0);
    for (const name of ["Setup", "Handovers", "Decided"]) {
      await page.getByRole("button", { name }).click();
      assert.equal(await overflows(), false, name);
    }
    await page.locator("#decided summary").click();
    assert.equal(await overflows(), false);
    assert.equal(await page.evaluate(() => window.ran), undefined);
    assert.deepEqual(complaints, []);

    // Markup that did get in could not run either.
    await page.evaluate((html) => {
      const refused = new Promise((resolve) => document.addEventListener("securitypolicyviolation", resolve));
      document.body.insertAdjacentHTML("beforeend", html);
      return refused;
    }, html);
    assert.equal(await page.evaluate(() => window.ran), undefined);
  },

  async steady() {
    const [lower, upper] = [ask("Lower?"), ask("Upper?")];
    await open();
    const place = await button(await armed(lower), "Allow").boundingBox();
    await cardOf(lower).getByRole("textbox").fill("half a thought");
    await page.clock.install();
    await page.clock.pauseAt(Date.now() + 3_600_000);
    const arrival = ask("Arrival?");
    await cardOf(arrival).waitFor();
    decision("withdraw", upper);
    await cardOf(upper).getByText("Withdrawn").waitFor();
    assert.deepEqual(await button(cardOf(lower), "Allow").boundingBox(), place);
    assert.equal(await cardOf(lower).getByRole("textbox").inputValue(), "half a thought");

    // The page's clock stands still, so this card has only just come.
    await button(cardOf(arrival), "Allow").click();
    await keys("Enter");
    await page.mouse.down();
    await page.clock.runFor(1000);
    await page.mouse.up();
    await button(await armed(arrival), "Deny").click();
    await settles(arrival, "denied");
    assert.equal(answersSent, 1);
  },

  async strangers() {
    const id = ask("Secret plan?");
    for (const address of [origin, `${origin}/?guess#${"0".repeat(32)}`]) {
      await page.goto(address);
      await page.getByText("This page needs its link").waitFor();
      assert.doesNotMatch(await page.content(), /Secret plan/);
    }
    assert.equal((await page.goto(`http://rebound.test:${port}/${hash}`)).status(), 403);

    const site = createServer((_, response) => response.setHeader("Content-Type", "text/html").end(`<iframe src="${url}"></iframe>`));
    await once(site.listen(0, "127.0.0.1").unref(), "listening");
    await page.goto(`http://127.0.0.1:${site.address().port}/`);
    assert.equal(page.frames()[1].url().startsWith(origin), false);
    const outcome = await page.evaluate(([origin, token, id]) => {
      const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
      const body = JSON.stringify({ key: `0-${id}`, answer: { value: "allow" } });
      return fetch(`${origin}/api/answer`, { method: "POST", headers, body }).then(() => "sent", () => "refused");
    }, [origin, hash.slice(1), id]);
    assert.deepEqual([outcome, stateOf(id)], ["refused", "pending"]);
  },

  async offline() {
    const id = ask("Deploy?");
    await open();
    await armed(id);
    await page.route("**/api/**", (route) => route.abort("connectionreset"));
    await button(cardOf(id), "Allow").click();
    await page.getByText("The inbox did not reply").waitFor();
    ask("Ends the call that is under way?");
    await page.getByText("Requests stay pending").waitFor();
    const missed = ask("Missed?");
    await page.unrouteAll();
    await armed(missed);
    assert.deepEqual([stateOf(id), answersSent], ["pending", 1]);
  },
};

const browser = await chromium.launch({
  executablePath: "/usr/bin/chromium",
  args: ["--no-proxy-server", "--host-resolver-rules=MAP rebound.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
});
const page = await browser.newPage({ viewport: { width: 1000, height: 1400 } });
const complaints = [];
let answersSent = 0;
page.setDefaultTimeout(90_000);
page.on("pageerror", (error) => complaints.push(error.message));
page.on("console", (message) => message.type() === "error" && complaints.push(message.text()));
page.on("request", (request) => (answersSent += request.method() === "POST"));
try {
  await stories[story]();
  console.log(`played ${story}`);
} finally {
  await browser.close();
}
