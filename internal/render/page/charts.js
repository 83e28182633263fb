// Draws the charts of the time line with uPlot. They and the strips between them share one time axis.

// GUTTER is the room left of the axis, which page.css leaves too.
const GUTTER = 72;
const STEPS = [50, 100, 200, 500, ...[1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200].map((seconds) => seconds * 1000)];

let charts = [];

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

// ticks are round on the report's clock, on both sides of a change of that clock.
function ticks(width) {
  const { from, to } = shownRange(), day = 864e5, least = ((to - from) / width) * (width < 500 ? 84 : 110);
  const step = STEPS.find((candidate) => candidate >= least) || Math.ceil(least / day) * day, times = [];
  for (const offset of new Set(report.zones.map((zone) => zone.seconds * 1000))) {
    for (let time = Math.ceil((from + offset) / step) * step - offset; time <= to; time += step) {
      if (zoneAt(time).seconds * 1000 === offset) times.push(time);
    }
  }
  return { times: times.sort((a, b) => a - b), unit: step < 1e3 ? "precise" : step < 6e4 ? "second" : "minute" };
}

// timeAxis gives the date and the zone wherever they change.
function timeAxis(width) {
  const { times, unit } = ticks(width), { from, to } = shownRange();
  let before = "";
  return el("div.axis", times.filter((time) => (to - time) / (to - from) > 42 / width).map((time) => {
    const clock = wallClock(time), day = `${clock.date} ${clock.zone}`, label = el("span", clock[unit], day !== before && el("small", day));
    before = day;
    return styled(label, { left: `${(100 * (time - from)) / (to - from)}%` });
  }));
}

function addChart(holder, { width, height, y, label, series, data, cursor = {}, hooks = {} }) {
  const { from, to } = shownRange(), grid = { stroke: colour("line"), width: 1 };
  const chart = new uPlot({
    width: width + GUTTER, height, padding: [8, 0, 8, 0], legend: { show: false }, hooks,
    cursor: { y: false, points: { show: false }, drag: { x: false, y: false }, bind: { dblclick: () => null }, sync: { key: "time" }, ...cursor },
    scales: { x: { time: false, range: () => [from, to] }, y },
    axes: [
      { size: 0, grid, ticks: { show: false }, splits: () => ticks(width).times, values: (_, times) => times.map(() => "") },
      { size: GUTTER, grid, ticks: { show: false }, stroke: colour("faint"), font: "11px system-ui, sans-serif", space: 24, ...label },
    ],
    series: [{}, ...series],
  }, data, styled(holder, { height: `${height}px` }));
  charts.push(chart);
  return chart;
}

// durationScale is logarithmic, from a least duration up to a little above the longest.
function durationScale(least, durations, height) {
  const most = 1.3 * durations.reduce((longest, took) => Math.max(longest, took || 0), 5 * least), splits = [];
  for (const split of [1e3, 1e4, 1e5, 5e5, 1e6, 2e6, 5e6, 1e7, 3e7, 6e7, 6e8, 36e8]) {
    const apart = Math.log(split / (splits[splits.length - 1] || 1e-9)) / Math.log(most / least);
    if (split >= least && split <= most && apart * (height - 16) >= 16) splits.push(split);
  }
  return { height, y: { distr: 3, range: () => [least, most] }, label: { splits: () => splits, filter: (_, all) => all, values: (_, all) => all.map(duration) } };
}

const swatch = (name, text) => el("span.key", el(`i.${name}`), text);

// lineChart draws a value for each step of the report's rates of which there is a log, and tells those under the pointer.
function lineChart(width, title, lines, write, isDuration) {
  const { from, to } = shownRange(), times = [], values = lines.map(() => []), holder = el("div.chart");
  const add = (start, end, valueOf) => {
    if (end < from || start > to || end <= start) return;
    times.push(start, end - 1);
    lines.forEach((line, i) => {
      const value = report.lanes.some((lane) => lane.kind === line.log && hasLog(lane, start, end)) ? valueOf(line) : null;
      values[i].push(value, value);
    });
  };
  report.rates.forEach((step, i) => {
    add(step.start, step.end, (line) => line.of(step, i));
    // Nothing was logged between two steps.
    add(step.end, (report.rates[i + 1] || { start: report.origin + report.end }).start, () => (isDuration ? null : 0));
  });
  const readings = lines.map(() => el("b")), when = el("span");
  const setCursor = (chart) => {
    const time = chart.cursor.left >= 0 ? chart.posToVal(chart.cursor.left, "x") : NaN, after = times.findIndex((start) => start > time);
    readings.forEach((reading, i) => fill(reading, after > 0 && values[i][after - 1] !== null && ` ${write(values[i][after - 1])}`));
    fill(when, after > 0 && stamp(time));
  };
  const height = 96, most = values.flat().reduce((highest, value) => Math.max(highest, value), 0);
  const scale = isDuration ? durationScale(800, values.flat(), height) : { height, y: { range: () => [0, 1.05 * most || 1] }, label: { values: (_, all) => all.map(rate) } };
  const series = lines.map((line) => ({ stroke: colour(line.colour), width: 1.5, points: { show: false } }));
  addChart(holder, { width, ...scale, series, data: [times, ...values], hooks: { setCursor: [setCursor] } });
  const legend = el("h3", title, lines.map((line, i) => swatch(line.colour, [line.title, readings[i]])), el("span.key", when));
  return Object.assign(el("div.lane", legend, holder), { hasChart: true });
}

