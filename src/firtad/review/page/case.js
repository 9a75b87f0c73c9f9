// One suspect: its reasons, its values beside the nearest known case's, and the other rows of its keys.
import { $, counted, element, points, table } from "./elements.js";

const LONG = 36; // letters, from which a value takes the whole width

function cellRow(cell, most, nearest) {
  const value = (text, className, caption) => {
    const made = element("td", text || (className === "typical" ? "" : "empty"), `${className}${text ? "" : " blank"}`);
    made.dataset.caption = caption;
    return made;
  };
  const bar = element("span", "", cell.weight < 0 ? "bar lowers" : "bar");
  bar.style.width = `${(56 * Math.abs(cell.weight)) / most}px`;
  const kinds = [cell.weight >= most / 4 && "weighty", Math.max(cell.value.length, cell.nearest.length) > LONG && "long"];
  return element(
    "tr", "", kinds.filter(Boolean).join(" "),
    element("th", cell.column),
    value(cell.value, "value", ""),
    nearest ? value(cell.nearest, "nearest", nearest) : element("td"),
    value(cell.typical, "typical", "Typical"),
    element("td", "", "weight", ...(cell.weight ? [bar, points(cell.weight, "always")] : [])),
  );
}

function timeline(rows) {
  const timed = rows.filter((row) => row.time !== null);
  const [first, last] = [timed[0], timed.at(-1)];
  if (!first || first.time === last.time) return [];
  const ticks = timed.map((row) => {
    const tick = Object.assign(element("span", "", `tick ${row.mark.split(" ")[0]}`), { title: `${row.when} ${row.mark}` });
    tick.style.left = `${(100 * (row.time - first.time)) / (last.time - first.time)}%`;
    return tick;
  });
  const ends = element("div", "", "ends", element("span", first.when), element("span", last.when));
  return [element("div", "", "timeline", ...ticks), ends];
}

function relatedRows({ column, value, count, is_id, columns, rows }) {
  const part = rows.length < count ? ` ${rows.length} are shown.` : "";
  const all = count > 1 ? ", and a verdict counts for them all" : "";
  const title = `${column} ${value} has ${counted(count, "row")}${is_id ? all : ""}.${part}`;
  const line = ({ number, mark, values }) =>
    element(
      "tr", "", mark.split(" ")[0],
      element("th", number), element("td", mark, "mark"), ...values.map((text) => element("td", text)),
    );
  const lines = table(title, ["Row", "", ...columns], rows.map(line));
  return element("div", "", "related", element("h4", title), ...timeline(rows), lines);
}

/** In the middle of its table, so that the rows before and after it show. */
export function centreOwnRows() {
  for (const region of document.querySelectorAll(".related .scroll")) {
    region.scrollTop = (region.querySelector(".this, .most")?.offsetTop ?? 0) - region.clientHeight / 2;
  }
}

export function showSuspect(suspect, noun) {
  const most = Math.max(1, ...suspect.cells.map((cell) => Math.abs(cell.weight)));
  const weighted = suspect.weighted_value !== null && `weighted value ${points(Math.round(100 * suspect.weighted_value))}`;
  const facts = [`score ${points(suspect.score)}`, `top ${suspect.top}`, suspect.flagged && "flagged", weighted];
  const nearest = suspect.nearest && `Nearest known: ${suspect.nearest}`;
  $("id").textContent = suspect.id;
  Object.assign($("kind"), { textContent: suspect.kind, className: suspect.kind === "unusual" ? "unusual" : "" });
  $("score").textContent = facts.filter(Boolean).join(" · ");
  $("group").textContent = suspect.group === "other" ? "" : `Group ${suspect.group}`;
  $("reasons").replaceChildren(...suspect.reasons.map((reason) => element("li", reason)));
  $("own").textContent = `This ${noun}`;
  $("nearest").textContent = nearest;
  $("cells").replaceChildren(...suspect.cells.map((cell) => cellRow(cell, most, nearest)));
  $("base").textContent = points(suspect.base);
  $("total").textContent = points(suspect.score);
  for (const [place, isId] of [["shared", true], ["related", false]]) {
    $(place).replaceChildren(...suspect.related.filter((some) => some.is_id === isId).map(relatedRows));
  }
  $("note").value = "";
  $("note").blur(); // so that keys judge again
}
