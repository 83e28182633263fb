// Draws the time line, and lets the reader move in it and choose from it.

let drag = null;

const axisWidth = () => Math.max(byID("stage").clientWidth - GUTTER, 100);

function drawTimeline() {
  const width = axisWidth(), { from, to } = shownRange();
  const replaced = charts.splice(0);
  fill(byID("range"), chosenRange() ? stretch(from, to) : stretch(report.origin, report.origin + report.end));
  fill(byID("lanes"), timeAxis(width), incidentStrips(width), rateCharts(width), drawLanes(width), timeAxis(width));
  for (const chart of replaced) chart.destroy();
  // A button that is disabled outright would lose the focus.
  for (const id of ["zoom-out", "zoom-all", "earlier", "later"]) byID(id).setAttribute("aria-disabled", String(!chosenRange()));
  drawChosen();
}

// chooser is the control to which closing what was chosen returns.
let chooser = null;

function choose(item) {
  chooser = document.activeElement;
  changeView({ chosen: item.id }, { small: true });
  goTo(byID("chosen"), "nearest");
}

function closeChosen() {
  changeView({ chosen: "" }, { small: true });
  goTo(chooser && chooser.isConnected ? chooser : byID("stage"), "nearest");
}

function drawChosen() {
  const isChosen = (item) => item.id === view.get("chosen"), mark = report.marks.find(isChosen), event = [...report.events, ...changeEvents()].find(isChosen), item = mark || event;
  const margin = item && Math.max(item.end - item.start, 1000);
  fill(byID("chosen"), mark ? markDetails(mark) : event && eventDetails(event), item && el("p.controls",
    button("", "zoom to chosen", () => zoomTo(item.start - margin, item.end + margin), "Zoom to it"), button("", "close chosen", closeChosen, "Close")));
}

// lanesOf counts an apiserver as spared by a stall only if it has a log of that time.
function lanesOf(event) {
  const names = (lanes) => lanes.map((lane) => lane.name).join(", "), hit = report.lanes.filter((lane) => event.lanes.includes(lane.index));
  if (event.kind !== "stall" || apiserverLanes().length < 2) return names(hit);
  const unknown = apiserverLanes().filter((lane) => !hit.includes(lane) && !hasLog(lane, event.end, event.end));
  if (unknown.length > 0) return `${names(hit)}; unknown for ${names(unknown)}, with no log of that time`;
  return `${hit.length} of ${apiserverLanes().length} apiservers: ${names(hit)}`;
}

function eventDetails(event) {
  const times = event.kind === "stall" ? event.count > 0 && counted(event.count, "request") : event.count > 1 && `${number(event.count)} times`;
  return [
    el("p", el("b", event.title), event.end > event.start && ` for ${duration(1000 * (event.end - event.start))}`, times && ` (${times})`),
    (event.notes || []).map((text) => el("p", text)), quote(event.quote),
    note(stretch(event.start, event.end), event.lanes.length > 0 && `, ${lanesOf(event)}`, ", ", citation(event.at)),
  ];
}

function markDetails(mark) {
  const waterfall = mark.waterfall, share = (micros) => Math.min(Math.max(micros / Math.max(mark.took, 1), 0), 1) * 100;
  return [
    el("p", el("b", duration(mark.took)), " ", waterfall ? waterfall.title : `${mark.verb} ${mark.resource}`),
    note("By ", mark.user && [filterName("client", mark.user), " with "], filterName("client", mark.client, waterfall && waterfall.userAgent ? waterfall.userAgent : mark.client),
      `. Main cause: ${CAUSES[mark.cause]}`, mark.webhook && [". Webhook: ", filterName("webhook", mark.webhook)]),
    note(stamp(mark.start, "precise"), ", ", citation(mark.at)),
    !waterfall ? note("Only the slowest requests keep their steps. The others have them in the log.") : [
      waterfall.steps.map((step) => el("div.step", styled(el("span", step.name), { paddingLeft: `${Math.min(step.depth, 6)}rem` }), el("span.took", duration(step.took)),
        el("span.track", styled(el(`i.${step.cause}${step.isSpan ? ".span" : ""}`), { left: `${share(step.after)}%`, width: `${share(step.after + step.took) - share(step.after)}%` })))),
      note(waterfall.steps.length === 0 && "The trace has no steps.", waterfall.omitted > 0 && `Shorter steps left out: ${waterfall.omitted}.`),
    ],
  ];
}

function listenToTimeline() {
  const stage = byID("stage"), box = byID("dragged");
  const shareOf = (pointer) => Math.min(Math.max((pointer.clientX - stage.getBoundingClientRect().left - GUTTER) / axisWidth(), 0), 1);
  stage.onpointerdown = (down) => {
    if (down.button === 0) drag = { start: shareOf(down), moves: down.shiftKey, range: shownRange(), began: false };
  };
  stage.onpointermove = (move) => {
    if (!drag || (!drag.began && Math.abs(shareOf(move) - drag.start) * axisWidth() < 6)) return;
    // From here on it is no click on what lies beneath.
    stage.setPointerCapture(move.pointerId);
    Object.assign(drag, { began: true, end: shareOf(move) });
    const { from, to } = drag.range, moved = (drag.start - drag.end) * (to - from);
    if (drag.moves) return zoomTo(from + moved, to + moved, { small: true });
    box.hidden = false;
    styled(box, { left: `${GUTTER + Math.min(drag.start, drag.end) * axisWidth()}px`, width: `${Math.abs(drag.end - drag.start) * axisWidth()}px` });
  };
  const release = (up) => {
    const ended = drag, timeAt = (share) => ended.range.from + share * (ended.range.to - ended.range.from);
    [drag, box.hidden] = [null, true];
    if (ended && ended.began && !ended.moves && up.type === "pointerup") zoomTo(timeAt(Math.min(ended.start, ended.end)), timeAt(Math.max(ended.start, ended.end)));
  };
  for (const type of ["pointerup", "pointercancel"]) addEventListener(type, release);
  stage.addEventListener("wheel", (wheel) => {
    const sideways = Math.abs(wheel.deltaX) > Math.abs(wheel.deltaY), zooms = wheel.ctrlKey || wheel.metaKey;
    if (!zooms && !(sideways && chosenRange())) return;
    wheel.preventDefault();
    if (zooms) zoomBy(Math.exp(Math.min(Math.max(wheel.deltaY / 100, -0.3), 0.3)), shareOf(wheel), { small: true });
    else moveBy(wheel.deltaX / axisWidth(), { small: true });
  }, { passive: false });

  const actions = { earlier: () => moveBy(-0.5), later: () => moveBy(0.5), "zoom-in": () => zoomBy(0.5), "zoom-out": () => zoomBy(2), "zoom-all": () => changeView({ from: "", to: "", incident: "" }) };
  for (const [id, action] of Object.entries(actions)) byID(id).onclick = action;
  stage.onkeydown = (key) => {
    const action = actions[{ ArrowLeft: "earlier", ArrowRight: "later", "+": "zoom-in", "=": "zoom-in", "-": "zoom-out", 0: "zoom-all" }[key.key]];
    if (!action || key.ctrlKey || key.metaKey || key.altKey) return;
    key.preventDefault();
    action();
  };
}
