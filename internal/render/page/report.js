// Unpacks the report.

let report = null;

// rowsOf turns columns into rows. It makes times absolute, and looks up words.
function rowsOf(columns, data, { times = [], words = [] }) {
  const names = Object.keys(columns).filter((name) => columns[name]);
  return (columns[names[0]] || []).map((_, i) => {
    const row = {};
    for (const name of names) row[name] = columns[name][i];
    for (const name of times) row[name] += data.origin;
    for (const name of words) row[name] = data.words[row[name]];
    if (row.file) row.at = { file: data.words[row.file] + (row.line < 0 ? "" : row.line), audit_id: row.auditID };
    return row;
  });
}

function unpack(text) {
  const data = Object.assign(JSON.parse(text), { text });
  const timed = (item, ...names) => names.forEach((name) => (item[name] += data.origin));
  const dated = (item) => Object.assign(item, { start: Date.parse(item.start), end: Date.parse(item.end) });
  const list = (name, prepare = () => {}) => (data[name] = data[name] || []).forEach(prepare);
  list("zones", (zone) => timed(zone, "from"));
  list("lanes", (lane, index) => timed(Object.assign(lane, { index }), "first", "last"));
  list("findings");
  list("agents");
  list("history", dated);
  list("incidents", (incident, index) => {
    for (const name of ["nodes", "instances", "evidence", "changes", "effects", "victims", "missing"]) incident[name] = incident[name] || [];
    dated(incident).findings = data.findings.filter((finding) => finding.incident === index);
    for (const victim of incident.victims) victim.client = victim.name;
    incident.unnamed = incident.victims.reduce((rest, victim) => rest - victim.slow - victim.refused, incident.requests_hit);
    incident.client = [...(incident.byUser ? [incident.culprit] : []), ...incident.victims.map((victim) => victim.name)];
    incident.webhook = incident.cause.endsWith("_webhook") ? incident.culprit : "";
  });
  list("events", (event) => {
    timed(event, "start", "end");
    [event.client, event.resource] = [event.clients, event.resources].map((shares) => (shares || []).map((share) => share.name));
    event.id = `${event.kind}@${event.start}@${event.lanes[0]}@${event.title}`;
  });
  list("waterfalls", (waterfall) => {
    Object.assign(waterfall, { user: data.words[waterfall.user], userAgent: data.words[waterfall.userAgent] });
    waterfall.steps = rowsOf(waterfall.steps, data, { words: ["name", "cause"] });
  });
  list("tables", (table) => {
    for (const name of ["whole", "parts"]) table[name] = rowsOf(table[name], data, { times: ["began", "first", "last"] });
    table.rows = table.names.map((words, i) => {
      const row = { names: words.map((word) => data.words[word]), quote: data.words[table.quotes[i]] };
      table.columns.forEach((column, c) => column.filter && (row[column.filter] = row.names[c]));
      return row;
    });
  });
  data.rates = rowsOf(data.rates, data, { times: ["start", "end"] });
  data.marks = rowsOf(data.marks, data, { times: ["start"], words: ["cause", "verb", "resource", "client", "webhook"] });
  for (const mark of data.marks) {
    Object.assign(mark, { end: mark.start + mark.took / 1000, waterfall: data.waterfalls[mark.waterfall - 1], id: `${mark.start}@${mark.lane}@${mark.took}` });
    if (mark.waterfall && mark.waterfall.user) mark.user = mark.waterfall.user;
  }

  // A request, or a peer's incident, may have begun before the first record, and a dot on the edge would be cut.
  const begun = [...data.marks.slice(0, 1), ...data.incidents.filter((incident) => incident.ongoing && !location.search)];
  const from = Math.min(data.origin, ...begun.map((item) => item.start)), to = data.origin + data.end;
  const margin = Math.max((to - from) / 100, 500);
  data.range = { from: from - margin, to: to + margin };
  for (const mark of data.marks) if (data.lanes[mark.lane]) data.lanes[mark.lane].first = Math.min(data.lanes[mark.lane].first, mark.start);
  for (const lane of data.lanes) {
    lane.gaps = gapsOf(lane, data);
    if (lane.node && data.lanes.every((other) => other === lane || other.kind !== lane.kind || other.node !== lane.node)) lane.name = lane.node;
  }
  return indexNames(data);
}

// gapsOf returns the stretches of which a lane has no log. One that is still followed has only been quiet since its last record.
function gapsOf(lane, { live, lanes, origin }) {
  const isLatest = lanes.every((other) => other.kind !== lane.kind || other.last <= lane.last);
  const followed = isLatest && live && !live.starting && live.logs.some((log) => log.kind === lane.kind && log.state === "followed");
  const breaks = (lane.breaks || []).map(([from, to]) => ({ from: origin + from, to: origin + to }));
  return [{ from: -Infinity, to: lane.first }, ...breaks, ...(followed ? [] : [{ from: lane.last, to: Infinity }])];
}

const hasLog = (lane, from, to) => !lane.gaps.some((gap) => gap.from < from && to <= gap.to);
