// Drawing. Every value from the table enters the page through textContent, so none of it can become markup.
export const $ = (id) => document.getElementById(id);
const counted = (number) => number.toLocaleString("en");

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

function showShared({ row_count, rows, cells }) {
  for (const part of ["shared-count", "shared-columns", "shared-rows"]) $(part).replaceChildren();
  $("shared").hidden = row_count < 2;
  if (row_count < 2) return;
  const part = rows.length < row_count ? ` These are the first ${rows.length}.` : "";
  $("shared-count").textContent = `This id has ${counted(row_count)} rows, and a verdict counts for them all.${part}`;
  $("shared-columns").replaceChildren(element("th", "Row"), ...cells.map((cell) => element("th", cell.column)));
  const line = ({ number, values }) =>
    element("tr", "", "", element("th", counted(number)), ...values.map((value) => element("td", value)));
  $("shared-rows").replaceChildren(...rows.map(line));
}

export function showSuspect(suspect) {
  const most = Math.max(...suspect.cells.map((cell) => cell.weight));
  const outranking = Number((100 * suspect.p_value).toPrecision(2));
  $("id").textContent = suspect.id;
  Object.assign($("kind"), { textContent: suspect.kind, className: suspect.kind === "unusual" ? "unusual" : "" });
  $("score").textContent = `score ${suspect.score.toFixed(2)} · top ${outranking}%${suspect.flagged ? " · flagged" : ""}`;
  $("reasons").replaceChildren(...suspect.reasons.map((reason) => element("li", reason)));
  $("nearest").textContent = suspect.nearest && `Nearest known case: ${suspect.nearest}`;
  $("cells").replaceChildren(...suspect.cells.map((cell) => cellRow(cell, most)));
  showShared(suspect);
  $("shared-table").scrollTo(0, 0);
  scrollTo(0, 0);
}

function whyEmpty({ finished, ranking, counts }) {
  const skipped = counts.skip ? `, apart from the ${counted(counts.skip)} skipped` : "";
  if (finished) return `No row is left to review${skipped}.`;
  if (ranking) return "Ranking the next rows…";
  return "More rows are waiting, but they could not be ranked. Press Rank again.";
}

export function showState(state) {
  const standing = state.problem ? "The ranking is out of date" : "The ranking is up to date";
  $("title").textContent = state.title;
  $("suspect").hidden = !state.suspect;
  $("empty").hidden = Boolean(state.suspect);
  $("empty").textContent = state.suspect ? "" : whyEmpty(state);
  $("ranking").className = state.ranking || state.problem ? "busy" : "";
  $("ranking").textContent = state.ranking ? "Learning from your verdicts…" : standing;
  $("retry").hidden = !state.problem;
  $("retry").disabled = state.ranking;
  for (const [answer, count] of Object.entries(state.counts)) $(`count-${answer}`).textContent = count;
  $("recent").replaceChildren(
    ...state.recent.map(({ id, answer }) => element("li", "", "", element("span", id), element("b", answer, answer))),
  );
  $("trust").replaceChildren(...state.trust.map((sentence) => element("p", sentence)));
}

export function showProblems(...problems) {
  const text = problems.filter(Boolean).join("\n");
  if (text === $("problem").textContent) return; // or a screen reader would read it out at each poll
  Object.assign($("problem"), { textContent: text, hidden: !text });
}
