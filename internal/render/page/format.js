// Writes numbers and times. A time is in Unix milliseconds, and a duration in microseconds.

const NBSP = "\u00a0";

// These are what a request's time went on, by its trace and by its audit event.
const CAUSES = { storage: "storage", webhook: "webhooks", request_body: "the client's upload", response: "writing the response", other: "not explained" };
const PHASES = { ...CAUSES, queue: "flow control's queues", not_divided: "not divided by the log" };

const number = (n) => Math.round(n).toLocaleString("en-US");
const counted = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
const listed = (names, most) => (names.length > most ? `${names.slice(0, most).join(", ")} and ${number(names.length - most)} more` : names.join(", "));
const rate = (n) => (n >= 10 ? number(n) : String(Number(n.toPrecision(2))));

function duration(micros) {
  const seconds = micros / 1e6;
  if (seconds < 0.9995) return `${micros > 0 && micros < 500 ? "<1" : Math.round(micros / 1000)}${NBSP}ms`;
  if (seconds < 99.95) return `${seconds.toFixed(1)}${NBSP}s`;
  if (seconds < 600) return `${Math.round(seconds)}${NBSP}s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)}${NBSP}min`;
  return `${(seconds / 3600).toFixed(1)}${NBSP}h`;
}

function size(bytes) {
  const [unit, name] = [[1e9, "GB"], [1e6, "MB"], [1e3, "kB"]].find(([least]) => bytes >= least) || [1, "bytes"];
  return `${(bytes / unit).toFixed(unit > 1e3 ? 1 : 0)}${NBSP}${name}`;
}

// percent never rounds a part to nothing or to everything.
function percent(share) {
  if (share > 0 && share < 0.01) return "<1%";
  return share > 0.99 && share < 1 - 1e-9 ? ">99%" : `${Math.round(100 * share)}%`;
}

const zoneAt = (time) => report.zones.reduce((found, zone) => (zone.from <= time ? zone : found));

// wallClock reads the report's clock, which need not be the browser's.
function wallClock(time) {
  const zone = zoneAt(time), [date, clock] = new Date(time + zone.seconds * 1000).toISOString().split("T");
  return { date, minute: clock.slice(0, 5), second: clock.slice(0, 8), precise: clock.slice(0, 12), zone: zone.name };
}

function stamp(time, unit = "second") {
  const clock = wallClock(time);
  return `${clock.date} ${clock[unit]}${NBSP}${clock.zone}`;
}

function stretch(from, to) {
  const first = wallClock(from), last = wallClock(to);
  if (stamp(from) === stamp(to)) return stamp(from);
  if (first.date !== last.date || first.zone !== last.zone) return `${stamp(from)} to ${stamp(to)}`;
  return `${first.date} ${first.second} to ${last.second}${NBSP}${last.zone}`;
}
