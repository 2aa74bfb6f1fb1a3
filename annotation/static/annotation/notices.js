// What the rating page tells the annotator: the status, messages, progress and the ending.
import { $, drafts, state, unsavedElsewhere } from "./state.js";

export function status(text, kind = "") {
  $("#status").textContent = text;
  $("#status").className = `badge ${kind}`;
}

export function say(text, kind = "") {
  Object.assign($("#message"), { textContent: text, hidden: !text, className: `notice ${kind}` });
}

export function view(name) {
  for (const id of ["loading", "welcome", "consent", "desk", "end"]) $(`#${id}`).hidden = id !== name;
}

// "Saved" is shown only while nothing is left to save, and whatever is left is named on every screen.
export function showUnsaved() {
  const { length } = unsavedElsewhere();
  $("#unsaved").hidden = !length;
  $("#unsaved span").textContent = `Your answers to ${length === 1 ? "one response" : `${length} responses`} are not saved.`;
  if (state.sending) return;
  const left = drafts.list().length, shown = $("#status").textContent;
  if (left && shown !== "Not saved") status("Not saved yet");
  if (!left && shown.startsWith("Not saved")) status("");
}

export function showProgress() {
  const { task, done, most } = state.reply;
  $("#progress").hidden = false;
  Object.assign($("#progress progress"), task?.lesson ? { max: task.lessons, value: task.lesson - 1 } : { max: most || 1, value: done });
  $("#progress span").textContent = task?.lesson ? `Practice ${task.lesson} of ${task.lessons}`
    : task ? `${done} of ${most} done` : `${done} done`;
}

export function showEnd(title, text) {
  view("end");
  $("#end h2").textContent = title;
  $("#end-text").textContent = text;
  $("#review").hidden = !state.reply?.latest || ["closed", "excluded", "consent"].includes(state.reply.end);
  $("#end h2").focus();
  showUnsaved();
}

export function finish() {
  const { end, done, code, late, consent } = state.reply;
  if (consent) {
    view("consent");
    $("#consent-text").textContent = consent.text;
    return $("#consent h2").focus();
  }
  const rated = done ? `You rated ${done} example${done === 1 ? "" : "s"}. ` : "";
  $("#code").hidden = !code;
  $("#code code").textContent = code ?? "";
  if (end === "preview") showEnd("That was the preview", "Nothing was saved.");
  else if (end === "excluded") showEnd("Your part has ended", "The researcher has taken you out of this study, so there is no more to rate and no completion code. Ask whoever sent the link if you think that is a mistake.");
  else if (end === "unearned") showEnd("No example was finished", "The completion code needs at least one finished example, and yours were all skipped or left. Go back and finish one, or return the study on your platform.");
  else if (late || (state.cameLate && end === "closed")) showEnd("Rating has closed", `${rated}Your last answers came after the close. They are stored, and can count if the study reopens.`);
  else if (end === "closed") showEnd("Rating has closed", `${rated}${drafts.list().length ? "" : "Everything that you submitted is stored. "}Thank you.`);
  else showEnd(done ? "Thank you" : "Nothing to rate", `${rated}There is nothing more for you at present.`);
}
