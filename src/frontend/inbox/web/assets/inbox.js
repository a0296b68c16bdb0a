// @ts-check
// The inbox renders and escapes all HTML. This script places it, and keeps a press from reaching the wrong request:
// a card never changes or moves by itself, and one that has only just come to where it is takes no answer.
// No printable key focuses or presses a control, so text answers a request only from that request's reply field.

/**
 * @typedef {{key: string, html: string}} Card
 * @typedef {{key: string, state: string, label: string, is_unpushed: boolean}} Outcome
 * @typedef {{version: number, waiting: Card[], omitted: number, outcomes: Outcome[], panes: Record<string, string>}} State
 * @typedef {{value: string, reason?: string} | {option: number} | {text: string}} Answer
 */

/** Longer than it takes to notice a change and hold back a click. */
const ARMING_MS = 800;
/** How long the last outcome stays once nothing is waiting. */
const LINGER_MS = 4000;
const RETRY_MS = 1000;
/** The inbox responds to a poll within 4 s, so a longer silence means that it is frozen or unreachable. */
const POLL_TIMEOUT_MS = 10000;
/** Allows for two syncs and a touch of a hardware key. */
const ANSWER_TIMEOUT_MS = 180000;
const TOAST_MS = 12000;
const VIEWS = ["waiting", "decided", "handovers", "setup"];

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @param {string} selector @param {ParentNode} root */
const all = (selector, root = document) => /** @type {HTMLElement[]} */ ([...root.querySelectorAll(selector)]);
/** @param {EventTarget | null} target @param {string} selector @returns {HTMLElement | null} */
const closest = (target, selector) => (target instanceof Element ? target.closest(selector) : null);
const openCards = () => all(".card:not([data-outcome])");
/** @param {HTMLElement} card */
const getReplyField = (card) => /** @type {HTMLTextAreaElement} */ (card.querySelector("textarea"));
/** @param {HTMLElement} card */
const getDraftKey = (card) => `draft-${card.dataset.key}`;

/** @type {Map<string, string>} The HTML that each pane shows. */
const shownPanes = new Map();
/** @type {WeakMap<HTMLElement, number>} */
const armingTimers = new WeakMap();
/** @type {WeakMap<HTMLElement, string>} The reply field's text when this page answered the card. */
const submittedTexts = new WeakMap();
let view = "waiting";
let lingerTimer = 0;
let toastTimer = 0;

// A fragment is sent to no server. Unlike a cookie, this storage is not shared with other ports of the same host.
if (location.hash) {
  sessionStorage.setItem("token", location.hash.slice(1));
  history.replaceState(null, "", "/");
}
addEventListener("hashchange", () => location.reload());

/** @param {string} path @param {object} [body] */
function call(path, body) {
  const headers = { Authorization: `Bearer ${sessionStorage.getItem("token")}`, "Content-Type": "application/json" };
  const signal = AbortSignal.timeout(body ? ANSWER_TIMEOUT_MS : POLL_TIMEOUT_MS);
  return fetch(path, body ? { method: "POST", headers, signal, body: JSON.stringify(body) } : { headers, signal });
}

