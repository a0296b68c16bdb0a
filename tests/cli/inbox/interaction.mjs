// Usage: node interaction.mjs SCENARIO URL INBOX_PID, in the clone that the inbox at URL watches.
/* global document */

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import console from "node:console";
import { createRequire } from "node:module";
import process from "node:process";

const { chromium } = createRequire(import.meta.url)("playwright-core");
const [scenario, url, inboxPid] = process.argv.slice(2);

const runDecision = (...args) => JSON.parse(spawnSync("git-majordomus", ["--format=json", "decision", ...args]).stdout);
const createRequest = (...args) => runDecision("ask", "--wait=0", ...args).request.id;
const getRequest = (id) => runDecision("show", id).request;
const getCard = (id) => page.locator(`.card[data-key$="${id}"]`);
const getField = (id) => getCard(id).getByRole("textbox");
const getButton = (id, name) => getCard(id).getByRole("button", { name, exact: true });
const waitForCard = (id, selector) => getCard(id).and(page.locator(selector)).waitFor();
const waitForLink = (state) => page.locator(`#link[data-state=${state}]`).waitFor();

/** A linear congruential generator. The returned function picks an element of an array. */
function createPicker(seed) {
  let state = seed;
  return (values) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return values[Math.floor((state / 2 ** 32) * values.length)];
  };
}

const WORDS = "a d j k r 1 2 0 ok take look just ja ka jd jr j1 kajak Not now. Please backup would do idea, really? é 🦀".split(" ");
const KNOWN_SENTENCES = ["ok take a look\n", "j1 would do\n", "Not now. Please first take a backup\n", "jr no\n"];

function generateSentence(pick, separators) {
  return Array.from({ length: pick([3, 6, 9]) }, () => pick(WORDS) + pick(separators)).join("");
}

/** Each one sets the focus on or near card `id`, as a person might before typing. */
const FOCUS_ACTIONS = {
  async reload(id) {
    await page.reload();
    await waitForCard(id, ".armed");
  },
  clickHeading: (id) => getCard(id).locator("h2").click(),
  async cancelClick(id) {
    await getCard(id).locator("button").first().hover();
    await page.mouse.down();
    await page.mouse.move(0, 0);
    await page.mouse.up();
  },
  async tabToButton(id) {
    await getCard(id).focus();
    await page.keyboard.press("Tab");
    // A Space or an Enter directly after Tab is the documented way to press the button.
    await page.keyboard.press("o");
  },
  clickField: (id) => getField(id).click(),
};

/** Each one ends request `id`. */
const END_ACTIONS = [(id) => runDecision("withdraw", id), (id) => runDecision("answer", id, "--deny", "--key=../ada")];
const REQUEST_ARGUMENTS = [["Deploy?"], ["Where?", "--option=eu", "--option=us"], ["Name?", "--refine"]];

