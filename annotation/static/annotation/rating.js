// The rating page's keys and buttons.
import { say, showEnd, showUnsaved, view } from "./notices.js";
import { holding, request } from "./requests.js";
import { activate, changed, moveTo, receive, showScreen } from "./screen.js";
import { $, drafts, isAnswered, setup, state, unsavedElsewhere } from "./state.js";
import { leave, open, resume, submit } from "./submitting.js";

function onKey(event) {
  const { key, target } = event;
  if ($("#desk").hidden || $("#skipping").open || event.altKey || event.isComposing) return;
  const chord = event.ctrlKey || event.metaKey;
  if (key === "Enter") {
    if (!chord && target.matches("textarea, button:not(#submit)")) return;
    event.preventDefault();
    if (event.repeat) return;
    const following = state.questions[state.questions.indexOf(state.active) + 1];
    const goesOn = state.active?.takesSeveralKeys && state.active.value !== undefined && following?.value === undefined;
    return goesOn && following ? moveTo(following) : submit();
  }
  if (chord || state.busy || (event.repeat && !key.startsWith("Arrow")) || target.matches("textarea, [type=number]")) return;
  if (key === "Backspace") {
    event.preventDefault();
    return moveTo(state.questions[Math.max(0, (state.active ? state.questions.indexOf(state.active) : state.questions.length) - 1)]);
  }
  // By position too, for keyboards whose digits need Shift.
  const digit = /^\d$/.test(key) ? key : /^Digit(\d)$/.exec(event.code)?.[1];
  if (!state.active || state.active.element.disabled) return;
  if (!state.active.press({ key: key.toLowerCase(), digit: Number(digit), shift: event.shiftKey })) return;
  event.preventDefault();
  changed(state.sheets.find((sheet) => sheet.index === state.active.sheet));
  if (state.active.takesSeveralKeys) return;
  const later = state.questions.slice(state.questions.indexOf(state.active) + 1);
  const next = later.find((one) => one.problem.textContent) ?? later[0];
  moveTo(next?.waiting ? state.questions.find((one) => one.value === undefined) : next);
}

const questionAt = (target) => state.questions.find((question) => question.element.contains(target) || question.response?.contains(target));

addEventListener("keydown", onKey);
$("#sheets").addEventListener("input", ({ target }) => changed(state.sheets.find((sheet) => sheet.element.contains(target))));
$("#sheets").addEventListener("focusin", ({ target }) => target.closest(".question") && activate(questionAt(target)));
$("#sheets").addEventListener("pointerdown", ({ target }) => questionAt(target) && activate(questionAt(target)));
$("#sheets").addEventListener("click", ({ target, pointerType }) => {
  // Arrow keys click too, and must stay within their question.
  if (target.type === "radio" && pointerType) activate(state.questions.find((one) => one.value === undefined));
});
$("#form").onsubmit = (event) => {
  event.preventDefault();
  submit();
};
$("#back").onclick = () => leave(() => (state.at ? showScreen(state.at - 1) : open(state.reply.task.number - 1)));
// What is on the page must be what was sent, however long the answer takes.
for (const touch of ["click", "pointerdown", "beforeinput", "keydown"]) {
  $("#sheets").addEventListener(touch, (event) => state.busy && event.key !== "Tab" && event.preventDefault());
}
$("#latest").onclick = resume;
$("#review").onclick = () => leave(() => open(state.reply.latest));
$("#show-unsaved").onclick = () => leave(() => {
  const [draft] = unsavedElsewhere();
  return draft ? open(draft.task, draft.sheet) : showUnsaved();
});
$("#discard-unsaved").onclick = () => {
  if (state.busy) return;
  for (const { task, sheet } of unsavedElsewhere()) drafts.set(task, sheet, null);
  showUnsaved();
};
$("#replace").onclick = () => {
  for (const sheet of state.sheets) sheet.was = sheet.stored;
  submit();
};
$("#discard").onclick = () => !state.busy && holding(() => {
  for (const { index } of state.sheets) drafts.set(state.reply.task.number, index, null);
  state.refusal = null;
  showScreen(state.at);
});
addEventListener("storage", showUnsaved);
// Without storage, drafts would go with the page.
addEventListener("beforeunload", (event) => !setup.preview && !drafts.key && drafts.list().length && event.preventDefault());
$("#comment").onclick = () => {
  for (const sheet of state.sheets) sheet.comment.hidden = false;
  (state.sheets.find((sheet) => sheet.index === state.active?.sheet) ?? state.sheets[0]).comment.focus();
};
$("#skip").onclick = () => !state.busy && $("#skipping").showModal();
$("#skipping form").onsubmit = async ({ submitter }) => {
  if (submitter.value !== "skip") return;
  const { number, sheets: skipped } = state.reply.task;
  const next = await holding(async () => {
    const answered = state.reply.task.sheets.filter(isAnswered).length;
    const answer = await request({ do: "skip", task: number, reason: $("#reason").value, answered });
    if (state.refusal?.stale) {
      const reason = state.refusal.message;
      await open(number);
      say(reason, "error");
    }
    return answer;
  });
  if (!next) return;
  for (const index of skipped.keys()) drafts.set(number, index, null);
  $("#reason").value = "";
  receive(next);
};
$("#agree").onclick = () => leave(async () => receive(await request({ do: "agree", consent: state.reply.consent.digest })));
$("#decline").onclick = () => showEnd("You have not agreed", "Nothing more is asked of you. You can close this page, or reload it to read the text again.");
$("#help").onclick = () => {
  view("welcome");
  $("#welcome h2").focus();
};
$("#start").onclick = () => {
  $("#start").textContent = "Go on";
  if (!state.reply?.task) return resume();
  view("desk");
  state.sheets[0].response.focus();
};

if (setup.begun) resume();
else {
  view("welcome");
  $("#start").focus();
}
