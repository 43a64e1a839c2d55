// The engine's timeline, and its queue at the moment that the current step ended.
import { html, label, spacer, svg, toggleButton, tooltip } from "./dom.js";
import { abbreviate, counted, duration, fit, milliseconds } from "./format.js";

const WINDOW = 24; // steps on the timeline at once, unless the whole run is asked for
const LANES = { left: 70, top: 17, height: 23 };
const COMMUNICATION = -1; // in place of a worker's number, for exchanges with other ranks
const FIRST_STREAM = -2; // and from here down, for the stream of each GPU

function laneName(worker) {
  if (worker == null) return "Python";
  if (worker <= FIRST_STREAM) return `gpu(${FIRST_STREAM - worker})`;
  return worker === COMMUNICATION ? "network" : `worker ${worker}`;
}

export function drawEngine(state, width, height) {
  const workers = [...new Set(state.steps.map((step) => step.worker))].filter((worker) => worker != null)
    .sort((a, b) => (a < 0) - (b < 0) || Math.abs(a) - Math.abs(b));
  const toggle = (name, text) => toggleButton(name, "plain", text, state[name], () => state.update({ [name]: !state[name] }), text);
  const note = state.doc.live ? "one at a time, so nothing overlaps; pauses left out" : "measured; time taken for snapshots is left out";
  const streams = workers.filter((worker) => worker <= FIRST_STREAM).length, threads = workers.filter((worker) => worker >= 0).length;
  const lanes = [(threads > 0 || !streams) && counted(threads, "worker"), streams > 0 && counted(streams, "stream")].filter(Boolean);
  return [
    html("div", { class: "pane-heading" }, html("h4", null, "Engine"),
      html("span", { class: "muted ellipsis" }, [...lanes, note].join(" · ")), spacer(),
      toggle("criticalPath", "Critical path"), toggle("wholeRun", "Whole run")),
    drawTimeline(state, workers, width, height - 32),
  ];
}

/** The times between which the steps around the cursor ran, in pages so that it seldom moves. */
function timeWindow(state, done) {
  const endOf = (count) => done.slice(0, count).reduce((latest, step) => Math.max(latest, step.ended), 0);
  if (state.wholeRun) return [0, endOf(done.length)];
  const { first, last } = state.run, start = first + Math.floor((state.cursor - first) / WINDOW) * WINDOW;
  const lead = Math.max(first, start - 3), end = Math.min(last + 1, start + WINDOW), to = endOf(end);
  const from = Math.min(...done.slice(lead, end).map((step) => step.started));
  return [lead ? from - (to - from) / 50 : Math.min(from, done[0].pushed), to];
}

/** From the step that ended last, back through whichever of its waits ended last. */
function criticalSteps(state) {
  const latest = (steps) => steps.reduce((a, b) => (a?.ended > b.ended ? a : b), null);
  const path = new Set();
  for (let step = latest(state.steps.slice(0, state.latest + 1)); step; step = latest(step.waits.map(([index]) => state.steps[index]))) path.add(step);
  return path;
}

function drawTimeline(state, workers, width, height) {
  const { step: current, doc } = state, done = state.steps.slice(0, state.latest + 1), [from, to] = timeWindow(state, done);
  const perMs = (width - LANES.left - 18) / Math.max(to - from, 0.001);
  const x = (ms) => LANES.left + (Math.min(Math.max(ms, from), to) - from) * perMs;
  const pitch = Math.min(32, (height - LANES.top - 26) / (workers.length + 1)), tall = Math.min(LANES.height, pitch - 5);
  const y = (worker) => LANES.top + (worker == null ? 0 : (workers.indexOf(worker) + 1) * pitch + 18);
  const visible = (each) => each.ended >= from && each.started <= to;
  const bar = (each, classes, ...children) =>
    svg("rect", { class: classes, x: x(each.started), y: y(each.worker), width: Math.max(x(each.ended) - x(each.started), 1.5), height: tall, rx: 3 }, children);
  const critical = state.criticalPath ? criticalSteps(state) : new Set(), drawn = new Set();
  // Of several marks on one pixel, one is enough.
  const isFirstAt = (lane, ms) => !drawn.has(`${lane} ${Math.round(x(ms))}`) && drawn.add(`${lane} ${Math.round(x(ms))}`);
  const bars = done.filter((step) => visible(step) && (isFirstAt(step.worker, step.ended) || step === current)).map((step) => {
    const room = x(step.ended) - x(step.started) - 6, caption = step.phase === "update" ? step.op.replace("_update", "") : state.nodes[step.node]?.caption ?? step.title;
    const text = [caption, String(step.number)].find((each) => each.length * 6 <= room);
    const classes = ["bar", step.phase, step === current && "current", step.index > state.cursor && "later", critical.has(step) && "critical"];
    return svg("g", { class: classes, "data-node": step.node, onclick: () => state.goTo(step.index) },
      bar(step, null, tooltip(`${step.number} ${step.title}, ${step.phase}: ${milliseconds(duration(step))} ms`)),
      text && label((x(step.started) + x(step.ended)) / 2, y(step.worker) + tall / 2 + 3.6, "middle", text));
  });
  const blocks = doc.blocks.filter(visible).map((block) => {
    const source = doc.sources[block.source], text = source ? `waits at ${source.where}: ${source.text}` : "waits";
    return [bar(block, "blocked", tooltip(`Python ${text}`)), label(x(block.started) + 5, LANES.top + tall / 2 + 3.6, "muted", fit(text, x(block.ended) - x(block.started) - 10, 5.6))];
  });
  const pushes = state.steps.filter(({ pushed }) => pushed >= from && pushed <= to && isFirstAt("push", pushed));
  return svg("svg", { class: "timeline", width, height, role: "img", "aria-label": "Engine timeline" },
    gridTimes(from, to, perMs).map((ms) => [svg("path", { class: "grid", d: `M${x(ms)} 14V${height - 8}` }), label(x(ms), 9, "muted middle", `${Number(ms.toPrecision(8))} ms`)]),
    [null, ...workers].map((worker) => label(14, y(worker) + tall / 2 + 3.6, "muted", laneName(worker))),
    svg("path", { class: "idle", d: `M${LANES.left} ${LANES.top + tall / 2}H${x(to)}` }), blocks,
    svg("path", { class: "pushes", d: pushes.map((step) => `M${x(step.pushed)} ${LANES.top + tall / 2 - 5}v10`).join("") }, tooltip("Python pushes an operator")),
    doc.chores.filter(visible).map((chore) => bar(chore, "chore", tooltip("A fill or copy of the runtime's own"))), bars,
    svg("path", { class: "cursor", d: `M${x(current.ended)} ${height - 8}V16l-4-5h8l-4 5` }),
    drawWaits(state, x, y, width, y(workers[0]) - 9));
}

