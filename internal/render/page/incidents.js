// Draws the incidents, the findings and what was read.

const FIRST_INCIDENTS = 5;

// chosenIncident is the reader's choice, or else the one that an alert has linked to.
function chosenIncident() {
  const id = view.get("incident") || (report.live && report.live.incident);
  return report.incidents.find((incident) => incident.id === id);
}

function chooseIncident(incident) {
  if (incident === chosenIncident()) return changeView({ incident: report.live && report.live.incident && "none", from: "", to: "" });
  const start = Math.min(incident.start, ...incident.changes.map((change) => Date.parse(change.time))), margin = Math.max((incident.end - start) / 10, 1000);
  // One that goes on will grow into the room at its end.
  changeView({ incident: incident.id, ...rangeChange(start - margin, incident.end + (incident.ongoing ? 60e3 : margin)) });
  goTo(document.querySelector(".incident.open .head"));
}

// shownIncidents puts what goes on first, and what is over last, the latest first. The rest keeps its order, the worst first.
function shownIncidents() {
  // An incident names no resource, and a cause of slowness is not the cause of one. Any client may be among its unnamed victims.
  const ofCause = incidentsOfChosenCause(), hasClient = nameFilter(["client"]), hasWebhook = nameFilter(["webhook"]);
  return (ofCause.length ? ofCause : report.incidents).filter((incident) => hasWebhook(incident) && (incident.unnamed > 0 || hasClient(incident)))
    .sort((a, b) => b.ongoing - a.ongoing || a.over - b.over || (a.over ? (a.severity === "info") - (b.severity === "info") || b.end - a.end : 0));
}

function drawIncidents() {
  const all = shownIncidents(), chosen = chosenIncident(), hidden = report.incidents.length - all.length;
  const cards = all.filter((incident, i) => printing || view.get("rows.incidents") || i < FIRST_INCIDENTS || incident.ongoing || incident === chosen);
  // One that recurs, or is over while a newer one is shown, gets only a line until it is chosen.
  const isBrief = (incident) => (incident.over && incident !== cards[0]) || cards.find((other) => other.title === incident.title) !== incident;
  fill(byID("incidents"), report.incidents.length > 0 && [
    heading("Incidents"),
    cards.map((incident) => incidentCard(incident, printing || incident === chosen, isBrief(incident))),
    cards.length < all.length && button("", "all incidents", () => changeView({ "rows.incidents": "all" }), `Show all ${number(all.length)}`),
    hidden > 0 && note(`The filters leave out ${counted(hidden, "incident")}.`),
  ]);
}

const stateBadge = (incident) => (incident.ongoing ? badge("ongoing", contact.isCurrent() ? "going on" : "was going on")
  : incident.over ? badge("over") : (report.live || incident.unfinished) && badge("unended", "end not seen"));

const timeOf = (incident) => `${stretch(incident.start, incident.end)} (${duration(1000 * (incident.end - incident.start))})`;

const labelled = (label, text) => text && keyed(label, el("p", el("b", `${label}: `), text));

function incidentCard(incident, open, brief) {
  const choose = () => chooseIncident(incident), [reason] = incident.evidence;
  const head = button(".head", "head", choose, badge(incident.severity), el("b", incident.title), stateBadge(incident),
    el("span.note", timeOf(incident), incident.recurrences > 0 && `, came back ${counted(incident.recurrences, "time")}`));
  head.setAttribute("aria-expanded", String(open));
  return keyed(incident.id, el(`article.incident.${incident.over ? "past" : incident.severity}${open ? ".open" : ""}`, head, (open || !brief) && [
    el("p", incident.summary, reason && ` ${reason.text.split(" It says: ")[0]}`),
    labelled("Where", incident.where), labelled("Hit", incident.hit), labelled("Worst", worstStall(incident)),
    !open && labelled("Then", incident.effects.slice(0, 2).map((effect) => effect.text.split(" It says: ")[0]).join(" ")),
    labelled("Next", incident.next), incident.command && copyable(incident.command, ".command"),
    el("p.controls.actions", button(".link", "more", choose, open ? "Close" : `Zoom to it${incident.found_by ? "" : ", and show the evidence and who was hit"}`),
      button(".link", "markdown", () => copy(incident.markdown), "Copy as Markdown")),
    open && incidentDetails(incident),
  ]));
}

// worstStall is told if it outlasted every request, as one of several requests in a row does.
function worstStall(incident) {
  const length = (stall) => 1000 * (stall.end - stall.start), slowest = Math.max(0, ...incident.victims.map((victim) => victim.slowest_seconds * 1e6));
  const [stall] = report.events.filter((event) => event.kind === "stall" && event.start <= incident.end && event.end >= incident.start).sort((a, b) => length(b) - length(a));
  return stall && length(stall) > slowest && `Storage stalled for ${duration(length(stall))} on end, from ${wallClock(stall.start).second}.`;
}

