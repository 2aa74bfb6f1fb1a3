import { drawScene, drawSheet } from "./drawing.js";
import { Drafts, Refusal, Stopwatch, sameAnswers, send } from "./saving.js";

const $ = (selector) => document.querySelector(selector);
const setup = JSON.parse($("#setup").textContent);
const drafts = new Drafts(setup.drafts);
const stopwatch = new Stopwatch();
const scripts = await Promise.all(Object.values(setup.criteria).map(({ script }) => import(script)));
const answerTypes = Object.assign({}, ...scripts.map((script) => script.default));

let reply = null; // the server's latest
let screens = []; // the task's sheets, grouped as they are shown
let at = 0; // the screen in view
let sheets = []; // those in view, with their questions
let questions = []; // in the order that digits answer them
let active = null;
let busy = false;
let underWay = true; // a promise while a save goes on behind the page: whether it succeeded
let lessonPassed = false;
let cameLate = false; // answers that were sent again arrived after the close
let refusal = null; // of the latest request
let sending = null; // the save that waits for its answer

function status(text, kind = "") {
  $("#status").textContent = text;
  $("#status").className = `badge ${kind}`;
}

function say(text, kind = "") {
  Object.assign($("#message"), { textContent: text, hidden: !text, className: `notice ${kind}` });
}

function view(name) {
  for (const id of ["loading", "welcome", "consent", "desk", "end"]) $(`#${id}`).hidden = id !== name;
}

const isInView = ({ task, sheet }) =>
  !$("#desk").hidden && task === reply?.task?.number && sheets.some(({ index }) => index === sheet);
const isBeingSent = ({ task, sheet }) => task === sending?.task && sending.answers.some((one) => one.sheet === sheet);
const unsavedElsewhere = () => drafts.list().filter((draft) => !isInView(draft) && !isBeingSent(draft));

// "Saved" is shown only while nothing is left to save, and whatever is left is named on every screen.
function showUnsaved() {
  const { length } = unsavedElsewhere();
  $("#unsaved").hidden = !length;
  $("#unsaved span").textContent = `Your answers to ${length === 1 ? "one response" : `${length} responses`} are not saved.`;
  if (sending) return;
  const left = drafts.list().length, shown = $("#status").textContent;
  if (left && shown !== "Not saved") status("Not saved yet");
  if (!left && shown.startsWith("Not saved")) status("");
}

// Gives the reply, or null if the server refused.
async function request(message) {
  if (setup.preview) return rehearse(message);
  const saving = message.do === "save";
  refusal = null;
  if (saving) {
    sending = message;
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
    refusal = error;
    status(saving ? "Not saved" : "", saving ? "failed" : "");
    if ($("#desk").hidden) showEnd("Rating has stopped", error.message);
    else say(error.message, "error");
    return null;
  } finally {
    for (const sent of message.answers ?? []) drafts.settle(message.task, sent, !refusal);
    sending = null;
    $("#trouble").hidden = true;
    // A stored answer moves the page on, and the next screen does this itself.
    if (refusal || !saving) showUnsaved();
  }
}

// Holds the page still until `work` is done. It waits its turn behind a save that is under way,
// and is dropped if that one fails.
async function holding(work) {
  busy = true;
  try {
    return (await underWay) ? await work() : null;
  } finally {
    busy = false;
  }
}

const ask = (message) => holding(() => request(message));

function rehearse({ answers = [], do: action }) {
  const { task } = setup.preview;
  for (const { sheet, values, comment } of answers) {
    Object.assign(task.sheets[sheet], { values, comment });
    drafts.set(task.number, sheet, null);
  }
  if (action !== "skip" && (action !== "save" || !task.sheets.every(isAnswered))) return setup.preview;
  return { end: "preview", latest: 1, done: 1, most: setup.preview.most };
}

const isAnswered = (sheet) => sheet.criteria[0] in sheet.values;

function showProgress() {
  const { task, done, most } = reply;
  $("#progress").hidden = false;
  Object.assign($("#progress progress"), task?.lesson ? { max: task.lessons, value: task.lesson - 1 } : { max: most || 1, value: done });
  $("#progress span").textContent = task?.lesson ? `Practice ${task.lesson} of ${task.lessons}`
    : task ? `${done} of ${most} done` : `${done} done`;
}

