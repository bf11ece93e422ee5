// The second half of a double tap does nothing, whatever has come under the finger.

const DOUBLE_TAP = 500; // ms
const REACH = { finger: 40, mouse: 5 }; // px
const LAST_TAP = "last tap"; // stored, because the first half may have loaded this page

let pointer = "mouse";
let lastQuestion;

// Not every browser says of a click what made it.
document.addEventListener("pointerdown", ({ pointerType }) => {
  pointer = pointerType === "mouse" ? "mouse" : "finger";
});

function isSecondHalf({ target, clientX: x, clientY: y, detail }) {
  const [last, at] = [JSON.parse(sessionStorage.getItem(LAST_TAP)), Date.now()];
  const question = target.closest(".question");
  const isChangeOfMind = question && question === lastQuestion;
  const isClose = last && at - last.at < DOUBLE_TAP && Math.hypot(x - last.x, y - last.y) <= REACH[pointer];
  const isDoubleClick = pointer === "mouse" && detail > 1; // by the system's setting, which may be slower
  sessionStorage.setItem(LAST_TAP, JSON.stringify({ x, y, at }));
  if ((isClose || isDoubleClick) && !isChangeOfMind) return true;
  lastQuestion = question;
  return false;
}

function dropSecondHalf(event) {
  const isTap = event.detail > 0 && event.target.closest("a, button, summary, [type=radio]");
  if (!isTap || !isSecondHalf(event)) return;
  event.preventDefault();
  event.stopPropagation();
}

document.addEventListener("click", dropSecondHalf, { capture: true });
