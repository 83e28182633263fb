// Lays out the lanes of the time line: the incidents, each node, and each log.

const STRIPS = {
  stalls: ["stall"], webhooks: ["failed_open", "failed_closed"], errors: ["error"],
  events: ["routine", "trouble"], slow: ["etcd_slow"], starts: ["start", "crash"],
};

const apiserverLanes = () => report.lanes.filter((lane) => lane.kind === "apiserver");

const incidentBar = (incident) => ({ ...incident, kind: incident.severity, label: incident.title, choose: () => chooseIncident(incident) });

const changeEvents = () => shownIncidents().flatMap((incident) => incident.changes.map((change) => ({
  id: `change@${change.time}@${change.object}`, kind: "change", lanes: [], start: Date.parse(change.time), end: Date.parse(change.time), at: change,
  title: change.text, notes: [`It is a suspect for “${incident.title}”, and no proof.`],
})));

const incidentStrips = (width) => [
  report.incidents.length > 0 && strip("incidents", width, shownIncidents().map(incidentBar)),
  changeEvents().length > 0 && strip("changes", width, changeEvents()),
];

// drawLanes puts each log below its node, where there are several nodes. The logs of a live page are its own node's.
function drawLanes(width) {
  const peers = (report.live && report.live.peers) || [], self = peers.find((peer) => peer.state === "self");
  const nodeOf = (lane) => (self ? self.node : lane.node), nodes = self ? peers : [...new Set(report.lanes.map(nodeOf))].filter(Boolean).sort().map((node) => ({ node }));
  // When an apiserver started is the ground for all else, whatever the filters.
  const isStart = (event) => STRIPS.starts.includes(event.kind), events = [...shown(report.events.filter((event) => !isStart(event))), ...report.events.filter(isStart)];
  const marks = shown(report.marks), logs = (lanes) => lanes.map((lane) => logLane(lane, width, marks, events.filter((event) => event.lanes.includes(lane.index))));
  if (nodes.length < 2) return logs(report.lanes);
  return [
    logs(report.lanes.filter((lane) => !nodeOf(lane))),
    nodes.map((peer) => keyed(peer.node || peer.address, el("div.node", nodeLane(peer, width), logs(report.lanes.filter((lane) => peer.node && nodeOf(lane) === peer.node))))),
  ];
}

const PEER_STATES = {
  self: "serves this page, whose charts and tables are of its logs alone", answering: "answers, and its logs count in the incidents",
  silent: "does not answer", incompatible: "runs a version that this one cannot read", blind: "cannot read its logs",
};

const leavesGap = (peer) => Boolean(peer.state) && peer.state !== "self" && peer.state !== "answering";

function nodeLane(peer, width) {
  const minutes = (peer.minutes || []).map((minute) => ({ ...minute, start: Date.parse(minute.start) })), isRemote = peer.state && peer.state !== "self";
  // One that answers in vain has been heard, but has told nothing since its last minute.
  const toldUntil = minutes.length === 0 ? -Infinity : Math.min(minutes[minutes.length - 1].start + 60e3, Date.parse(peer.last_heard));
  const gaps = [minutes.length > 0 && { from: -Infinity, to: minutes[0].start }, leavesGap(peer) && { from: toldUntil, to: Infinity }].filter(Boolean);
  const strips = [
    report.incidents.some((incident) => incident.nodes.length > 0) && strip("cause here", width, shownIncidents().filter((incident) => incident.nodes.includes(peer.node)).map(incidentBar)),
    isRemote && hitStrip(minutes, width),
  ];
  return el("div.lane",
    el("h3", `node ${peer.node || peer.address}`, peer.state && el(leavesGap(peer) ? "span.key.unknown" : "span.key", PEER_STATES[peer.state] || peer.state, peer.problem && `: ${peer.problem}`),
      isRemote && swatch("storage", "slow or failed requests in each minute")),
    el("div.tracks", strips, isRemote && hatch(gaps, width)));
}

// hitStrip has one scale for all nodes, so that they can be compared.
function hitStrip(minutes, width) {
  const most = Math.max(...report.live.peers.flatMap((peer) => (peer.minutes || []).map((minute) => minute.hit)));
  return el("div.strip.hit", el("span", "hit"), el("div", minutes.filter((minute) => minute.hit > 0).map(({ start, hit }) => {
    const left = pixelOf(start, width), column = Object.assign(el("i.storage"), { title: `${counted(hit, "slow or failed request")} in the minute from ${stamp(start)}` });
    return styled(column, { left: `${left}px`, width: `${pixelOf(start + 60e3, width) - left}px`, height: `${Math.max((100 * hit) / most, 10)}%` });
  })));
}