// It starts at the screen with `sheet`, or else at the work to do.
function receive(next, sheet) {
  if (!next) return;
  const sameScene = reply?.task && next.task?.number === reply.task.number && !next.task.lesson;
  reply = next;
  const { task } = reply;
  showProgress();
  if (!task) return finish();
  for (const [index, stored] of task.sheets.entries()) {
    const draft = drafts.get(task.number, index);
    if (draft && sameAnswers(draft, stored)) drafts.set(task.number, index, null);
  }

  const all = [...task.sheets.keys()];
  const passes = [false, true].map((second) => all.filter((index) => task.sheets[index].second === second));
  screens = setup.sideBySide ? passes.filter((pass) => pass.length) : all.map((index) => [index]);
  const open = screens.findIndex((one) => one.some((index) => !isAnswered(task.sheets[index])));
  view("desk");
  if (!sameScene) {
    const fetchFacts = async () => !busy && (await ask({ do: "facts", task: task.number }))?.facts;
    $("#scene").replaceChildren(...drawScene(task.scene, task.number && !setup.preview && fetchFacts));
  }
  const last = open < 0 ? screens.length - 1 : open;
  const screen = screens.findIndex((one) => one.includes(sheet));
  showScreen(screen < 0 ? last : Math.min(screen, last));
  if (!sameScene) {
    $(".talk .scroll").scrollTop = 1e6;
    scrollTo(0, 0);
  }
}

