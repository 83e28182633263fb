// Draws the verdict, and the sticky bar with the page's state.

// stateOf returns the state of a live page in a few words, and the status whose colour it has.
function stateOf({ incidents, history, verdict, closed, blind }) {
  const harmful = incidents.filter((incident) => incident.severity !== "info"), ongoing = [...harmful, ...history].filter((incident) => incident.ongoing);
  const allOver = harmful.length > 0 && harmful.every((incident) => incident.over);
  if (!contact.polls) return ["A saved copy", allOver ? "past" : verdict.status];
  if (contact.failure) return ["Lost the exporter", "unknown"];
  if (contact.paused) return ["Paused", "unknown"];
  if (!contact.isCurrent()) return ["Waiting for the busy exporter", "unknown"];
  if (ongoing.length > 0) return [`${closed ? "A past time. Going on now" : "Going on"}: ${listed(ongoing.map((incident) => incident.title), 2)}`, "problems"];
  if (closed) return ["A past time", "past"];
  if (blind) return ["Cannot tell", "unknown"];
  if (harmful.length > 0) return allOver ? ["Over", "past"] : ["The logs do not show the end", "problems"];
  return [verdict.status === "healthy" ? "Healthy" : "Only minor trouble", verdict.status];
}

function drawState() {
  const [state, status] = report.live ? stateOf(report) : ["", report.verdict.status], asOf = report.live && stamp(Date.parse(report.live.now));
  document.title = state ? `${state} – ${report.title}` : report.title;
  byID("verdict").className = byID("state").className = status;
  fill(byID("verdict"),
    note(report.title, report.redacted && ", redacted"),
    el("h1", contact.failure ? "Cannot tell: this page has lost the exporter." : [contact.polls && !contact.isCurrent() && `As of ${asOf}: `, el("span", report.verdict.summary)]),
    contact.failure && el("p", `${contact.failure}. What follows is from ${asOf}. The page keeps trying.`),
    report.live && el("p.note.sources", !contact.failure && sources(), contact.polls && links()));
  fill(byID("state"), state && [
    el("b", state), el("span.note", contact.isCurrent() && !report.closed ? "Live, as of " : "As of ", asOf, contact.polls && `, ${duration(1e6 * Math.max(Math.round(contact.age() / 1000), 1)).replace(".0", "")} ago`),
    contact.polls && button(".controls", "pause", togglePause, contact.paused ? "Resume" : "Pause"),
  ]);
  document.documentElement.style.setProperty("--bar", `${byID("bar").offsetHeight}px`);
}

function togglePause() {
  contact.paused = !contact.paused;
  draw();
}

function sources() {
  const { now, logs, peers } = report.live;
  return [
    logs.map((log) => el("span.log", badge(log.state, `${log.kind} log: ${log.state}`),
      log.last_written && ` written ${duration(1000 * Math.max(Date.parse(now) - Date.parse(log.last_written), 0))} before`)),
    (peers || []).filter(leavesGap).map((peer) => el("span.log", badge("missing", `${peer.node || peer.address} ${PEER_STATES[peer.state] || peer.state}`))),
  ];
}

function links() {
  const root = contact.page.replace(/\/?$/, "/");
  return el("span.controls", location.search && link("What is going on now", root), link("Save as a file", contact.address("file"), save),
    link("JSON", `${root}api/v1/report${location.search}`), link("Metrics", root + report.metrics.slice(1)));
}

function drawContents() {
  const range = chosenRange(), chosen = [range && stretch(range.from, range.to), ...FILTERS.filter((filter) => view.get(filter)).map(describeFilter)].filter(Boolean);
  fill(byID("contents"), [...document.querySelectorAll("main section > h2")].map((title) => button(".link", title.parentNode.id, () => goTo(title), title.textContent)));
  fill(byID("narrowed"), chosen.length > 0 && [`Narrowed to ${chosen.join(", ")} `, button(".controls", "clear", clearView, "Clear")]);
}
