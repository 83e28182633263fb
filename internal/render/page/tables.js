// Draws the tables, which can be sorted and extended.

const FIRST_ROWS = 10;
// More rows than this at once would freeze the page. Sorting, a filter or a shorter time reaches the rest.
const MOST_ROWS = 2000;

// A column has a title, the value to sort by, and what to show.
const figure = (title, value, write) => ({ title, value, cell: (row) => write(value(row)), kind: "figure" });
const time = (title, value, unit) => ({ title, value, cell: (row) => stamp(value(row), unit), kind: "time" });
const named = (title, filter, value) => ({ title, value, cell: (row) => filterName(filter, value(row)) });

function sortRows(id, rows, columns, usual) {
  const [, sign, title] = /^(-?)(.*)$/s.exec(view.get(`sort.${id}`) || usual), column = columns.find((candidate) => candidate.title === title);
  if (!column) return { rows };
  const valued = rows.map((row) => [column.value(row), row]).sort(([a], [b]) => (a < b ? -1 : a > b ? 1 : 0) * (sign ? -1 : 1));
  return { rows: valued.map(([, row]) => row), column, falls: Boolean(sign) };
}

// sortableTable takes the usual order as a column's title, with a minus for falling, and what to put below each row.
function sortableTable(id, all, columns, usual = "", below = () => null) {
  const sorted = sortRows(id, all, columns, usual), limit = Math.min(Number(view.get(`rows.${id}`)) || FIRST_ROWS, MOST_ROWS), rows = sorted.rows.slice(0, limit);
  const head = (column) => {
    const isSorted = column === sorted.column, falls = isSorted ? !sorted.falls : column.kind === "figure";
    const cell = el(`th.${column.kind || "name"}`, button("", `sort ${id} ${column.title}`, () => changeView({ [`sort.${id}`]: (falls ? "-" : "") + column.title }, { small: true }), column.title));
    if (isSorted) cell.setAttribute("aria-sort", sorted.falls ? "descending" : "ascending");
    return cell;
  };
  const body = (row) => {
    const cells = columns.map((column) => {
      const cell = el(`td.${column.kind || "name"}`, column.cell(row));
      cell.dataset.title = column.title;
      return cell;
    });
    const more = [below(row)].flat().filter(Boolean);
    return keyed(row.id || String(row.names || row.name), el("tbody", el("tr", cells), more.length > 0 && el("tr.below", Object.assign(el("td", more), { colSpan: columns.length }))));
  };
  const show = (count, text) => button(".controls", `rows ${id} ${text}`, () => changeView({ [`rows.${id}`]: count && String(count) }, { small: true }), text);
  const most = Math.min(all.length, MOST_ROWS);
  return [
    el("table", el("thead", el("tr", columns.map(head))), rows.map(body)),
    all.length > FIRST_ROWS && el("p.note.more", `${number(rows.length)} of ${number(all.length)} rows`,
      rows.length + 50 < most && show(rows.length + 50, "Show more"), rows.length < most && show(MOST_ROWS, most < all.length ? `Show ${number(most)}` : "Show all"),
      rows.length > FIRST_ROWS && show(0, "Show fewer")),
  ];
}

const tableSection = (id, title, ...children) => Object.assign(el("section", heading(title), children), { id });

function figuresOf(table, took) {
  const count = figure("Count", (row) => row.count, number), slowest = figure("Slowest", (row) => row.longest, duration), inAll = figure("In all", (row) => row.took, duration);
  const bar = (row) => el("span.share", percent(row.took / took), el("span.track", styled(el(`i.${row.names[0]}`), { width: `${(100 * row.took) / took}%` })));
  return {
    counts: ["-Count", count, time("First", (row) => row.first), time("Last", (row) => row.last)],
    timings: ["-In all", count, inAll, slowest],
    quantiles: ["-In all", count, inAll, figure("p50", (row) => quantile(row, 0.5), duration), figure("p99", (row) => quantile(row, 0.99), duration), slowest],
    sizes: ["-In all", count, inAll, slowest, figure("Bytes", (row) => row.bytes, size)],
    shares: ["-In all", inAll, { title: "Share", value: (row) => row.took, cell: bar, kind: "wide" }],
  }[table.figures];
}