const scenarios = {
  async typeRandomText() {
    const pick = createPicker(13);
    const bystanders = REQUEST_ARGUMENTS.map((args) => createRequest(...args));
    await page.goto(url);
    for (const id of bystanders) await waitForCard(id, ".armed");
    for (const sentence of KNOWN_SENTENCES) await page.keyboard.type(sentence);
    assert.deepEqual(submissions, []);

    const focusNames = Object.keys(FOCUS_ACTIONS);
    for (const focusName of [...focusNames, ...focusNames, "clickField", "clickField"]) {
      const id = createRequest(...pick(REQUEST_ARGUMENTS));
      await waitForCard(id, ".armed");
      await FOCUS_ACTIONS[focusName](id);
      const isInField = focusName === "clickField";
      // Enter in the field of a pending request is a reply; `editDrafts` covers that.
      const prefix = pick(isInField ? [""] : [" ", "\n"]) + generateSentence(pick, isInField ? [" "] : [" ", "\n", ""]);
      await page.keyboard.type(prefix);
      createRequest("Transient?", "--expires=2s");
      pick(END_ACTIONS)(id);
      const middle = generateSentence(pick, [" "]);
      await page.keyboard.type(middle);
      await waitForCard(id, "[data-outcome]");
      for (const other of bystanders) await waitForCard(other, ".armed");
      const suffix = pick(KNOWN_SENTENCES) + generateSentence(pick, [" ", "\n", ""]);
      await page.keyboard.type(suffix);
      assert.deepEqual(submissions, [], JSON.stringify({ focusName, prefix, middle, suffix }));
      if (isInField) assert.equal(await getField(id).inputValue(), prefix + middle + suffix);
    }
    assert.deepEqual(bystanders.map((id) => getRequest(id).state), ["pending", "pending", "pending"]);
  },

  async editDrafts() {
    const [approval, choice, question] = REQUEST_ARGUMENTS.map((args) => createRequest(...args));
    const withdrawn = createRequest("Drop?");
    await page.goto(url);
    await waitForCard(approval, ".armed");
    await getField(approval).fill("Only to staging");
    await getField(choice).fill("Neither");
    await page.reload();
    await waitForCard(withdrawn, ".armed");
    assert.deepEqual([await getButton(approval, "Allow").isDisabled(), await getButton(choice, "eu").isDisabled()], [true, true]);
    await getField(choice).fill(" ");
    assert.equal(await getButton(choice, "eu").isDisabled(), false);

    // Tab and Enter, meant for Send, stay inside a card that has ended.
    await getField(withdrawn).fill("Back up first");
    const position = await getButton(approval, "Deny").boundingBox();
    runDecision("withdraw", withdrawn);
    await waitForCard(withdrawn, "[data-outcome=withdrawn]");
    assert.deepEqual(await getButton(approval, "Deny").boundingBox(), position);
    await waitForCard(question, ".armed");
    await page.keyboard.press("Tab");
    await page.keyboard.press("Enter");
    await page.getByText("Withdrawn. Your draft is kept").waitFor();
    for (const name of ["Decided", "Waiting"]) await page.getByRole("button", { name }).click();
    assert.equal(await getField(withdrawn).inputValue(), "Back up first");
    assert.deepEqual(submissions, []);

    await waitForCard(approval, ".armed");
    await getButton(approval, "Deny").click();
    await waitForCard(approval, "[data-outcome=denied]:not(.has-draft)");
    const { value, reason, text } = getRequest(approval).answer;
    assert.deepEqual([value, reason, text], ["deny", "Only to staging", undefined]);

    await getField(question).fill("  if ready:\n    go()");
    await page.keyboard.press("Enter");
    await waitForCard(question, "[data-outcome=refined]");
    assert.equal(getRequest(question).answer.text, "  if ready:\n    go()");
    await getButton(withdrawn, "Discard draft").click();
    await getCard(withdrawn).waitFor({ state: "detached" });
  },

  async dropCardFromList() {
    const oldest = createRequest("Oldest?");
    await page.goto(url);
    await getField(oldest).fill("Half a thought");
    const newer = Array.from({ length: 100 }, (_, index) => createRequest(`Newer ${index}?`));
    await waitForCard(oldest, "[data-outcome=gone]");
    await page.keyboard.type(", and more");
    runDecision("withdraw", newer[0]);
    await waitForCard(oldest, ".armed:not([data-outcome])");
    await page.keyboard.press("Enter");
    await waitForCard(oldest, "[data-outcome=refined]");
    assert.equal(getRequest(oldest).answer.text, "Half a thought, and more");
  },

  async freezeInbox() {
    await page.goto(url);
    await waitForLink("live");
    process.kill(Number(inboxPid), "SIGSTOP");
    try {
      await waitForLink("offline");
    } finally {
      process.kill(Number(inboxPid), "SIGCONT");
    }
    await waitForLink("live");
  },

  async showOutagesAtPhoneWidth() {
    const ids = ["One?", "Two?", "Three?", "Four?"].map((message) => createRequest(message));
    await page.setViewportSize({ width: 360, height: 640 });
    await page.goto(url);
    await page.locator("#problems .note").nth(1).waitFor();
    await waitForCard(ids[0], ".armed");
    const listCoveredButtons = () =>
      page.evaluate(() => {
        const isCovered = (button) =>
          ["center", "end"].some((block) => {
            button.scrollIntoView({ block });
            const { x, y, width, height } = button.getBoundingClientRect();
            return document.elementFromPoint(x + width / 2, y + height / 2) !== button;
          });
        return [...document.querySelectorAll(".allow, .deny")].filter(isCovered).map((button) => button.textContent);
      });
    assert.deepEqual(await listCoveredButtons(), []);
    await page.getByRole("button", { name: "Show problems (2)" }).click();
    assert.ok((await page.locator("#problems .note").first().boundingBox()).y < 640);

    await page.route("**/api/**", (route) => route.abort("connectionreset"));
    await waitForCard(ids[0], ".armed");
    await getButton(ids[0], "Allow").click();
    await page.getByText("The inbox did not reply").waitFor();
    await waitForLink("offline");
    assert.deepEqual(await listCoveredButtons(), []);
  },
};

const browser = await chromium.launch({
  executablePath: "/usr/bin/chromium",
  args: ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
});
const page = await browser.newPage({ viewport: { width: 1000, height: 1400 } });
const submissions = [];
const pageErrors = [];
page.setDefaultTimeout(90_000);
page.on("pageerror", (error) => pageErrors.push(error.message));
page.on("request", (request) => request.method() === "POST" && submissions.push(request.postDataJSON()));
try {
  await scenarios[scenario]();
  assert.deepEqual(pageErrors, []);
  console.log(`passed ${scenario}`);
} finally {
  await browser.close();
}
