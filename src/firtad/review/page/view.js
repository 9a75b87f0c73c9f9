// What every view shares, and the end screen.
import { $, counted, element, grouped } from "./elements.js";

export const VIEWS = ["case", "groups", "verdicts", "end"];

function showEnd({ finished, noun, counts, given, path, skipped }) {
  $("end-title").textContent = finished ? `No ${noun} is left to review` : "The review so far";
  $("totals").textContent =
    `${counted(counts.anomaly + counts.normal, "verdict")}: ${grouped(counts.anomaly)} anomaly and ` +
    `${grouped(counts.normal)} normal. This run gave ${grouped(given)}.`;
  $("path").textContent = path;
  $("skipped-count").textContent = skipped.length ? `${grouped(skipped.length)} skipped, and so offered again in the next run:` : "";
  $("skipped").replaceChildren(...skipped.map((id) => element("li", id)));
  $("unskip").hidden = !skipped.length;
}

export function showState(state, view) {
  const standing = state.problem ? "The ranking is out of date" : "The ranking is up to date";
  const waiting = state.ranking ? "Ranking the next rows…" : "More rows are waiting, but they could not be ranked. Press Rank again.";
  const shown = view !== "case" ? view : state.suspect ? "suspect" : state.finished ? "end" : "empty";
  for (const part of ["suspect", "empty", "groups", "verdicts", "end"]) $(part).hidden = part !== shown;
  for (const name of VIEWS) $(`to-${name}`).setAttribute("aria-current", name === view);
  document.body.dataset.view = view;
  $("title").textContent = state.title;
  $("empty").textContent = waiting;
  Object.assign($("warning"), { textContent: state.warning, hidden: !state.warning });
  $("ranking").className = state.ranking || state.problem ? "busy" : "";
  $("ranking").textContent = state.ranking ? "Learning from your verdicts…" : standing;
  $("retry").hidden = !state.problem;
  $("retry").disabled = state.ranking;
  for (const [answer, count] of Object.entries(state.counts)) $(`count-${answer}`).textContent = grouped(count);
  const recent = ({ id, answer, more }) =>
    element("li", "", "", element("span", more ? `${id} and ${more} more` : id), element("b", answer, answer));
  $("recent").replaceChildren(...state.recent.map(recent));
  $("trust").replaceChildren(...state.trust.map((sentence) => element("p", sentence)));
  showEnd(state);
}

export function showProblems(...problems) {
  const text = problems.filter(Boolean).join("\n");
  if (text === $("problem").textContent) return; // or a screen reader would read it out at each poll
  Object.assign($("problem"), { textContent: text, hidden: !text });
}