function gridTimes(from, to, perMs) {
  const power = 10 ** Math.floor(Math.log10(80 / perMs)), gap = power * [1, 2, 5, 10].find((each) => each * power * perMs >= 80);
  const first = Math.ceil(from / gap);
  return Array.from({ length: Math.max(0, Math.floor(to / gap) - first + 1) }, (_, index) => (first + index) * gap);
}

function drawWaits(state, x, y, width, level) {
  const { step } = state, waits = step.waits.map(([index, why, array]) => ({ earlier: state.steps[index], why, array }));
  if (!waits.length) return null;
  // Of the two plainest reasons, the wait that ended last. The inspector has them all.
  const shown = [...new Map(waits.sort((a, b) => a.earlier.ended - b.earlier.ended).map((wait) => [wait.why, wait])).values()]
    .sort((a, b) => a.why.length - b.why.length).slice(0, 2);
  const end = (x(step.started) + x(step.ended)) / 2, middle = ({ earlier }) => (x(earlier.started) + x(earlier.ended)) / 2;
  const sentence = (detail) => `${step.number} waited for ${shown.map((wait) => `${wait.earlier.number} (${detail(wait)})`).join(" and ")}`;
  const full = sentence(({ why, array }) => `${why}: ${array}`), room = width - LANES.left;
  const text = full.length * 6.2 <= room ? full : fit(sentence(({ why }) => why), room, 6.2);
  const half = text.length * 3.1, centre = (Math.min(...shown.map(middle)) + end) / 2;
  return svg("g", { class: "waits" }, tooltip(waits.map(({ earlier, why, array }) => `${earlier.number} ${earlier.title}: ${why} (${array})`).join("\n")),
    shown.map((wait) => svg("path", { d: `M${middle(wait)} ${y(wait.earlier.worker)}V${level}H${end}V${y(step.worker) - 4}` })),
    svg("path", { class: "head", d: `M${end} ${y(step.worker)}l-3.4-5h6.8z` }),
    label(Math.min(Math.max(centre, LANES.left + half), width - half - 8), level - 5, "middle", text));
}

export function drawQueue(state, height) {
  const now = state.step.ended, prefix = (step) => `${step.number}${step.phase === "update" ? " update" : ""}`;
  const isOver = (step) => step.ended != null && step.ended <= now;
  const entries = state.steps.filter((step) => !isOver(step) && step.pushed <= now).map((step) => {
    const wait = step.waits.findLast(([index]) => !isOver(state.steps[index]));
    return { step, wait, status: step.started != null && step.started < now ? "running" : wait ? "waiting" : "ready" };
  }).sort((a, b) => !!a.wait - !!b.wait);
  let room = height - 50;
  const shown = entries.filter(({ wait }) => (room -= wait ? 45 : 30) >= 0), rest = entries.length - shown.length;
  const empty = state.cursor === state.steps.length - 1 && !state.doc.live?.paused ? "Empty: the run is over." : "Empty: the engine had caught up with Python.";
  return [
    html("div", { class: "pane-heading" }, html("h4", null, "Queue"), html("span", { class: "muted ellipsis" }, `as step ${state.step.number} ended`)),
    html("div", { class: "entries" },
      shown.map(({ step, wait, status }) => html("div", { class: ["entry", status], "data-node": step.node, onclick: () => state.goTo(step.index) },
        html("div", { class: "heading" }, html("b", null, prefix(step)), html("b", { class: "ellipsis", title: step.title }, abbreviate(step.title, 20)), spacer(), html("span", null, status)),
        wait && html("div", { class: "muted ellipsis", title: wait[2] }, `for ${wait[0] + state.firstNumber}: ${wait[1]}`))),
      (rest > 0 || !entries.length) && html("div", { class: "muted" }, rest ? `and ${rest} more` : empty)),
  ];
}
