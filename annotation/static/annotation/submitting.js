// Submitting answers and moving between tasks, without losing an answer on the way.
import { say, showProgress, showUnsaved, status } from "./notices.js";
import { ask, holding, request } from "./requests.js";
import { answersOf, moveTo, receive, showConflict, showScreen } from "./screen.js";
import { $, drafts, isAnswered, isInView, state, stopwatch } from "./state.js";

// Brings back the screen whose answers were refused, with the reason.
async function showRefused({ task, answers }) {
  const reason = state.refusal, { sheet } = answers[0];
  if (reason.stale) receive(await request({ do: "open", task }), sheet);
  else showScreen(state.screens.findIndex((one) => one.includes(sheet)));
  state.refusal = reason;
  status("Not saved", "failed");
  say(reason.message, "error");
  showConflict();
}

// Marks the answers in view as submitted, and gives the request that saves them.
function submitted(stay) {
  const { number } = state.reply.task, seconds = stopwatch.read();
  const answers = state.sheets.map((sheet) => ({ sheet: sheet.index, ...answersOf(sheet) }));
  for (const { sheet, ...given } of answers) drafts.set(number, sheet, { ...given, seconds: seconds / answers.length });
  return { do: "save", task: number, answers, seconds, stay };
}

// Gives the reply, or null once the refusal is shown.
async function save(message) {
  return (await request(message)) ?? (await showRefused(message)) ?? null;
}

// Before leaving a response that was rated earlier, saves any changes to it. Gives whether to go on.
async function saveEdits() {
  const edited = drafts.list().some(isInView) && state.sheets.every(({ index }) => isAnswered(state.reply.task.sheets[index]));
  if (!edited || state.questions.some((question) => question.value === undefined)) return true;
  const answer = await save(submitted(true));
  if (answer?.task) state.reply.task.sheets = answer.task.sheets;
  return Boolean(answer);
}

// Sends what was submitted before the page was closed or reloaded, and got no answer.
async function resend() {
  for (const { task, sheet, values, comment, was, seconds } of drafts.list()) {
    if (seconds === undefined) continue;
    const answers = [{ sheet, values, comment, was }];
    const answer = await request({ do: "save", task, answers, seconds, stay: true, ahead: false });
    if (answer?.late) state.cameLate = true;
  }
}

export async function submit() {
  if (state.busy) return;
  if (state.lessonPassed) return resume();
  const missing = state.questions.filter((question) => question.value === undefined && !question.waiting);
  if (missing.length) {
    for (const question of missing) question.complain(question.lacking);
    say(`Still to answer: ${[...new Set(missing.map((one) => one.criterion.title))].join(", ")}.`, "error");
    return moveTo(missing[0]);
  }
  const { task } = state.reply;
  if (task.lesson) return practise();
  const message = submitted(state.at + 1 < state.screens.length);
  if (message.stay) return holding(() => saveBehind(message));
  const next = await holding(() => (isReadyForNext() ? saveAndGoOn(message) : save(message)));
  receive(next, next?.task?.number === task.number ? state.sheets.at(-1).index + 1 : undefined);
}

// The example's next response is here already, so it need not wait for the network.
function saveBehind(message) {
  state.underWay = save(message).then((answer) => {
    state.underWay = true;
    if (answer?.task) {
      state.reply.task.sheets = answer.task.sheets;
      state.reply.next = answer.next;
      showUnsaved();
    } else receive(answer);
    return Boolean(answer?.task);
  });
  showScreen(state.at + 1);
}

const isReadyForNext = () => state.reply.next?.number === state.reply.task.number + 1 && !state.reply.task.finished &&
  state.reply.task.sheets.every((sheet, index) => isAnswered(sheet) || state.screens[state.at].includes(index));

// The server has sent the next example ahead. If it refuses these answers, they come back.
function saveAndGoOn(message) {
  const before = state.reply, { next: task, done } = before;
  state.underWay = request(message).then(async (answer) => {
    const goesOn = answer?.task?.number === task.number;
    if (goesOn) {
      Object.assign(state.reply, answer);
      showProgress();
      showUnsaved();
    } else if (answer) receive(answer);
    else {
      receive({ ...before, next: null }, message.answers[0].sheet);
      await showRefused(message);
    }
    state.underWay = true;
    return goesOn;
  });
  receive({ ...before, task, next: null, latest: task.number, done: done + 1 });
}

async function practise() {
  const answer = await ask({ do: "practise", lesson: state.reply.task.lesson, values: answersOf(state.sheets[0]).values });
  if (!answer?.feedback) return receive(answer);
  const { missed, explanation } = answer.feedback;
  const wrong = state.questions.filter((question) => Object.hasOwn(missed, question.criterion.key));
  for (const question of wrong) question.complain(`Expected: ${missed[question.criterion.key]}.`);
  state.lessonPassed = !wrong.length;
  say(`${state.lessonPassed ? "Right." : "Not quite; change the marked answers."} ${explanation}`, state.lessonPassed ? "success" : "error");
  if (state.lessonPassed) $("#submit span").textContent = "Next";
  moveTo(wrong[0]);
}

// Goes elsewhere, without leaving changes behind.
export const leave = (go) => !state.busy && holding(async () => (await saveEdits()) && go());

export const resume = () => leave(async () => {
  await resend();
  receive(await request({ do: "resume", draft: drafts.latestTask }));
});

export async function open(task, sheet) {
  receive(await request({ do: "open", task }), sheet);
}
