// Draws all of the page from the report and the view, whenever either changes.

let printing = false;

function draw() {
  drawIncidents();
  drawFilters();
  drawTimeline();
  drawFindings();
  drawHistory();
  drawTables();
  drawWhatWasRead();
  drawContents();
  drawState();
}

function drawFilters() {
  const mostSuggestions = 300;
  for (const input of byID("filters").querySelectorAll("[name]")) {
    const wanted = view.get(input.name) || "", causes = new Map([["", "any"], ...report.causes]);
    if (input.list) fill(input.list, report.names[input.name].slice(0, mostSuggestions).map((name) => new Option(name, name)));
    else fill(input, [...causes.set(wanted, causes.get(wanted) || wanted)].map(([cause, words]) => keyed(cause, new Option(words, cause))));
    if (input.value.trim() !== wanted) input.value = wanted;
  }
}

// setPrinting draws the charts for the paper, as a browser would only cut or stretch them.
function setPrinting(is) {
  printing = is;
  document.documentElement.classList.toggle("printing", is);
  draw();
}

function start() {
  report = unpack(byID("data").textContent);
  if (contact.polls) contact.ahead = Date.parse(report.live.now) - Date.now();
  byID("page").hidden = false;
  draw();
  byID("plain").hidden = true;

  listenToTimeline();
  byID("filters").oninput = ({ target }) => changeView({ [target.name]: target.value.trim() }, { small: true });
  byID("copy-link").onclick = () => copy(linkToView());
  addEventListener("hashchange", () => {
    view = addressedView();
    draw();
  });
  let width = axisWidth();
  addEventListener("resize", () => width !== (width = axisWidth()) && draw());
  addEventListener("focusin", keepFocusInSight);
  addEventListener("beforeprint", () => setPrinting(true));
  addEventListener("afterprint", () => setPrinting(false));
  matchMedia("print").addListener(({ matches }) => setPrinting(matches));
  matchMedia("(prefers-color-scheme: dark)").addListener(drawTimeline);
  keepCurrent();
}

start();
