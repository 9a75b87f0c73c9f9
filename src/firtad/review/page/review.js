// Which presses count, and what they do.
import { centreOwnRows, showSuspect } from "./case.js";
import { $ } from "./elements.js";
import { showGroups, showVerdicts } from "./lists.js";
import { onPress } from "./presses.js";
import { ask, change } from "./server.js";
import { VIEWS, showProblems, showState } from "./view.js";

const POLL_MS = 400;
const RECONNECT_MS = 2000;
const LOOK_MS = 700; // longer than a double tap, and than a held key's wait before it repeats

let state = null;
let view = "case";
let listings = 0; // so that a slow list cannot overwrite a later one
let listFrom = 0; // when a list that a change has redrawn may be pressed again
let busy = false;
let turn = 0; // so that a slow poll cannot overwrite a later reply
let failure = "";
let timer;
let seenFrom = Infinity; // when the row on show has been on screen for long enough
let undoable = null; // the last answer as this tab knows it; a poll does not put another tab's in its place
let undoFrom = 0;
let undos = 0; // presses that wait for their turn

const canJudge = (at) => view === "case" && Boolean(state?.suspect) && !busy && at >= seenFrom;
const canUndo = (at) => (busy || Boolean(undoable)) && at >= undoFrom;

function showButtons() {
  // Unlike `disabled`, this leaves the keyboard's focus where it is.
  const now = performance.now();
  for (const answer of ["anomaly", "normal", "skip"]) $(answer).setAttribute("aria-disabled", !canJudge(now));
  $("undo").setAttribute("aria-disabled", !canUndo(now));
}

function afterALook() {
  setTimeout(showButtons, LOOK_MS + 10);
  return performance.now() + LOOK_MS;
}

function startLook() {
  seenFrom = Infinity;
  requestAnimationFrame(() => (seenFrom = afterALook())); // a hidden tab gets no frame until it is shown
  centreOwnRows();
  if (view === "case") scrollTo(0, 0);
}

function judge(ids, answer, note) {
  if (!busy && performance.now() >= listFrom) send("judge", { ids, answer, note });
}

/** Only when it is opened, searched or changed, so that a new ranking moves no row under a finger. */
async function showList() {
  const [mine, search] = [++listings, new URLSearchParams({ search: $("search").value })];
  const [path, draw] = { groups: ["groups", showGroups], verdicts: [`verdicts?${search}`, showVerdicts] }[view] ?? [];
  try {
    const list = path && (await ask(path));
    if (list && mine === listings) draw(list, judge);
  } catch (error) {
    showProblems(failure || error.message);
  }
}

function open(name) {
  view = name;
  if (state) showState(state, view);
  startLook();
  showButtons();
  showList();
}

function show(next) {
  const isNew = next.suspect && next.suspect.id !== state?.suspect?.id;
  if (isNew) showSuspect(next.suspect, next.noun);
  state = next;
  undoable ??= state.recent[0];
  showState(state, view);
  if (isNew) startLook();
  showProblems(failure, state.problem);
  showButtons();
  clearTimeout(timer);
  if (state.ranking) timer = setTimeout(refresh, POLL_MS);
}

async function refresh(path = "state", body = undefined) {
  const mine = ++turn;
  clearTimeout(timer);
  try {
    const next = await ask(path, body);
    if (mine === turn && !busy) show(next);
  } catch (error) {
    if (mine !== turn || busy) return;
    showProblems(failure || error.message);
    timer = setTimeout(refresh, RECONNECT_MS);
  }
}

async function send(path, body) {
  const done = path === "undo" ? "undone" : "saved";
  const unsure = (why) => showProblems(`It is not yet known whether ${body.id ?? "it"} was ${done}. Still checking. ${why}`);
  [busy, turn, failure] = [true, turn + 1, ""];
  $("saved").textContent = "Saving…";
  showButtons();
  try {
    const reply = await change(path, body, unsure);
    [busy, undoable] = [false, null];
    $("saved").textContent = reply.receipt;
    show(reply);
    listFrom = afterALook();
    showList();
  } catch (error) {
    // Presses that were meant to follow this change would now take back something else.
    [busy, undos, undoFrom] = [false, 0, afterALook()];
    if (path === "undo") undoable = null;
    failure = `${path === "undo" ? "Not saved: nothing was undone" : "Not saved"}. ${error.message}`;
    $("saved").textContent = "";
    showProblems(failure);
    showButtons();
    refresh();
  }
  undoNext();
}

function undoNext() {
  if (busy || !undos) return;
  undos = undoable ? undos - 1 : 0;
  if (undoable) send("undo", undoable);
}

onPress((action, began, hurried) => {
  if (action !== "undo") {
    if (!hurried && canJudge(began)) send("answer", { id: state.suspect.id, answer: action, note: $("note").value });
  } else if (canUndo(began)) {
    undos += 1;
    undoNext();
  }
});
$("retry").addEventListener("click", () => refresh("retry", {}));
$("unskip").addEventListener("click", async () => {
  undoable = null;
  await refresh("unskip", {});
  open("case");
});
$("search").addEventListener("input", showList);
$("note").addEventListener("keydown", (event) => ["Enter", "Escape"].includes(event.key) && event.target.blur());
for (const name of VIEWS) $(`to-${name}`).addEventListener("click", () => open(name));
refresh();
