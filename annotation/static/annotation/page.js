// Replaces the page's content without a page load. Others hear of it by `leaving`, `shown` and `saved`.

import { deliver, fetchPage, pollPage, say } from "./outbox.js";

export const page = document.getElementById("page");

let isWaiting = false;
let refreshTimer;
let shownAt = 0;
let shownText = "";

// Whether the page is about to be replaced.
export function isBusy() {
  return isWaiting;
}

export function begin() {
  shownAt = performance.now();
  shownText = textOf(page.innerHTML);
  announce("shown");
  planRefresh();
}

export async function send(fields, summary = "") {
  const { html, isSaved } = await waitFor(deliver(fields));
  if (isSaved) announce("saved", fields);
  say(isSaved ? `Saved${summary && ` your last answer: ${summary}`}` : "Not saved");
  show(html);
}

export async function visit(query) {
  show(await waitFor(fetchPage(query)));
}

async function waitFor(response) {
  isWaiting = true;
  clearTimeout(refreshTimer);
  const result = await response;
  isWaiting = false;
  history.replaceState(null, "", location.pathname);
  return result;
}

function show(html, { keepsRefusal = false } = {}) {
  const refusal = keepsRefusal && page.querySelector("#notice[data-saved=no]");
  announce("leaving");
  page.innerHTML = html;
  if (refusal) page.prepend(refusal);
  // Moving the focus has a screen reader start on the new item.
  (page.querySelector("[autofocus]") ?? page.querySelector("h1"))?.focus({ preventScroll: true });
  document.body.scrollIntoView();
  begin();
}

function planRefresh() {
  clearTimeout(refreshTimer);
  const waiting = page.querySelector("[data-refresh]");
  if (!waiting || isWaiting) return;
  // A reply is asked for often at first, and the asking never adds more than a sixth to the wait.
  const eager = Math.min(Math.max((performance.now() - shownAt) / 6, 25), 500);
  refreshTimer = setTimeout(refresh, "replyDue" in waiting.dataset ? eager : 1000 * waiting.dataset.refresh);
}

async function refresh() {
  const askedAt = performance.now();
  const html = await pollPage();
  if (isWaiting || shownAt > askedAt) return;
  const isNew = html && !(html.includes("data-refresh") && textOf(html) === shownText);
  // A refusal may hold the only copy of what the rater wrote.
  if (isNew) show(html, { keepsRefusal: true });
  else planRefresh();
}

function textOf(html) {
  const { body } = new DOMParser().parseFromString(html, "text/html");
  body.querySelector("#notice")?.remove();
  return body.textContent.trim();
}

function announce(name, detail) {
  page.dispatchEvent(new CustomEvent(name, { detail, bubbles: true }));
}
