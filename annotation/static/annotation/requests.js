// The rating page's requests, one at a time, with the status that goes with each.
import { say, showEnd, showUnsaved, status } from "./notices.js";
import { Refusal, send } from "./saving.js";
import { $, drafts, isAnswered, setup, state } from "./state.js";

// Gives the reply, or null if the server refused.
export async function request(message) {
  if (setup.preview) return rehearse(message);
  const saving = message.do === "save";
  state.refusal = null;
  if (saving) {
    state.sending = message;
    status("Saving…");
  }
  try {
    const answer = await send(setup.address, { ahead: true, ...message }, () => {
      status(saving ? "Not saved" : "No connection", "failed");
      say(`The server can't be reached. Trying again${saving ? "; your answers are kept here" : ""}.`, "error");
      if ($("#desk").hidden) $("#trouble").hidden = false;
    });
    if ($("#status").classList.contains("failed")) say("");
    if (saving) status("Saved", "done");
    else if ($("#status").textContent === "No connection") status("");
    return answer;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    state.refusal = error;
    status(saving ? "Not saved" : "", saving ? "failed" : "");
    if ($("#desk").hidden) showEnd("Rating has stopped", error.message);
    else say(error.message, "error");
    return null;
  } finally {
    for (const sent of message.answers ?? []) drafts.settle(message.task, sent, !state.refusal);
    state.sending = null;
    $("#trouble").hidden = true;
    // A stored answer moves the page on, and the next screen does this itself.
    if (state.refusal || !saving) showUnsaved();
  }
}

// Holds the page still until `work` is done. It waits its turn behind a save that is under way,
// and is dropped if that one fails.
export async function holding(work) {
  state.busy = true;
  try {
    return (await state.underWay) ? await work() : null;
  } finally {
    state.busy = false;
  }
}

export const ask = (message) => holding(() => request(message));

function rehearse({ answers = [], do: action }) {
  const { task } = setup.preview;
  for (const { sheet, values, comment } of answers) {
    Object.assign(task.sheets[sheet], { values, comment });
    drafts.set(task.number, sheet, null);
  }
  if (action !== "skip" && (action !== "save" || !task.sheets.every(isAnswered))) return setup.preview;
  return { end: "preview", latest: 1, done: 1, most: setup.preview.most };
}
