// The answer is in a number box, which can be empty as a slider cannot. The slider fills it in.

import { page } from "./page.js";

let grasp = null; // the slider under a finger, and the answer before it was touched

function boxOf(slider) {
  return slider.closest(".question").querySelector("[type=number]");
}

function setAnswer(slider, value) {
  boxOf(slider).value = value;
  boxOf(slider).dispatchEvent(new Event("input", { bubbles: true }));
}

function followBoxes() {
  for (const slider of page.querySelectorAll("[type=range]")) {
    slider.value = boxOf(slider).value;
    slider.toggleAttribute("data-untouched", !boxOf(slider).value);
  }
}

page.addEventListener("shown", followBoxes);

page.addEventListener("input", ({ target }) => {
  if (target.type === "range" && !grasp?.hasScrolled) setAnswer(target, target.value);
  else followBoxes();
});

page.addEventListener("pointerdown", ({ target }) => {
  grasp = target.type === "range" ? { slider: target, answer: boxOf(target).value } : null;
});

// A tap on the very middle moves nothing, and is an answer all the same.
page.addEventListener("pointerup", () => {
  if (grasp) setAnswer(grasp.slider, grasp.slider.value);
  grasp = null;
});

// The browser has taken the touch for scrolling, after it let it move the slider.
page.addEventListener("pointercancel", () => {
  if (!grasp) return;
  grasp.hasScrolled = true;
  setAnswer(grasp.slider, grasp.answer);
});

page.addEventListener("keydown", () => (grasp = null));