async function follow() {
  let after = "";
  for (;;) {
    try {
      const response = await call(`/api/state${after}`);
      if (response.status === 401) return lock();
      /** @type {State} */
      const state = await response.json();
      render(state);
      link("live");
      after = `?after=${state.version}`;
    } catch {
      link("offline");
      after = "";
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
}

/** @param {"live" | "offline" | "locked"} state */
function link(state) {
  byId("link").dataset.state = byId("link").textContent = document.body.dataset.link = state;
}

function lock() {
  link("locked");
  for (const section of all("main > section")) section.hidden = section.id !== "locked";
}

/** @param {State} state */
function render(state) {
  const isFirst = shownPanes.size === 0;
  const waiting = new Set(state.waiting.map((card) => card.key));
  for (const card of all(".card")) {
    const outcome = state.outcomes.find(({ key }) => key === card.dataset.key);
    const isWaiting = waiting.has(card.dataset.key ?? "");
    card.classList.toggle("is-unpushed", outcome?.is_unpushed ?? false);
    if (outcome) settle(card, outcome.state, outcome.label);
    else if (!isWaiting && !card.dataset.outcome) settle(card, "gone", "No longer listed");
    else if (isWaiting && card.dataset.outcome) reopenCard(card);
  }
  const shown = new Set(openCards().map((card) => card.dataset.key));
  for (const { html } of state.waiting.filter(({ key }) => !shown.has(key))) add(html, !isFirst);

  for (const [id, html] of Object.entries(state.panes)) {
    if (shownPanes.get(id) === html) continue;
    shownPanes.set(id, html);
    const unfolded = new Set(all("details[open]", byId(id)).map((details) => details.dataset.key));
    byId(id).innerHTML = html;
    for (const details of all("details", byId(id))) details.toggleAttribute("open", unfolded.has(details.dataset.key));
  }
  const problemCount = byId("problems").childElementCount;
  byId("problem-count").hidden = problemCount === 0;
  byId("problem-count").textContent = `⚠ ${problemCount}`;
  byId("problem-count").ariaLabel = byId("problem-count").title = `Show problems (${problemCount})`;
  const total = waiting.size + state.omitted;
  byId("count").textContent = total > 99 ? "99+" : `${total}`;
  byId("count").classList.toggle("some", total > 0);
  byId("omitted").textContent = state.omitted ? `${state.omitted} older requests follow as you answer these.` : "";
  document.title = `${total ? `(${total}) ` : ""}Inbox · majordomus`;
  if (isFirst) show(view);
  refresh();
}

/** Arrivals go below the rest, where they move nothing. @param {string} html @param {boolean} isArrival */
function add(html, isArrival) {
  byId("cards").insertAdjacentHTML("beforeend", html);
  const card = /** @type {HTMLElement} */ (byId("cards").lastElementChild);
  getReplyField(card).value = sessionStorage.getItem(getDraftKey(card)) ?? "";
  updateDraft(card);
  disarm(card);
  if (!isArrival) return;
  card.classList.add("unseen");
  sight.observe(card);
  byId("spoken").textContent = `New request: ${card.ariaLabel}`;
}

const sight = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    target.classList.remove("unseen");
    sight.unobserve(target);
  }
  byId("below").hidden = view !== "waiting" || !document.querySelector(".unseen");
});

/** The page scrolls under the pointer, so a second click must find nothing ready. @param {HTMLElement} [target] */
function scrollToElement(target) {
  openCards().forEach(disarm);
  target?.focus();
}

/** @param {HTMLElement} card */
function disarm(card) {
  card.classList.remove("armed");
  clearTimeout(armingTimers.get(card));
  armingTimers.set(card, setTimeout(() => card.classList.toggle("armed", !document.hidden), ARMING_MS));
}

/** A settled card keeps its place and its size. @param {HTMLElement} card @param {string} state @param {string} label */
function settle(card, state, label) {
  const isNewlySettled = !card.dataset.outcome;
  card.dataset.outcome = state;
  card.classList.remove("unseen");
  all(".label", card)[0].textContent = all(".label", card)[0].title = label;
  if (!isNewlySettled) return;
  updateDraft(card);
  if (!card.contains(document.activeElement)) return;
  // The stamp of a tall card may be scrolled out of view.
  if (card.matches(".has-draft")) toast(`${label}. Your draft is kept, and was not sent.`);
  else card.focus({ preventScroll: true });
  // A Tab and an Enter that were meant for this card would now reach the next one.
  if (!submittedTexts.has(card)) openCards().forEach(disarm);
}