// filteredRates spreads each part of the table of requests evenly over the steps in which it lies.
function filteredRates(table) {
  const fitting = table.rows.map(nameFilter(["client", "resource"])), steps = report.rates, changes = new Array(steps.length + 1).fill(0);
  const stepOf = (time) => Math.max(steps.findIndex((step) => step.end > time), 0);
  for (const part of table.parts.filter((candidate) => fitting[candidate.row])) {
    const first = stepOf(part.first), last = stepOf(part.last), perSecond = (1000 * part.count) / (steps[last].end - steps[first].start);
    changes[first] += perSecond;
    changes[last + 1] -= perSecond;
  }
  let sum = 0;
  return changes.map((change) => Math.round(1e6 * (sum += change)) / 1e6);
}

function rateCharts(width) {
  const perSecond = (name) => (step) => (1000 * step[name]) / (step.end - step.start);
  const requests = report.tables.find((table) => table.id === "requests");
  if (!requests) {
    const lines = [{ title: "apiserver", log: "apiserver", colour: "storage", of: perSecond("records") }, { title: "etcd", log: "etcd", colour: "start", of: perSecond("etcdRecords") }];
    return lineChart(width, "Log records a second", lines.filter((line) => report.lanes.some((lane) => lane.kind === line.log)), rate);
  }
  const log = report.lanes.some((lane) => lane.kind === "audit") ? "audit" : "apiserver", line = (title, colour, of) => ({ title, log, colour, of });
  const lines = [line("all", "storage", perSecond("requests")), line("429 and 5xx", "critical", perSecond("failed"))];
  if (view.get("client") || view.get("resource")) {
    const rates = filteredRates(requests);
    lines.push(line("filtered", "webhook", (_, i) => rates[i]));
  }
  const latency = (name) => (step) => (step[name] ? Math.max(step[name], 1000) : null);
  return [
    lineChart(width, "Requests a second", lines, rate),
    report.rates.some((step) => step.p99 > 0) && lineChart(width, "Latency of all requests", [line("p50", "request_body", latency("p50")), line("p99", "start", latency("p99"))], duration, true),
  ];
}

// markChart has a dot for each slow request, at its start. All lanes have one scale, so that they can be compared.
function markChart(width, marks, allMarks) {
  const holder = Object.assign(el("div.chart.marks"), { hasChart: true }), chosen = marks.find((mark) => mark.id === view.get("chosen")), size = marks.length > 1500 ? 3 : 7;
  const dots = (fill, of, style) => ({ of, paths: () => null, points: { show: true, size, width: 0, fill, stroke: fill, ...style } });
  const series = Object.keys(CAUSES).map((cause) => ({ cause, count: marks.filter((mark) => mark.cause === cause).length }))
    // The common causes go first, so that they cannot cover the rare ones.
    .filter(({ count }) => count > 0).sort((a, b) => b.count - a.count)
    .map(({ cause }) => dots(colour(cause), (mark) => mark.cause === cause));
  series.push(dots("transparent", (mark) => mark === chosen, { size: 15, width: 2, stroke: colour("text") }));
  const least = 4e5, heightOf = (mark) => Math.max(mark.took, least);
  const chart = addChart(holder, {
    width, ...durationScale(least, allMarks.map((mark) => mark.took), apiserverLanes().length > 1 ? 84 : 130), series,
    data: [marks.map((mark) => mark.start), ...series.map(({ of }) => marks.map((mark) => (of(mark) ? heightOf(mark) : null)))],
  });
  holder.pointOf = (mark) => {
    const box = chart.over.getBoundingClientRect();
    return [box.left + chart.valToPos(mark.start, "x"), box.top + chart.valToPos(heightOf(mark), "y")];
  };
  holder.onclick = (click) => {
    const box = chart.over.getBoundingClientRect(), x = click.clientX - box.left, y = click.clientY - box.top;
    const distances = marks.map((mark) => Math.hypot(chart.valToPos(mark.start, "x") - x, chart.valToPos(heightOf(mark), "y") - y));
    const nearest = distances.reduce((best, distance, i) => (distance < distances[best] ? i : best), 0);
    if (distances[nearest] < 16) choose(marks[nearest]);
  };
  return holder;
}
