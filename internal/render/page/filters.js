// Picks from the report what the view asks for.

// indexNames notes what there is to filter by, and what else each thing is called.
function indexNames(data) {
  const items = [...data.marks, ...data.events, ...data.incidents, ...data.tables.flatMap((table) => table.rows)];
  const names = (filter) => [...new Set(items.flatMap((item) => item[filter] || []))].filter((name) => name !== "(other)").sort();
  data.names = { client: names("client"), resource: names("resource"), webhook: names("webhook") };

  // A stall names its resources without their groups.
  const fullNames = (bare) => data.names.resource.filter((name) => name.split(/[./]/)[0] === bare);
  for (const event of data.events) event.resource = event.resource.flatMap(fullNames);

  // The audit log knows a client by its user, and a trace by its User-Agent. An incident sums up some users, as in system:node:*.
  data.otherNames = new Map();
  const add = (name, other) => (data.otherNames.get(name) || data.otherNames.set(name, new Set()).get(name)).add(other);
  const groups = data.names.client.filter((name) => name.endsWith(":*"));
  for (const { user, client } of data.agents) {
    const same = [user, client, ...groups.filter((group) => user.startsWith(group.slice(0, -1)))];
    for (const name of same) for (const other of same) add(name, other);
  }

  const ofRequests = Object.entries(CAUSES).filter(([cause]) => [...data.marks, ...data.events].some((item) => [item.cause].flat().includes(cause)));
  data.causes = new Map([...data.incidents.map((incident) => [incident.cause, incident.causeTitle]), ...ofRequests.map(([cause, words]) => [cause, `Time spent: ${words}`])]);
  return data;
}

function namesOf(item, filter) {
  const names = [].concat(item[filter] || []);
  if (filter !== "client") return names;
  return item.user ? [...names, ...report.otherNames.get(item.user) || [item.user]] : names.flatMap((name) => [...report.otherNames.get(name) || [name]]);
}

// nameTest takes what is typed as a part of a name. In quotes, as a click puts it, it is the whole name.
function nameTest(filter) {
  const wanted = view.get(filter), [, whole] = /^"(.*)"$/s.exec(wanted) || [], part = wanted.replace(/^"/, "").toLowerCase();
  if (filter === "cause") return (name) => name === wanted;
  if (whole === undefined) return (name) => name.toLowerCase().includes(part);
  return (name) => name === whole || (filter === "resource" && name.startsWith(`${whole}/`));
}

const incidentsOfChosenCause = () => report.incidents.filter((incident) => incident.cause === view.get("cause"));

// nameFilter lets through what has a fitting name for each filter. The cause of an incident goes by time instead.
function nameFilter(filters = FILTERS) {
  const active = filters.filter((filter) => view.get(filter) && (filter !== "cause" || incidentsOfChosenCause().length === 0));
  const tests = active.map((filter) => [filter, nameTest(filter)]);
  return (item) => tests.every(([filter, test]) => namesOf(item, filter).some(test));
}

// describeFilter adds the other names that a client's rows are found by, as others may share them.
function describeFilter(filter) {
  if (filter === "cause") return `cause: ${report.causes.get(view.get(filter)) || view.get(filter)}`;
  const fits = nameTest(filter), others = filter === "client" ? report.names.client.filter((name) => !fits(name) && namesOf({ client: name }, filter).some(fits)) : [];
  return `${filter} ${view.get(filter)}${others.length > 0 ? ` (with all of ${listed(others, 2)})` : ""}`;
}

// chosenTimes are the stretches that the tables are about, or null for all of the report.
function chosenTimes() {
  const range = chosenRange(), incidents = incidentsOfChosenCause();
  if (incidents.length === 0) return range && [range];
  const { from, to } = shownRange();
  return incidents.map((incident) => ({ from: Math.max(incident.start, from), to: Math.min(incident.end, to) })).filter((t) => t.from <= t.to);
}

const touches = (times, start, end) => !times || times.some((t) => start <= t.to && end >= t.from);

// shown takes marks or events.
function shown(items) {
  const fits = nameFilter(), times = chosenTimes();
  return items.filter((item) => touches(times, item.start, item.end) && fits(item));
}

// sumRows adds up a table for the chosen time. Parts count whole, so it also says what time they cover.
function sumRows(table) {
  const times = chosenTimes(), fitting = table.rows.map(nameFilter()), sums = new Map();
  let took = 0, first = Infinity, last = -Infinity, sticksOut = false;
  for (const part of times ? table.parts : table.whole) {
    if (!touches(times, part.began, part.last)) continue;
    took += part.took;
    if (!fitting[part.row]) continue;
    const slack = 1000 + part.longest / 1000;
    sticksOut = sticksOut || (times && table.figures !== "shares" && !times.some((t) => part.first >= t.from - slack && part.last <= t.to + slack));
    [first, last] = [Math.min(first, part.first), Math.max(last, part.last)];
    if (!sums.has(part.row)) sums.set(part.row, { ...table.rows[part.row], count: 0, took: 0, bytes: 0, longest: -1, first: Infinity, last: -Infinity, buckets: [] });
    addPart(sums.get(part.row), part);
  }
  return { rows: [...sums.values()], took, covered: sticksOut ? { from: first, to: last } : null };
}

function addPart(sum, part) {
  sum.count += part.count;
  sum.took += part.took;
  sum.bytes += part.bytes || 0;
  sum.first = Math.min(sum.first, part.first);
  sum.last = Math.max(sum.last, part.last);
  if (part.longest > sum.longest) Object.assign(sum, { longest: part.longest, at: part.at });
  for (let i = 0; part.buckets && i < part.buckets.length; i += 2) sum.buckets[part.buckets[i]] = (sum.buckets[part.buckets[i]] || 0) + part.buckets[i + 1];
}

// quantile reads the buckets of summary.Latencies.
function quantile(sum, share) {
  const wanted = share * sum.buckets.reduce((all, count) => all + count, 0);
  let reached = 0;
  const index = sum.buckets.findIndex((count) => (reached += count || 0) >= wanted);
  return index < 0 ? 0 : Math.min(1000 * 2 ** (index / 8), sum.longest);
}