/** Reopens a card that dropped off the list and is back, with its draft. @param {HTMLElement} card */
function reopenCard(card) {
  delete card.dataset.outcome;
  submittedTexts.delete(card);
  all(".label", card)[0].textContent = "Signing…";
  updateDraft(card);
  disarm(card);
}

/** Stores unsent text, and disables the buttons that would drop it. @param {HTMLElement} card */
function updateDraft(card) {
  const field = getReplyField(card);
  const hasText = field.value.trim() !== "";
  const isUnsent = hasText && field.value.trim() !== submittedTexts.get(card)?.trim();
  // A focused field stays even while empty, so that it receives the text that is about to be typed.
  card.classList.toggle("has-draft", isUnsent || (document.activeElement === field && !submittedTexts.has(card)));
  for (const button of all(".allow, .option", card)) {
    button.toggleAttribute("disabled", hasText);
    button.title = hasText ? "Send or delete your text first" : "";
  }
  if (isUnsent) sessionStorage.setItem(getDraftKey(card), field.value);
  else sessionStorage.removeItem(getDraftKey(card));
}

/** @param {HTMLElement} card */
function discardCard(card) {
  sessionStorage.removeItem(getDraftKey(card));
  card.remove();
  openCards().forEach(disarm);
  refresh();
}

const listRemovableCards = () => all(".card[data-outcome]:not(.has-draft)");

function tidy() {
  for (const card of listRemovableCards()) card.remove();
  openCards().forEach(disarm);
  refresh();
}

function refresh() {
  const [cards, removableCount] = [all(".card").length, listRemovableCards().length];
  byId("idle").hidden = cards > 0;
  byId("foot").hidden = cards === 0;
  byId("tidy").hidden = removableCount === 0;
  // Polls repeat within LINGER_MS, so a running timer is not restarted.
  if (cards > 0 && removableCount === cards && !document.querySelector(".is-unpushed")) {
    lingerTimer ||= setTimeout(tidy, LINGER_MS);
  } else {
    clearTimeout(lingerTimer);
    lingerTimer = 0;
  }
  tellTimes();
}

function tellTimes() {
  const words = new Intl.RelativeTimeFormat("en");
  /** @type {[Intl.RelativeTimeFormatUnit, number][]} */
  const units = [["day", 86400], ["hour", 3600], ["minute", 60]];
  for (const time of all("time")) {
    const date = new Date(time.getAttribute("datetime") ?? "");
    const seconds = (date.getTime() - Date.now()) / 1000;
    const [unit, size] = units.find(([, size]) => Math.abs(seconds) >= size) ?? ["second", 1];
    const isJustNow = unit === "second" && !time.closest(".expiry");
    const relative = isJustNow ? "just now" : words.format(Math.trunc(seconds / size), unit);
    time.title = date.toLocaleString();
    time.textContent = time.matches(".absolute") ? time.title : relative;
  }
}

/** @param {string} name */
function show(name) {
  view = name;
  for (const id of VIEWS) byId(id).hidden = id !== name;
  for (const tab of all("[data-view]")) tab.ariaCurrent = tab.dataset.view === name ? "page" : null;
  byId("below").hidden = true;
  tidy();
}

/** @param {string} text */
function toast(text) {
  byId("toast").textContent = text;
  byId("toast").hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (byId("toast").hidden = true), TOAST_MS);
}

/** @param {HTMLElement} card @param {Answer} answer */
async function send(card, answer) {
  if (!card.matches(".armed:not([data-outcome], .signing)")) return;
  card.classList.add("signing");
  submittedTexts.set(card, getReplyField(card).value);
  if (document.activeElement !== getReplyField(card)) card.focus({ preventScroll: true });
  byId("toast").hidden = true;
  let error = "";
  try {
    const response = await call("/api/answer", { key: card.dataset.key, answer });
    if (!response.ok) error = `Not answered: ${await response.text()}`;
  } catch {
    error = "The inbox did not reply, so your answer may not have been stored.";
  }
  if (error) {
    toast(error);
    submittedTexts.delete(card);
  }
  card.classList.remove("signing");
  updateDraft(card);
  refresh();
}

