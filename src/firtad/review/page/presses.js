// Keys, clicks and taps as presses, each with the time at which it began.
const KEYS = { a: "anomaly", n: "normal", s: "skip", u: "undo" };
const BURST_MS = 400;

/** `handle` takes the action, when the press began, and whether it merely followed on from the one before. */
export function onPress(handle) {
  let last = -Infinity;
  function press(action, began, doubled = false) {
    const hurried = doubled || began - last < BURST_MS;
    last = began;
    handle(action, began, hurried);
  }
  for (const action of Object.values(KEYS)) {
    watchButton(document.getElementById(action), (began, doubled) => press(action, began, doubled));
  }
  addEventListener("keydown", (event) => {
    if (event.target.matches("input:not([type=checkbox])")) return;
    const action = KEYS[event.key.toLowerCase()];
    if (action && !(event.repeat || event.ctrlKey || event.metaKey || event.altKey)) press(action, event.timeStamp);
  });
}

function watchButton(button, press) {
  let began = null; // a finger, or Space, clicks only when it is lifted
  button.addEventListener("pointerdown", (event) => (began = event.timeStamp));
  button.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    if (event.repeat) event.preventDefault();
    else began = event.timeStamp;
  });
  // With the focus left on a clicked button, Space would press it again when the person meant to scroll.
  button.addEventListener("mousedown", (event) => event.preventDefault());
  button.addEventListener("click", (event) => {
    press(began ?? event.timeStamp, event.detail > 1);
    began = null;
  });
}
