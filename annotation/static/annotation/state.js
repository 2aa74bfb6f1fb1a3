// What the rating page's scripts share: its setup, the drafts, and the task that is in view.
import { Drafts, Stopwatch } from "./saving.js";

export const $ = (selector) => document.querySelector(selector);
export const setup = JSON.parse($("#setup").textContent);
export const drafts = new Drafts(setup.drafts);
export const stopwatch = new Stopwatch();

export const state = {
  reply: null, // the server's latest
  screens: [], // the task's sheets, grouped as they are shown
  at: 0, // the screen in view
  sheets: [], // those in view, with their questions
  questions: [], // in the order that digits answer them
  active: null,
  busy: false,
  underWay: true, // a promise while a save goes on behind the page: whether it succeeded
  lessonPassed: false,
  cameLate: false, // answers that were sent again arrived after the close
  refusal: null, // of the latest request
  sending: null, // the save that waits for its answer
};

export const isAnswered = (sheet) => sheet.criteria[0] in sheet.values;

export const isInView = ({ task, sheet }) =>
  !$("#desk").hidden && task === state.reply?.task?.number && state.sheets.some(({ index }) => index === sheet);
const isBeingSent = ({ task, sheet }) => task === state.sending?.task && state.sending.answers.some((one) => one.sheet === sheet);
export const unsavedElsewhere = () => drafts.list().filter((draft) => !isInView(draft) && !isBeingSent(draft));