function logLane(lane, width, allMarks, events) {
  const { from, to } = shownRange(), marks = allMarks.filter((mark) => mark.lane === lane.index), causes = new Set(marks.map((mark) => mark.cause));
  // A strip stays while any lane of its kind has something in it: an empty one says that this program was spared.
  const kinds = new Set(report.events.filter((event) => event.lanes.some((index) => (report.lanes[index] || {}).kind === lane.kind)).map((event) => event.kind));
  const strips = Object.entries(STRIPS).filter(([, of]) => of.some((kind) => kinds.has(kind)))
    .map(([title, of]) => strip(title, width, events.filter((event) => of.includes(event.kind))));
  if (strips.length === 0 && lane.kind === "audit") return null;
  const hatched = hatch(lane.gaps, width), ended = lane.gaps.find((gap) => gap.to === Infinity && gap.from < Math.min(to, report.origin + report.end) - (to - from) / 10);
  const remarks = !hasLog(lane, from, to) ? ["no log of this time, so nothing is known"] : [
    lane.kind === "apiserver" && marks.length === 0 && (lane.traced ? "no slow request while it has a log" : "traces may be off, so slow requests may not show here"),
    ended && `unknown after its last record, at ${wallClock(ended.from).second}`,
    FILTERS.some((filter) => view.get(filter)) && "filtered",
    marks.length > 0 && "slow requests, by main cause:",
  ];
  return keyed(`${lane.kind} ${lane.name}`, el(`div.lane.${lane.kind}`,
    el("h3", `${lane.kind} ${lane.name}`, remarks.map((text) => text && el("span.key", text)), Object.keys(CAUSES).filter((cause) => causes.has(cause)).map((cause) => swatch(cause, CAUSES[cause]))),
    el("div.tracks", marks.length > 0 && markChart(width, marks, allMarks), strips.length > 0 ? strips : strip("events", width, []), hatched)));
}

// pixelOf keeps to the time line's width.
function pixelOf(time, width) {
  const { from, to } = shownRange();
  return (width * (Math.min(Math.max(time, from), to) - from)) / (to - from);
}

// hatch marks the time of which there is no log, but not the margins of the time line.
const hatch = (gaps, width) => gaps.map((gap) => {
  const left = pixelOf(gap.from, width), length = pixelOf(gap.to, width) - left, within = Math.min(gap.to, report.origin + report.end) - Math.max(gap.from, report.origin);
  return length >= 2 && (within >= 1000 || length === width) && styled(el("div.gap", length > 50 && el("span", "no record")), { left: `${GUTTER + left}px`, width: `${length}px` });
});

// strip draws events as bars, in order of time. Of those of a kind on the same pixels it draws the longest, and the shorter go on top.
function strip(title, width, events) {
  const { from, to } = shownRange(), taken = new Set();
  const longestFirst = events.filter((event) => event.start <= to && event.end >= from).sort((a, b) => b.end - b.start - (a.end - a.start));
  const bars = longestFirst.flatMap((event, rank) => {
    const left = Math.min(pixelOf(event.start, width), width - 4), length = Math.max(pixelOf(event.end, width) - left, 4), pixels = `${event.kind} ${Math.round(left / 2)} ${Math.round(length / 2)}`;
    if (taken.has(pixels)) return [];
    taken.add(pixels);
    const bar = button(`.bar.${event.kind}`, event.id, event.choose || (() => choose(event)), length > 60 && event.label);
    bar.title = [`${event.title.replace(/\.$/, "")}, ${stretch(event.start, event.end)}`, ...(event.notes || [])].join("\n");
    bar.classList.toggle("chosen", event.id === view.get("chosen"));
    return { start: event.start, bar: styled(bar, { left: `${left}px`, width: `${length}px`, zIndex: rank + 1 }) };
  });
  return keyed(title, el(`div.strip.${title.split(" ")[0]}`, el("span", title), el("div", bars.sort((a, b) => a.start - b.start).map(({ bar }) => bar))));
}