function showScreen(screen) {
  at = screen;
  const { task, latest } = reply;
  const together = screens[at].length > 1;
  sheets = screens[at].map((index) => {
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
  const asked = sheets.flatMap((sheet) => sheet.questions);
  questions = [false, true].flatMap((late) => asked.filter((one) => one.criterion.shows_reference === late));
  $("#desk").classList.toggle("side-by-side", together);
  $("#sheets").replaceChildren(...sheets.map((sheet) => sheet.element));
  $("#back").disabled = !at && task.number < 2;
  $("#skip").disabled = task.finished || !task.number;
  $("#comment").disabled = !task.number;
  $("#latest").hidden = task.number === latest && !task.finished;
  $("#submit span").textContent = task.lesson ? "Check" : "Save and next";
  lessonPassed = false;
  say(task.sheets[screens[at][0]].locked ? "These answers are fixed, since you have now seen the reference." : "");
  showConflict();
  showUnsaved();
  reveal();
  activate(questions.find((question) => question.value === undefined) ?? questions[0]);
  // Scrolling makes the browser lay the page out, so it comes after every change.
  $("#sheets").scrollTo(0, 0);
  sheets[0].response.focus({ preventScroll: true });
  if (scrollY) sheets[0].element.scrollIntoView();
  stopwatch.restart();
}

// Another tab has saved answers since these were begun. The annotator chooses which ones stand.
function showConflict() {
  const stale = sheets.filter((sheet) => !sameAnswers(sheet.was, sheet.stored));
  const refused = refusal && drafts.list().some(isInView);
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

// Brings back the screen whose answers were refused, with the reason.
async function showRefused({ task, answers }) {
  const reason = refusal, { sheet } = answers[0];
  if (reason.stale) receive(await request({ do: "open", task }), sheet);
  else showScreen(screens.findIndex((one) => one.includes(sheet)));
  refusal = reason;
  status("Not saved", "failed");
  say(reason.message, "error");
  showConflict();
}

// The reference could sway the other answers, so it waits for them.
function reveal() {
  const early = questions.filter((question) => !question.criterion.shows_reference);
  const ready = early.every((question) => question.value !== undefined);
  for (const question of questions.slice(early.length)) {
    question.waiting = !ready;
    question.element.disabled = !ready;
  }
  if (ready) for (const sheet of sheets) sheet.reveal();
}

function activate(question) {
  active?.element.classList.remove("active");
  active = question;
  active?.element.classList.add("active");
}

function moveTo(question) {
  activate(question);
  if (question) question.focus();
  else $("#submit").focus();
}

function answersOf(sheet) {
  const values = Object.fromEntries(sheet.questions.map((one) => [one.criterion.key, one.draft]));
  return { values, comment: sheet.comment.value, was: sheet.was };
}

function changed(sheet) {
  reveal();
  if (lessonPassed) return;
  if (underWay === true && $("#choice").hidden) say("");
  if (reply.task.lesson) return;
  const draft = answersOf(sheet);
  drafts.set(reply.task.number, sheet.index, sameAnswers(draft, sheet.stored) ? null : draft);
  showUnsaved();
}

// Marks the answers in view as submitted, and gives the request that saves them.
function submitted(stay) {
  const { number } = reply.task, seconds = stopwatch.read();
  const answers = sheets.map((sheet) => ({ sheet: sheet.index, ...answersOf(sheet) }));
  for (const { sheet, ...given } of answers) drafts.set(number, sheet, { ...given, seconds: seconds / answers.length });
  return { do: "save", task: number, answers, seconds, stay };
}

// Gives the reply, or null once the refusal is shown.
async function save(message) {
  return (await request(message)) ?? (await showRefused(message)) ?? null;
}

// Before leaving a response that was rated earlier, saves any changes to it. Gives whether to go on.
async function saveEdits() {
  const edited = drafts.list().some(isInView) && sheets.every(({ index }) => isAnswered(reply.task.sheets[index]));
  if (!edited || questions.some((question) => question.value === undefined)) return true;
  const answer = await save(submitted(true));
  if (answer?.task) reply.task.sheets = answer.task.sheets;
  return Boolean(answer);
}

// Sends what was submitted before the page was closed or reloaded, and got no answer.
async function resend() {
  for (const { task, sheet, values, comment, was, seconds } of drafts.list()) {
    if (seconds === undefined) continue;
    const answers = [{ sheet, values, comment, was }];
    const answer = await request({ do: "save", task, answers, seconds, stay: true, ahead: false });
    if (answer?.late) cameLate = true;
  }
}

async function submit() {
  if (busy) return;
  if (lessonPassed) return resume();
  const missing = questions.filter((question) => question.value === undefined && !question.waiting);
  if (missing.length) {
    for (const question of missing) question.complain(question.lacking);
    say(`Still to answer: ${[...new Set(missing.map((one) => one.criterion.title))].join(", ")}.`, "error");
    return moveTo(missing[0]);
  }
  const { task } = reply;
  if (task.lesson) return practise();
  const message = submitted(at + 1 < screens.length);
  if (message.stay) return holding(() => saveBehind(message));
  const next = await holding(() => (isReadyForNext() ? saveAndGoOn(message) : save(message)));
  receive(next, next?.task?.number === task.number ? sheets.at(-1).index + 1 : undefined);
}

// The example's next response is here already, so it need not wait for the network.
function saveBehind(message) {
  underWay = save(message).then((answer) => {
    underWay = true;
    if (answer?.task) {
      reply.task.sheets = answer.task.sheets;
      reply.next = answer.next;
      showUnsaved();
    } else receive(answer);
    return Boolean(answer?.task);
  });
  showScreen(at + 1);
}

const isReadyForNext = () => reply.next?.number === reply.task.number + 1 && !reply.task.finished &&
  reply.task.sheets.every((sheet, index) => isAnswered(sheet) || screens[at].includes(index));

// The server has sent the next example ahead. If it refuses these answers, they come back.
function saveAndGoOn(message) {
  const before = reply, { next: task, done } = before;
  underWay = request(message).then(async (answer) => {
    const goesOn = answer?.task?.number === task.number;
    if (goesOn) {
      Object.assign(reply, answer);
      showProgress();
      showUnsaved();
    } else if (answer) receive(answer);
    else {
      receive({ ...before, next: null }, message.answers[0].sheet);
      await showRefused(message);
    }
    underWay = true;
    return goesOn;
  });
  receive({ ...before, task, next: null, latest: task.number, done: done + 1 });
}

async function practise() {
  const answer = await ask({ do: "practise", lesson: reply.task.lesson, values: answersOf(sheets[0]).values });
  if (!answer?.feedback) return receive(answer);
  const { missed, explanation } = answer.feedback;
  const wrong = questions.filter((question) => Object.hasOwn(missed, question.criterion.key));
  for (const question of wrong) question.complain(`Expected: ${missed[question.criterion.key]}.`);
  lessonPassed = !wrong.length;
  say(`${lessonPassed ? "Right." : "Not quite; change the marked answers."} ${explanation}`, lessonPassed ? "success" : "error");
  if (lessonPassed) $("#submit span").textContent = "Next";
  moveTo(wrong[0]);
}

// Goes elsewhere, without leaving changes behind.
const leave = (go) => !busy && holding(async () => (await saveEdits()) && go());

const resume = () => leave(async () => {
  await resend();
  receive(await request({ do: "resume", draft: drafts.latestTask }));
});

async function open(task, sheet) {
  receive(await request({ do: "open", task }), sheet);
}

function showEnd(title, text) {
  view("end");
  $("#end h2").textContent = title;
  $("#end-text").textContent = text;
  $("#review").hidden = !reply?.latest || ["closed", "excluded", "consent"].includes(reply.end);
  $("#end h2").focus();
  showUnsaved();
}

function finish() {
  const { end, done, code, late, consent } = reply;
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
  else if (late || (cameLate && end === "closed")) showEnd("Rating has closed", `${rated}Your last answers came after the close. They are stored, and can count if the study reopens.`);
  else if (end === "closed") showEnd("Rating has closed", `${rated}${drafts.list().length ? "" : "Everything that you submitted is stored. "}Thank you.`);
  else showEnd(done ? "Thank you" : "Nothing to rate", `${rated}There is nothing more for you at present.`);
}

function onKey(event) {
  const { key, target } = event;
  if ($("#desk").hidden || $("#skipping").open || event.altKey || event.isComposing) return;
  const chord = event.ctrlKey || event.metaKey;
  if (key === "Enter") {
    if (!chord && target.matches("textarea, button:not(#submit)")) return;
    event.preventDefault();
    if (event.repeat) return;
    const following = questions[questions.indexOf(active) + 1];
    const goesOn = active?.takesSeveralKeys && active.value !== undefined && following?.value === undefined;
    return goesOn && following ? moveTo(following) : submit();
  }
  if (chord || busy || (event.repeat && !key.startsWith("Arrow")) || target.matches("textarea, [type=number]")) return;
  if (key === "Backspace") {
    event.preventDefault();
    return moveTo(questions[Math.max(0, (active ? questions.indexOf(active) : questions.length) - 1)]);
  }
  // By position too, for keyboards whose digits need Shift.
  const digit = /^\d$/.test(key) ? key : /^Digit(\d)$/.exec(event.code)?.[1];
  if (!active || active.element.disabled) return;
  if (!active.press({ key: key.toLowerCase(), digit: Number(digit), shift: event.shiftKey })) return;
  event.preventDefault();
  changed(sheets.find((sheet) => sheet.index === active.sheet));
  if (active.takesSeveralKeys) return;
  const later = questions.slice(questions.indexOf(active) + 1);
  const next = later.find((one) => one.problem.textContent) ?? later[0];
  moveTo(next?.waiting ? questions.find((one) => one.value === undefined) : next);
}

const questionAt = (target) => questions.find((question) => question.element.contains(target) || question.response?.contains(target));

addEventListener("keydown", onKey);
$("#sheets").addEventListener("input", ({ target }) => changed(sheets.find((sheet) => sheet.element.contains(target))));
$("#sheets").addEventListener("focusin", ({ target }) => target.closest(".question") && activate(questionAt(target)));
$("#sheets").addEventListener("pointerdown", ({ target }) => questionAt(target) && activate(questionAt(target)));
$("#sheets").addEventListener("click", ({ target, pointerType }) => {
  // Arrow keys click too, and must stay within their question.
  if (target.type === "radio" && pointerType) activate(questions.find((one) => one.value === undefined));
});
$("#form").onsubmit = (event) => {
  event.preventDefault();
  submit();
};
$("#back").onclick = () => leave(() => (at ? showScreen(at - 1) : open(reply.task.number - 1)));
// What is on the page must be what was sent, however long the answer takes.
for (const touch of ["click", "pointerdown", "beforeinput", "keydown"]) {
  $("#sheets").addEventListener(touch, (event) => busy && event.key !== "Tab" && event.preventDefault());
}
$("#latest").onclick = resume;
$("#review").onclick = () => leave(() => open(reply.latest));
$("#show-unsaved").onclick = () => leave(() => {
  const [draft] = unsavedElsewhere();
  return draft ? open(draft.task, draft.sheet) : showUnsaved();
});
$("#discard-unsaved").onclick = () => {
  if (busy) return;
  for (const { task, sheet } of unsavedElsewhere()) drafts.set(task, sheet, null);
  showUnsaved();
};
$("#replace").onclick = () => {
  for (const sheet of sheets) sheet.was = sheet.stored;
  submit();
};
$("#discard").onclick = () => !busy && holding(() => {
  for (const { index } of sheets) drafts.set(reply.task.number, index, null);
  refusal = null;
  showScreen(at);
});
addEventListener("storage", showUnsaved);
// Without storage, drafts would go with the page.
addEventListener("beforeunload", (event) => !setup.preview && !drafts.key && drafts.list().length && event.preventDefault());
$("#comment").onclick = () => {
  for (const sheet of sheets) sheet.comment.hidden = false;
  (sheets.find((sheet) => sheet.index === active?.sheet) ?? sheets[0]).comment.focus();
};
$("#skip").onclick = () => !busy && $("#skipping").showModal();
$("#skipping form").onsubmit = async ({ submitter }) => {
  if (submitter.value !== "skip") return;
  const { number, sheets: skipped } = reply.task;
  const next = await holding(async () => {
    const answered = reply.task.sheets.filter(isAnswered).length;
    const answer = await request({ do: "skip", task: number, reason: $("#reason").value, answered });
    if (refusal?.stale) {
      const reason = refusal.message;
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
$("#agree").onclick = () => leave(async () => receive(await request({ do: "agree", consent: reply.consent.digest })));
$("#decline").onclick = () => showEnd("You have not agreed", "Nothing more is asked of you. You can close this page, or reload it to read the text again.");
$("#help").onclick = () => {
  view("welcome");
  $("#welcome h2").focus();
};
$("#start").onclick = () => {
  $("#start").textContent = "Go on";
  if (!reply?.task) return resume();
  view("desk");
  sheets[0].response.focus();
};

if (setup.begun) resume();
else {
  view("welcome");
  $("#start").focus();
}