/** @param {HTMLElement} card */
function sendText(card) {
  const field = getReplyField(card);
  if (field.value.trim()) send(card, { text: field.value });
  else field.focus();
}

/** Only a denial can carry text; `updateDraft` disables Allow. @param {HTMLElement} card @param {string} value */
function sendVerdict(card, value) {
  const reason = getReplyField(card).value;
  send(card, reason.trim() ? { value, reason } : { value });
}

/** Moves the focus off a button, so that a later Space or Enter cannot press it. */
function releaseButtonFocus() {
  const button = closest(document.activeElement, "main button");
  button?.blur();
  closest(button, ".card")?.focus({ preventScroll: true });
}

/** @type {HTMLElement | null} A click counts only if the button was ready when it went down. */
let pressed = null;
addEventListener("pointerdown", (event) => (pressed = closest(event.target, ".armed button")));

// A pointer never leaves the focus on a card's button: the press may be cancelled, or ignored as too early.
addEventListener("mousedown", (event) => {
  const card = closest(closest(event.target, "button"), ".card");
  if (!card) return;
  event.preventDefault();
  card.focus({ preventScroll: true });
});
addEventListener("blur", releaseButtonFocus);

addEventListener("click", (event) => {
  const button = closest(event.target, "button");
  const card = closest(button, ".card");
  if (closest(event.target, "#toast")) byId("toast").hidden = true;
  if (!button) return;
  if (button.dataset.view) show(button.dataset.view);
  else if (button.id === "tidy") tidy();
  else if (button.id === "below") scrollToElement(all(".unseen")[0]);
  else if (button.id === "problem-count") scrollToElement(byId("notices"));
  else if (card && button.matches(".discard")) discardCard(card);
  else if (!card || (event.detail > 0 && button !== pressed)) return;
  else if (button.dataset.value) sendVerdict(card, button.dataset.value);
  else if (button.dataset.option) send(card, { option: Number(button.dataset.option) });
  else sendText(card);
});

for (const type of ["input", "focusout"]) {
  addEventListener(type, (event) => {
    const card = closest(closest(event.target, "textarea"), ".card");
    if (!card) return;
    updateDraft(card);
    refresh();
  });
}

/** Keys that leave the focus on a button: those that reach it, press it, or only modify another key. */
const BUTTON_KEYS = new Set(["Tab", "Enter", " ", "Shift", "Control", "Alt", "Meta", "CapsLock", "Insert"]);

// j and k focus a card, where no key answers. Only Tab or a pointer reaches a button or a reply field.
addEventListener("keydown", (event) => {
  const card = closest(event.target, ".card");
  if (!BUTTON_KEYS.has(event.key) && !event.key.startsWith("Arrow")) releaseButtonFocus();
  if (event.isComposing) return;
  if (event.key === "Enter" && event.repeat) return event.preventDefault();
  if (card && event.key === "Escape") return card.focus();
  if (card && event.target instanceof HTMLTextAreaElement) {
    if (event.key !== "Enter" || event.shiftKey || card.dataset.outcome) return;
    if (matchMedia("(pointer: coarse)").matches) return;
    event.preventDefault();
    return sendText(card);
  }
  if (event.ctrlKey || event.metaKey || event.altKey || view !== "waiting") return;
  const cards = all(".card").filter((other) => other === card || other.matches(":not([data-outcome]), .has-draft"));
  const step = { j: 1, k: -1 }[event.key];
  const target = step && cards[card ? cards.indexOf(card) + step : 0];
  if (!target) return;
  event.preventDefault();
  target.focus();
});

// What arrived while the page was out of sight has not been read yet.
document.addEventListener("visibilitychange", () => openCards().forEach(disarm));
setInterval(tellTimes, 1000);
follow();
