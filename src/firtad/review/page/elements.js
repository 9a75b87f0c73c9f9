// Every value from the table enters the page through textContent, so none of it can become markup.
export const $ = (id) => document.getElementById(id);
export const grouped = (number) => number.toLocaleString("en");
export const counted = (number, noun) => `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;

/** From hundredths. */
export const points = (hundredths, signDisplay = "negative") =>
  (hundredths / 100).toLocaleString("en", { minimumFractionDigits: 2, signDisplay });

export function element(tag, text = "", className = "", ...children) {
  const made = Object.assign(document.createElement(tag), { textContent: text, className });
  made.append(...children);
  return made;
}

export function input(label, properties = {}) {
  const made = Object.assign(document.createElement("input"), properties);
  made.setAttribute("aria-label", label);
  return made;
}

export const noteField = (label, value = "") =>
  input(label, { value, maxLength: 1000, placeholder: "Note (optional)", className: "note" });

export function button(text, className, onclick) {
  return Object.assign(element("button", text, className), { onclick });
}

/** It scrolls by itself, so that a wide one never widens the page. */
export function table(label, heads, rows) {
  const head = element("thead", "", "", element("tr", "", "", ...heads.map((name) => element("th", name))));
  const region = element("div", "", "scroll", element("table", "", "", head, element("tbody", "", "", ...rows)));
  region.setAttribute("aria-label", label);
  return Object.assign(region, { role: "region", tabIndex: 0 });
}
