// The view is what the reader has chosen. All of it is in the address, after the #, so a link opens the same view.

const FILTERS = ["client", "resource", "webhook", "cause"];

// A saved copy opens with the view that it was saved with.
const addressedView = () => new URLSearchParams(location.hash.slice(1) || document.body.dataset.view);

let view = addressedView();

// changeView drops what is set to nothing. Back undoes a change, unless it is one of many small ones.
function changeView(changes, { small = false } = {}) {
  for (const [name, value] of Object.entries(changes)) {
    if (value) view.set(name, value);
    else view.delete(name);
  }
  try {
    history[small ? "replaceState" : "pushState"](null, "", `#${view}`);
  } catch (refused) {
    // A browser limits how often the address may change. The next change mends it.
  }
  draw();
  keepFocusInSight();
}

// keepFocusInSight is for the keyboard. Under a pointer, the page must hold still.
function keepFocusInSight() {
  const focused = document.activeElement;
  if (focused.matches("main :focus-visible:not(#stage)")) focused.scrollIntoView({ block: "nearest" });
}

const linkToView = () => `${location.href.split("#")[0].replace(/\/\/[^/]*@/, "//")}#${view}`;

const rangeChange = (from, to) => ({ from: new Date(from).toISOString(), to: new Date(to).toISOString() });

// chosenRange is null while all of the report is shown.
function chosenRange() {
  const from = Date.parse(view.get("from")), to = Date.parse(view.get("to"));
  return from < to ? { from, to } : null;
}

const shownRange = () => chosenRange() || report.range;

// zoomTo keeps the range within the report, and as long as it was.
function zoomTo(from, to, options) {
  const whole = report.range, length = Math.max(to - from, 200);
  if (length >= whole.to - whole.from) return changeView({ from: "", to: "" }, options);
  const start = Math.min(Math.max((from + to - length) / 2, whole.from), whole.to - length);
  changeView(rangeChange(start, start + length), options);
}

function zoomBy(factor, around = 0.5, options) {
  const { from, to } = shownRange(), fixed = from + (to - from) * around;
  zoomTo(fixed - (fixed - from) * factor, fixed + (to - fixed) * factor, options);
}

function moveBy(share, options) {
  const { from, to } = shownRange();
  zoomTo(from + (to - from) * share, to + (to - from) * share, options);
}

const clearView = () => changeView(Object.fromEntries([...FILTERS, "from", "to", "incident", "chosen"].map((name) => [name, ""])));
