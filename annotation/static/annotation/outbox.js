// Sends one form at a time, and keeps it in the browser until the server has stored it.
// A form names its assignment, so sending it twice counts once.

const address = location.pathname;
const status = document.getElementById("saving");
const LONGEST_PAUSE = 8000;
const LONGEST_WAIT = 20000;

export function unsent() {
  return localStorage.getItem(address);
}

export async function deliver(fields) {
  localStorage.setItem(address, fields);
  say("Saving…");
  for (let pause = 500; ; pause = Math.min(2 * pause, LONGEST_PAUSE)) {
    const response = await request({ method: "POST", body: withCurrentToken(fields) });
    if (response) {
      // Another tab may have put its own form there since.
      if (unsent() === fields) localStorage.removeItem(address);
      say(response.status === 200 ? "Saved" : "Not saved");
      return response.html;
    }
    say("Not saved yet. Trying again; please keep this page open.", "error");
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}

// Signing in to the console changes the token, and the form may be older than that.
function withCurrentToken(fields) {
  const body = new URLSearchParams(fields);
  body.set("csrfmiddlewaretoken", document.cookie.match(/(?:^|; )csrftoken=(\w+)/)?.[1] ?? "");
  return body;
}

// Empty while a bot is still writing, or the server cannot be reached.
export async function fetchPage() {
  const response = await request({});
  if (!response) say("No connection. Trying again; please keep this page open.", "error");
  else if (status.className) say("");
  return response?.html;
}

// Null if it is worth trying again.
async function request(options) {
  const giveUp = new AbortController();
  setTimeout(() => giveUp.abort(), LONGEST_WAIT);
  try {
    const response = await fetch(address, { ...options, signal: giveUp.signal, headers: { "X-Fragment": "1" } });
    const isPassing = response.status >= 500 || [408, 429].includes(response.status);
    return isPassing ? null : { status: response.status, html: await response.text() };
  } catch {
    return null;
  }
}

function say(text, kind = "") {
  status.textContent = text;
  status.className = kind;
}
