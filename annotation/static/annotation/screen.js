// Shows a task's sheets, and keeps track of the questions and answers on them.
import { drawScene, drawSheet } from "./drawing.js";
import { finish, say, showProgress, showUnsaved, status, view } from "./notices.js";
import { ask } from "./requests.js";
import { sameAnswers } from "./saving.js";
import { $, drafts, isAnswered, isInView, setup, state, stopwatch } from "./state.js";

const scripts = await Promise.all(Object.values(setup.criteria).map(({ script }) => import(script)));
const answerTypes = Object.assign({}, ...scripts.map((script) => script.default));

// It starts at the screen with `sheet`, or else at the work to do.
export function receive(next, sheet) {
  if (!next) return;
  const sameScene = state.reply?.task && next.task?.number === state.reply.task.number && !next.task.lesson;
  state.reply = next;
  const { task } = state.reply;
  showProgress();
  if (!task) return finish();
  for (const [index, stored] of task.sheets.entries()) {
    const draft = drafts.get(task.number, index);
    if (draft && sameAnswers(draft, stored)) drafts.set(task.number, index, null);
  }

  const all = [...task.sheets.keys()];
  const passes = [false, true].map((second) => all.filter((index) => task.sheets[index].second === second));
  state.screens = setup.sideBySide ? passes.filter((pass) => pass.length) : all.map((index) => [index]);
  const open = state.screens.findIndex((one) => one.some((index) => !isAnswered(task.sheets[index])));
  view("desk");
  if (!sameScene) {
    const fetchFacts = async () => !state.busy && (await ask({ do: "facts", task: task.number }))?.facts;
    $("#scene").replaceChildren(...drawScene(task.scene, task.number && !setup.preview && fetchFacts));
  }
  const last = open < 0 ? state.screens.length - 1 : open;
  const screen = state.screens.findIndex((one) => one.includes(sheet));
  showScreen(screen < 0 ? last : Math.min(screen, last));
  if (!sameScene) {
    $(".talk .scroll").scrollTop = 1e6;
    scrollTo(0, 0);
  }
}

export function showScreen(screen) {
  state.at = screen;
  const { task, latest } = state.reply;
  const together = state.screens[state.at].length > 1;
  state.sheets = state.screens[state.at].map((index) => {
    const sheet = task.sheets[index];
    const peers = task.sheets.filter((other) => other.second === sheet.second);
    // One response more than usual would announce an attention check.
    const total = setup.checks ? "" : ` of ${peers.length}`;
    const texts = sheet.texts ?? [sheet.text], noun = sheet.texts ? "Comparison" : "Response";
    const title = task.lesson ? `Practice ${noun.toLowerCase()}` : `${noun} ${peers.indexOf(sheet) + 1}${total}`;
    const own = sheet.criteria.map((key) => setup.criteria[key]).map((one) => new answerTypes[one.scale](one, index, sheet.locked, texts));
    const drawn = drawSheet(title, texts, own, task.references, setup.longestComment);
    const draft = !task.lesson && drafts.get(task.number, index);
    for (const question of own) {
      question.compact = together;
      question.value = ((!sheet.locked && draft) || sheet).values[question.criterion.key];
    }
    drawn.comment.value = (draft || sheet).comment;
    drawn.comment.hidden = !drawn.comment.value;
    const stored = { values: sheet.values, comment: sheet.comment };
    const was = (!sheet.locked && draft?.was) || stored;
    return { index, title, stored, was, questions: own, ...drawn };
  });
  const asked = state.sheets.flatMap((sheet) => sheet.questions);
  state.questions = [false, true].flatMap((late) => asked.filter((one) => one.criterion.shows_reference === late));
  $("#desk").classList.toggle("side-by-side", together);
  $("#sheets").replaceChildren(...state.sheets.map((sheet) => sheet.element));
  $("#back").disabled = !state.at && task.number < 2;
  $("#skip").disabled = task.finished || !task.number;
  $("#comment").disabled = !task.number;
  $("#latest").hidden = task.number === latest && !task.finished;
  $("#submit span").textContent = task.lesson ? "Check" : "Save and next";
  state.lessonPassed = false;
  say(task.sheets[state.screens[state.at][0]].locked ? "These answers are fixed, since you have now seen the reference." : "");
  showConflict();
  showUnsaved();
  reveal();
  activate(state.questions.find((question) => question.value === undefined) ?? state.questions[0]);
  // Scrolling makes the browser lay the page out, so it comes after every change.
  $("#sheets").scrollTo(0, 0);
  state.sheets[0].response.focus({ preventScroll: true });
  if (scrollY) state.sheets[0].element.scrollIntoView();
  stopwatch.restart();
}

// Another tab has saved answers since these were begun. The annotator chooses which ones stand.
export function showConflict() {
  const stale = state.sheets.filter((sheet) => !sameAnswers(sheet.was, sheet.stored));
  const refused = state.refusal && drafts.list().some(isInView);
  $("#choice").hidden = !stale.length && !refused;
  $("#replace").hidden = !stale.length;
  if (!stale.length) return;
  const theirs = stale.map(({ title, questions: own, stored }) => {
    const values = own.map((question) => {
      const { key, title: name } = question.criterion;
      return `${name} ${key in stored.values ? question.describe(stored.values[key]) : "–"}`;
    });
    return `${title}: ${[...values, ...(stored.comment ? [`“${stored.comment}”`] : [])].join(", ")}.`;
  });
  status("Not saved", "failed");
  say(`The answers here are not saved, since others were saved from another tab. ${theirs.join(" ")}`, "error");
}

// The reference could sway the other answers, so it waits for them.
function reveal() {
  const early = state.questions.filter((question) => !question.criterion.shows_reference);
  const ready = early.every((question) => question.value !== undefined);
  for (const question of state.questions.slice(early.length)) {
    question.waiting = !ready;
    question.element.disabled = !ready;
  }
  if (ready) for (const sheet of state.sheets) sheet.reveal();
}

export function activate(question) {
  state.active?.element.classList.remove("active");
  state.active = question;
  state.active?.element.classList.add("active");
}

export function moveTo(question) {
  activate(question);
  if (question) question.focus();
  else $("#submit").focus();
}

export function answersOf(sheet) {
  const values = Object.fromEntries(sheet.questions.map((one) => [one.criterion.key, one.draft]));
  return { values, comment: sheet.comment.value, was: sheet.was };
}

export function changed(sheet) {
  reveal();
  if (state.lessonPassed) return;
  if (state.underWay === true && $("#choice").hidden) say("");
  if (state.reply.task.lesson) return;
  const draft = answersOf(sheet);
  drafts.set(state.reply.task.number, sheet.index, sameAnswers(draft, sheet.stored) ? null : draft);
  showUnsaved();
}
