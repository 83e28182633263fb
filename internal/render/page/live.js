// Keeps a live page current, and knows how old its answer is.

// The exporter answers within five seconds, if only to say that it is busy. An answer is late once several polls have brought no newer one.
const POLL_MS = 4000, PATIENCE_MS = 30000, LATE_MS = 20000;

const contact = {
  // A page that the browser has saved is live no more.
  polls: document.body.hasAttribute("data-live") && location.protocol !== "file:",
  paused: false,
  // failure says how the exporter was lost.
  failure: "",
  // ahead is how far the exporter's clock is ahead of the browser's.
  ahead: 0,
  // page is relative to nothing but the page's own address, so it holds under any prefix.
  page: location.origin + location.pathname,

  age: () => Math.max(Date.now() + contact.ahead - Date.parse(report.live.now), 0),
  isCurrent: () => contact.polls && !contact.paused && !contact.failure && contact.age() < LATE_MS,

  address(as) {
    const query = new URLSearchParams(location.search);
    query.set("as", as);
    return `${contact.page}?${query}`;
  },
};

async function poll() {
  const abort = new AbortController(), timer = setTimeout(() => abort.abort(), PATIENCE_MS);
  try {
    const response = await fetch(contact.address("data"), { signal: abort.signal, cache: "no-store" }), text = await response.text();
    // A proxy that has lost the exporter answers 503 too, but has no time to try again at.
    contact.failure = response.ok || (response.status === 503 && response.headers.has("Retry-After")) ? "" : `It answers with status ${response.status}`;
    if (!contact.failure) contact.ahead = Date.parse(response.headers.get("Date")) - Date.now() || 0;
    if (response.ok && !contact.paused) report = unpack(text);
  } catch (unanswered) {
    contact.failure = "It does not answer";
  }
  clearTimeout(timer);
  setTimeout(poll, POLL_MS);
  draw();
}

function keepCurrent() {
  if (!contact.polls) return;
  setTimeout(poll, POLL_MS);
  // The answer grows old while a request hangs, or a tab sleeps.
  setInterval(() => {
    drawState();
    drawIncidents();
  }, 1000);
}

// blank is the page before anything was drawn.
const blank = contact.polls && document.documentElement.cloneNode(true);

// save keeps what the reader sees, and so needs no exporter.
function save(click) {
  const copy = blank.cloneNode(true), body = copy.querySelector("body");
  body.removeAttribute("data-live");
  body.dataset.view = view;
  copy.querySelector("#data").textContent = report.text;
  copy.querySelector("#plain").textContent = byID("page").innerText;
  const href = URL.createObjectURL(new Blob(["<!doctype html>\n", copy.outerHTML], { type: "text/html" }));
  Object.assign(el("a"), { href, download: `apiserver-report-${new Date(report.live.now).toISOString().replace(/[-:]|\.\d+/g, "")}.html` }).click();
  click.preventDefault();
}
