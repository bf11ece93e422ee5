// Sends one form at a time, and keeps it in the browser until the server has stored it.
// A form names its assignment, so sending it twice counts once.

const address = location.pathname;
const status = document.getElementById("saving");
const LONGEST_PAUSE = 8000;

export function unsent() {
  return localStorage.getItem(address);
}

export async function deliver(fields) {
  localStorage.setItem(address, fields);
  say("Saving…");
  for (let pause = 500; ; pause = Math.min(2 * pause, LONGEST_PAUSE)) {
    const response = await request({ method: "POST", body: new URLSearchParams(fields) });
    if (response && response.status < 500 && response.status !== 429) {
      localStorage.removeItem(address);
      say(response.status === 200 ? "Saved" : "Not saved");
      return response.html;
    }
    say("Not saved yet. Trying again; please keep this page open.", "error");
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}

// Null while a bot is still writing, or the server cannot be reached.
export async function fetchPage() {
  const response = await request({});
  if (!response || response.status >= 500) say("No connection. Trying again; please keep this page open.", "error");
  else if (status.className) say("");
  return response?.status === 200 ? response.html : null;
}

async function request(options) {
  try {
    const signal = AbortSignal.timeout(20000);
    const response = await fetch(address, { ...options, signal, headers: { "X-Fragment": "1" } });
    return { status: response.status, html: await response.text() };
  } catch {
    return null;
  }
}

function say(text, kind = "") {
  status.textContent = text;
  status.className = kind;
}
