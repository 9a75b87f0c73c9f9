// Every value from the table enters the page through textContent, so none of it can become markup.
const KEYS = { a: "anomaly", n: "normal", s: "skip", u: "undo" };
const POLL_MS = 400;
const $ = (id) => document.getElementById(id);

let state = null;
let busy = false;
let sent = 0; // so that a slow poll cannot overwrite a later answer
let failure = "";
let timer;

function element(tag, text = "", className = "", ...children) {
  const made = Object.assign(document.createElement(tag), { textContent: text, className });
  made.append(...children);
  return made;
}

function cellRow(cell, most) {
  const counts = cell.weight >= 0.01;
  const bar = element("span", "", "bar");
  bar.style.width = `${(70 * cell.weight) / most}%`;
  return element(
    "tr", "", counts && cell.weight >= most / 4 ? "weighty" : "",
    element("th", cell.column),
    element("td", cell.value || "empty", cell.value ? "value" : "blank"),
    element("td", cell.typical, "typical"),
    element("td", "", "weight", ...(counts ? [bar, `+${cell.weight.toFixed(2)}`] : [])),
  );
}

function showSuspect(suspect) {
  const most = Math.max(...suspect.cells.map((cell) => cell.weight));
  const outranking = Number((100 * suspect.p_value).toPrecision(2));
  $("id").textContent = suspect.id;
  Object.assign($("kind"), { textContent: suspect.kind, className: suspect.kind === "unusual" ? "unusual" : "" });
  $("score").textContent = `score ${suspect.score.toFixed(2)} · top ${outranking}%${suspect.flagged ? " · flagged" : ""}`;
  $("reasons").replaceChildren(...suspect.reasons.map((reason) => element("li", reason)));
  $("nearest").textContent = suspect.nearest && `Nearest known case: ${suspect.nearest}`;
  $("cells").replaceChildren(...suspect.cells.map((cell) => cellRow(cell, most)));
}

function show(next) {
  if (next.suspect && next.suspect.id !== state?.suspect?.id) {
    showSuspect(next.suspect);
    scrollTo(0, 0);
  }
  state = next;
  $("title").textContent = state.title;
  $("suspect").hidden = !state.suspect;
  $("empty").hidden = Boolean(state.suspect);
  $("empty").textContent = state.ranking ? "Ranking the next rows…" : "No row is left to review.";
  $("ranking").className = state.ranking ? "busy" : "";
  $("ranking").textContent = state.ranking ? "Learning from your verdicts…" : "The ranking is up to date";
  for (const [answer, count] of Object.entries(state.counts)) {
    $(`count-${answer}`).textContent = count;
    $(answer).disabled = !state.suspect;
  }
  $("undo").disabled = !state.recent.length;
  $("recent").replaceChildren(
    ...state.recent.map(({ id, answer }) => element("li", "", "", element("span", id), element("b", answer, answer))),
  );
  $("trust").replaceChildren(...state.trust.map((sentence) => element("p", sentence)));
}

function showProblem(text) {
  Object.assign($("problem"), { textContent: text, hidden: !text });
}

async function ask(path, body) {
  const options = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(path, options).catch(() => {
    throw new Error("firtad review does not answer. Start it again, then reload this page.");
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.detail);
  return answer;
}

async function refresh() {
  const mine = sent;
  clearTimeout(timer);
  try {
    const next = await ask("state");
    if (mine !== sent) return;
    show(next);
    showProblem(failure || next.problem);
    if (next.ranking) timer = setTimeout(refresh, POLL_MS);
  } catch (error) {
    showProblem(failure || error.message);
  }
}

async function act(action) {
  if (busy || !state || $(action).disabled) return;
  const id = action === "undo" ? state.recent[0].id : state.suspect.id;
  clearTimeout(timer);
  [busy, sent, failure] = [true, sent + 1, ""];
  try {
    show(await (action === "undo" ? ask("undo", {}) : ask("answer", { id, answer: action })));
    const said = { undo: `Took back ${id}.`, skip: `Skipped ${id}.` };
    $("saved").textContent = said[action] ?? `Saved ${id} as ${action} in ${state.file}.`;
  } catch (error) {
    failure = `Not saved. ${error.message}`;
    $("saved").textContent = "";
  }
  busy = false;
  refresh();
}

for (const action of Object.values(KEYS)) {
  // The second click of a double click, or Space on a button that kept the focus, would judge a row unseen.
  $(action).addEventListener("mousedown", (event) => event.preventDefault());
  $(action).addEventListener("click", (event) => event.detail < 2 && act(action));
}
addEventListener("keydown", (event) => {
  const action = KEYS[event.key.toLowerCase()];
  if (action && !(event.repeat || event.ctrlKey || event.metaKey || event.altKey)) act(action);
});
refresh();
