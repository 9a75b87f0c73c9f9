// The groups, and the verdicts given so far. `judge` takes ids, a verdict and a note.
import { $, button, counted, element, grouped, input, noteField, points, table } from "./elements.js";

function groupCard({ label, counts, columns, rows }, judge) {
  const head = [element("h4", label === "other" ? "The others" : label), element("p", counts, "soft")];
  if (!rows.length) return element("section", "", "card group", ...head);
  const boxes = rows.map((row) => input(`Choose ${row.id}`, { type: "checkbox", value: row.id, onchange: showChosen }));
  const chosen = () => boxes.filter((box) => box.checked).map((box) => box.value);
  const note = noteField("A note for the chosen rows");
  const buttons = ["anomaly", "normal"].map((word) => button("", word, () => judge(chosen(), word, note.value)));
  function showChosen() {
    const count = chosen().length;
    for (const one of buttons) Object.assign(one, { disabled: !count, textContent: `Mark ${count} as ${one.className}` });
  }
  const all = button(`Choose these ${rows.length}`, "all", () => {
    const checked = chosen().length < boxes.length;
    for (const box of boxes) box.checked = checked;
    showChosen();
  });
  const line = (row, at) =>
    element(
      "tr", "", "",
      element("th", "", "", element("label", "", "", boxes[at], row.id, row.rows > 1 ? ` (${counted(row.rows, "row")})` : "")),
      ...[points(row.score), ...row.values, row.reason].map((text) => element("td", text)),
    );
  showChosen();
  const lines = table(label, ["", "Score", ...columns, "First reason"], rows.map(line));
  return element("section", "", "card group", ...head, lines, element("div", "", "controls", all, note, ...buttons));
}

export function showGroups(groups, judge) {
  const none = element("p", "Nothing is left to group.", "card");
  $("groups").replaceChildren(...(groups.length ? groups.map((group) => groupCard(group, judge)) : [none]));
}

function verdictLine({ id, answer, note, file }, judge) {
  const other = answer === "anomaly" ? "normal" : "anomaly";
  const field = noteField(`The note on ${id}`, note);
  const save = Object.assign(button("Save note", "", () => judge([id], answer, field.value)), { disabled: true });
  field.oninput = () => (save.disabled = field.value === note);
  field.onkeydown = (event) => event.key === "Enter" && save.click();
  return element(
    "li", "", "",
    element("p", "", "", element("b", id), " ", element("span", answer, answer), " ", element("span", file, "soft")),
    ...(note.length > 40 ? [element("p", note)] : []),
    element("div", "", "controls", field, save, button(`Change to ${other}`, "", () => judge([id], other, field.value))),
  );
}

export function showVerdicts({ count, verdicts }, judge) {
  const part = verdicts.length < count ? ` The latest ${grouped(verdicts.length)} are shown: search for the others.` : "";
  $("found").textContent = `${counted(count, "verdict")}.${part}`;
  $("ledger").replaceChildren(...verdicts.map((verdict) => verdictLine(verdict, judge)));
}
