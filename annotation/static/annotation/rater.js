// Makes the plain forms quick: one key or tap per answer, and the next item without a page load.

import "./chat.js";
import { deliver, fetchPage, unsent } from "./outbox.js";
import { askFor, firstOpenQuestion, isInstant, showDueQuestions } from "./questions.js";

const page = document.getElementById("page");
const signals = { pasted: 0, away: 0, keystrokes: 0 };
let sending = false;
let refreshTimer;
let shownAt = 0;
let strayKeyAt = -Infinity;

function prepare() {
  for (const form of page.querySelectorAll("form:has(.question)")) {
    showDueQuestions(form);
    form.toggleAttribute("data-instant", isInstant(form));
  }
  shownAt = performance.now();
  planRefresh();
  page.dispatchEvent(new CustomEvent("shown", { bubbles: true }));
}

function planRefresh() {
  clearTimeout(refreshTimer);
  const waiting = page.querySelector("[data-refresh]");
  if (!waiting) return;
  // A reply is asked for often at first, and the asking never adds more than a sixth to the wait.
  const eager = Math.min(Math.max((performance.now() - shownAt) / 6, 25), 500);
  refreshTimer = setTimeout(refresh, "replyDue" in waiting.dataset ? eager : 1000 * waiting.dataset.refresh);
}

function show(html) {
  page.innerHTML = html;
  // Moving the focus has a screen reader start on the new item.
  const start = page.querySelector("[autofocus]") ?? page.querySelector("h1");
  start?.focus({ preventScroll: true });
  (page.querySelector("[data-scroll-here]") ?? document.body).scrollIntoView();
  prepare();
}

async function refresh() {
  const askedAt = performance.now();
  const html = await fetchPage();
  if (sending || shownAt > askedAt) return;
  const isNew = html && !(html.includes("data-refresh") && textOf(html) === page.textContent.trim());
  if (isNew) show(html);
  else planRefresh();
}

function textOf(html) {
  return new DOMParser().parseFromString(html, "text/html").body.textContent.trim();
}

async function send(fields) {
  sending = true;
  clearTimeout(refreshTimer);
  const html = await deliver(fields);
  sending = false;
  history.replaceState(null, "", location.pathname);
  show(html);
}

function choose(input) {
  strayKeyAt = -Infinity;
  input.checked = true;
  showDueQuestions(input.form);
  const next = firstOpenQuestion(input.form);
  if (next) next.scrollIntoView({ block: "nearest" });
  else if (isInstant(input.form)) input.form.requestSubmit();
}

page.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.hasAttribute("data-quick")) return;
  event.preventDefault();
  if (sending) return;
  const open = firstOpenQuestion(form, ":not([data-optional])");
  if (open) return askFor(open);
  const fields = new URLSearchParams(new FormData(form, event.submitter));
  for (const slider of form.querySelectorAll("[data-untouched]")) fields.delete(slider.name);
  for (const name in signals) {
    fields.set(name, signals[name]);
    signals[name] = 0;
  }
  const boxes = [...form.querySelectorAll("textarea:enabled")];
  fields.set("text_length", boxes.map((box) => box.value).join("").length);
  form.setAttribute("aria-busy", "true");
  form.dispatchEvent(new CustomEvent("sending", { bubbles: true }));
  send(fields.toString());
});

// Stopping early would overtake an answer that is still on its way.
document.addEventListener("submit", (event) => sending && event.preventDefault());

page.addEventListener("click", (event) => {
  if (event.target.type !== "radio") return;
  // The second half of a double click would land on the next item.
  if (sending || event.detail > 1) event.preventDefault();
  else if (event.detail === 1) choose(event.target);
  // Arrow keys and screen readers pass through options, so they confirm with the button.
  else event.target.form.querySelector("button").classList.add("needed");
});

for (const type of ["input", "pointerdown"]) {
  page.addEventListener(type, ({ target }) => {
    target.removeAttribute("data-untouched");
    if (target.form) showDueQuestions(target.form);
  });
}

document.addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("textarea, input[type=text]");
  if (isTyping || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  if (isStillWriting(event) || sending) return;
  if (event.key === "Enter" && event.target.matches("a, button, summary")) return;
  const form = page.querySelector("form:has(.question)");
  const question = form && (firstOpenQuestion(form) ?? form.querySelector(".question"));
  const option = question?.querySelector(keyed(event.key));
  if (option) choose(option);
  else page.querySelector(`:is(a, button)${keyed(event.key)}`)?.click();
});

function keyed(key) {
  return `[data-key="${CSS.escape(key.toLowerCase())}"]`;
}

// Someone who types on after sending must not label the reply with a stray "n".
function isStillWriting({ key, timeStamp }) {
  if (key.length > 1 || !page.querySelector(".theirs")) return false;
  const isShortcut = page.querySelector(keyed(key));
  if (!isShortcut || timeStamp - strayKeyAt < 700) strayKeyAt = timeStamp;
  return strayKeyAt === timeStamp;
}

page.addEventListener("paste", () => signals.pasted++);
// Edits are counted and not keys, as phones and input methods report no keys.
page.addEventListener("input", ({ target }) => (signals.keystrokes += target.matches("textarea")));
window.addEventListener("blur", () => signals.away++);

document.documentElement.classList.add("scripted");
prepare();
if (unsent()) send(unsent());