function incidentDetails(incident) {
  const filter = incident.byUser ? "client" : incident.webhook && "webhook", reasons = (all) => all.map((reason) => el("div.reason", el("p", reason.text), timedCitation(reason)));
  const part = (title, ...content) => content.flat().some(Boolean) && [keyed(title, el("dt", title)), keyed(title, el("dd", content))];
  const instances = incident.instances.map((instance) => ({ ...instance, name: instance.pod || instance.address || "" }));
  const column = (title, name) => instances.some((row) => row[name]) && { title, value: (row) => row[name] || "", cell: (row) => row[name] && copyable(row[name]) };
  if (incident.found_by) return el("dl", part("Cause", filterName("cause", incident.cause)));
  return el("dl",
    part("Cause", filterName("cause", incident.cause), ` (${incident.confidence})`),
    part("Culprit", !incident.culprit ? "The logs show none." : filter ? filterName(filter, incident.culprit) : copyable(incident.culprit)),
    part("Came from", instances.length > 0 && sortableTable("instances", instances,
      [column("Pod", "pod"), column("Node", "node"), column("Address", "address"), column("Impersonated by", "proxy")].filter(Boolean))),
    part("Course", course(incident.timeline)),
    part("Evidence", reasons(incident.evidence)),
    part("Changes", incident.changes.length > 0 && note("These came shortly before. They are suspects, and no proof."), reasons(incident.changes)),
    part("Effects", reasons(incident.effects)),
    part("To settle it", incident.missing.map((text) => el("p", text))),
    part("Victims", victims(incident)),
    part("In figures", incident.findings.map((finding) => el("div.reason", el("p", finding.summary), finding.evidence.map(timedCitation)))));
}

// course is the incident's own time line, which outlasts the logs.
function course({ start, step_seconds: step, signs }) {
  const most = Math.max(0, ...(signs || []));
  return most > 0 && [
    el("div.course", signs.map((count) => styled(el("i"), { height: `${(100 * count) / most}%` }))),
    note(`Signs of it in each ${duration(step * 1e6)} from ${stamp(Date.parse(start))}, at most ${number(most)}.`),
  ];
}

function victims(incident) {
  const fitting = incident.victims.filter(nameFilter(["client"])), rows = fitting.length > 0 ? fitting : incident.victims;
  return rows.length === 0 ? "The logs show none." : [
    sortableTable("victims", rows, [
      named("Name", "client", (v) => v.name), figure("Slow", (v) => v.slow, number), figure("Refused", (v) => v.refused, number), figure("Slowest", (v) => v.slowest_seconds * 1e6, duration),
    ]),
    note(rows.length < incident.victims.length && `The filter leaves out ${counted(incident.victims.length - rows.length, "victim")}. `,
      incident.unnamed > 0 && `Only the ${incident.victims.length} that were hit most are kept by name. The others had ${counted(incident.unnamed, "request")}.`),
  ];
}

// drawHistory lists the incidents outside the window. The exporter opens each by its ID.
function drawHistory() {
  const title = (past) => [badge(past.severity), " ", contact.polls ? link(past.title, `${contact.page}?incident=${encodeURIComponent(past.id)}`) : past.title,
    past.nodes && past.nodes.length > 0 && ` on ${listed(past.nodes, 3)}`, past.ongoing && [" ", stateBadge(past)]];
  fill(byID("history"), report.history.length > 0 && [
    heading("Other incidents of the last 30 days"),
    sortableTable("history", report.history, [
      { title: "Incident", value: (past) => past.title, cell: title }, time("Start", (past) => past.start), figure("Length", (past) => 1000 * (past.end - past.start), duration),
    ], "-Start"),
  ]);
}

function drawFindings() {
  const findings = report.findings.filter((finding) => finding.incident === undefined);
  fill(byID("findings"), findings.length > 0 && [
    heading(report.incidents.length ? "Other findings" : "Findings"),
    note(chosenTimes() && "These are of the whole report."),
    findings.map((finding) => keyed(finding.kind, el("div.finding", el("span", badge(finding.severity)),
      el("div", el("p", finding.summary), finding.next && note(el("b", "Next: "), finding.next), finding.evidence.map(timedCitation))))),
  ]);
}

function drawWhatWasRead() {
  const followed = ((report.live && report.live.logs) || []).map((log) => ({
    Label: "Follows",
    Text: [`${log.patterns.join(", ")} as the ${log.kind} log: ${log.state}`, log.lag_bytes && `${size(log.lag_bytes)} still to read`,
      log.shortened && "not all of the window was rebuilt after the exporter's start"].filter(Boolean).join(", "),
  }));
  fill(byID("read"), heading("What was read"), el("dl", [...followed, ...(report.facts || [])].map((fact) => [el("dt", fact.Label), el("dd", fact.Text)])));
}
