// Which of a form's questions are due and which are answered. The server checks the same.

function answerTo(question) {
  if (!question || question.disabled) return "";
  return question.querySelector(":checked, textarea, [type=number]")?.value.trim() ?? "";
}

export function showDueQuestions(form) {
  forgetAsking(form);
  for (const question of form.querySelectorAll("[data-requires]")) {
    const earlier = form.querySelector(`[data-name="${question.dataset.requires}"]`);
    const isDue = question.dataset.when.split("\n").includes(answerTo(earlier));
    question.hidden = question.disabled = !isDue;
    if (!isDue) for (const chosen of question.querySelectorAll(":checked")) chosen.checked = false;
  }
}

export function firstOpenQuestion(form, filter = "") {
  return [...form.querySelectorAll(`.question:enabled${filter}`)].find((question) => !answerTo(question));
}

// Whether the last tap can send the form. A correction starts full, so it waits for the button.
export function isInstant(form) {
  return !form.querySelector(".text, .slider, [data-optional], [value=correct]");
}

export function choose(option) {
  option.checked = true;
  showDueQuestions(option.form);
  firstOpenQuestion(option.form)?.scrollIntoView({ block: "nearest" });
}

export function sendIfDone(form) {
  if (isInstant(form) && !firstOpenQuestion(form)) form.requestSubmit();
}

export function summarise(form) {
  return [...form.querySelectorAll(".question:not(.text)")].map(answerTo).filter(Boolean).join(", ");
}

// The focus alone would show nothing to someone who taps.
export function askFor(question) {
  forgetAsking(question.form);
  question.insertAdjacentHTML("beforeend", '<p class="error" role="alert">Please answer this question.</p>');
  question.querySelector("input, textarea").focus({ preventScroll: true });
  question.scrollIntoView({ block: "center" });
}

function forgetAsking(form) {
  form.querySelector(".question > .error")?.remove();
}
