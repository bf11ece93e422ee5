// Writing: Enter sends, a draft outlives a reload, and a message shows before the server has answered.

const page = document.getElementById("page");
const BOX = "[name=message], [data-writing] ~ form [name=reply]";
const DRAFT = `draft ${location.pathname}`;

function placeOf({ form }) {
  return `${form.elements.assignment.value} ${form.elements.turn?.value}`;
}

page.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || !event.target.matches(BOX)) return;
  // This Enter confirms a word in an input method. Safari shows that by the key code alone.
  if (event.isComposing || event.keyCode === 229) return;
  event.preventDefault();
  if (event.target.value.trim()) event.target.form.requestSubmit();
});

page.addEventListener("input", ({ target }) => {
  if (target.matches(BOX)) sessionStorage.setItem(DRAFT, JSON.stringify([placeOf(target), target.value]));
});

page.addEventListener("shown", () => {
  const box = page.querySelector(BOX);
  if (!box) return;
  const [place, text] = JSON.parse(sessionStorage.getItem(DRAFT)) ?? [];
  if (place === placeOf(box) && !box.value) box.value = text;
  box.focus({ preventScroll: true });
});

page.addEventListener("sending", ({ target: form }) => {
  const box = form.elements.message;
  if (!box) return;
  const typing = page.querySelector(".typing");
  const bubble = Object.assign(document.createElement("li"), { className: "mine" });
  bubble.append(Object.assign(document.createElement("p"), { dir: "auto", textContent: box.value.trim() }));
  typing.before(bubble);
  typing.hidden = false;
  page.querySelector(".messenger").scrollTop = 0;
  box.value = "";
  box.disabled = true;
});