function summedTable(table) {
  const { rows, took, covered } = sumRows(table), [usual, ...figures] = figuresOf(table, took);
  const names = table.columns.map((column, i) => ({
    title: column.title, value: (row) => row.names[i], cell: (row) => filterName(column.filter, row.names[i], (table.figures === "shares" && PHASES[row.names[i]]) || row.names[i]),
  }));
  const below = (row) => [quote(row.quote), row.at && note(row.longest > 0 ? "slowest: " : "first: ", citation(row.at))];
  return rows.length > 0 && tableSection(table.id, table.title,
    note(table.note, covered && ` These counts are kept in longer steps than the chosen time, and cover ${stretch(covered.from, covered.to)}.`),
    sortableTable(table.id, rows, [...names, ...figures], usual, below));
}

function eventTables() {
  const events = shown(report.events), of = (kinds) => events.filter((event) => kinds.includes(event.kind)), marks = shown(report.marks);
  const stalls = of(STRIPS.stalls), outages = of(STRIPS.webhooks);
  const start = (unit) => ({ ...time("Start", (item) => item.start), cell: (item) => button(".link", "choose", () => choose(item), stamp(item.start, unit)) });
  const length = figure("Length", (item) => 1000 * (item.end - item.start), (took) => (took ? duration(took) : "-"));
  const where = apiserverLanes().length > 1 ? [{ title: "Apiservers", value: lanesOf, cell: lanesOf }] : [];
  return [
    stalls.length > 0 && tableSection("stalls", "Stalls",
      note(`${counted(stalls.length, "stall")}, ${duration(stalls.reduce((sum, stall) => sum + length.value(stall), 0))} in all. `,
        "Storage kept requests on single keys waiting 500 ms or more. A stall counts once, however many apiservers it hit."),
      sortableTable("stalls", stalls, [start("precise"), ...where, length, figure("Requests", (stall) => stall.count, number)], "-Length",
        (stall) => [el("p", stall.notes.join(" ")), note(citation(stall.at))])),
    outages.length > 0 && tableSection("outages", "Webhook outages",
      note("A pause of 30 s begins another outage. Closed: the request was rejected. Open: it went on without the webhook."),
      sortableTable("outages", outages, [start(), named("Webhook", "webhook", (outage) => outage.webhook[0]), ...where, length, figure("Calls", (outage) => outage.count, number)], "Start",
        (outage) => [el("p", outage.title.replace(`${outage.webhook[0]} `, "")), quote(outage.quote), note("first: ", citation(outage.at))])),
    marks.length > 0 && tableSection("slowest", "Slowest requests", note("Choose a start to see the request's steps. ",
      report.marks.length < report.slow && `Of ${number(report.slow)} slow requests, ${number(report.marks.length)} are kept one by one: of those that lie close together, only the longest. The other tables count them all.`),
      sortableTable("slowest", marks, [start("precise"), named("Verb", "", (mark) => mark.verb), named("Resource", "resource", (mark) => mark.resource), named("Client", "client", (mark) => mark.client),
        { title: "Main cause", value: (mark) => mark.cause, cell: (mark) => filterName("cause", mark.cause, CAUSES[mark.cause]) }, figure("Took", (mark) => mark.took, duration)], "-Took",
      (mark) => note(citation(mark.at)))),
  ];
}

// fixedTable takes a section as the text report has it, which is of the whole report.
function fixedTable(section) {
  const last = section.Columns.length - 1, order = [last, ...section.Columns.keys()].slice(0, -1), cells = (tag, texts) => order.map((i) => {
    const cell = el(`${tag}.${i === last ? "name" : "figure"}`, texts[i]);
    cell.dataset.title = section.Columns[i];
    return cell;
  });
  return tableSection(section.Title.toLowerCase().replace(/\W+/g, "-"), section.Title, note(section.Note), section.Rows && el("table", el("thead", el("tr", cells("th", section.Columns))),
    section.Rows.map((row) => el("tbody", el("tr", cells("td", row.Cells)),
      row.Notes && el("tr.below", Object.assign(el("td", quote(row.Quote), row.Notes.map((text) => note(text))), { colSpan: last + 1 }))))), note(section.More));
}

function drawTables() {
  const tables = [...eventTables(), ...report.tables.map(summedTable)].filter(Boolean), filtered = FILTERS.some((filter) => view.get(filter));
  fill(byID("tables"), (report.baseline || []).map(fixedTable), tables, (report.unanswered || []).map(fixedTable),
    (filtered || chosenRange()) && el("p.note.absent", tables.length ? "Tables without a row for this view are left out." : "No table has a row for this view."));
}
