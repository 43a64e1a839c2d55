// The engine's timeline, and its queue at the moment that the current step ended.
import { button, html, label, spacer, svg, tooltip } from "./dom.js";
import { counted, duration, fit, milliseconds } from "./format.js";

const WINDOW = 24; // steps on the timeline at once, unless the whole run is asked for
const LANES = { left: 70, top: 20, height: 24 };

export function drawEngine(state, width, height) {
  const workers = [...new Set(state.steps.map((step) => step.worker))].filter((worker) => worker != null).sort();
  const toggle = (name, text) => {
    const control = button(name, ["plain", state[name] && "on"], text, () => state.update({ [name]: !state[name] }), text);
    control.setAttribute("aria-pressed", state[name]);
    return control;
  };
  const note = state.doc.live ? "one operator at a time, pauses left out" : "measured";
  return [
    html("div", { class: "pane-heading" }, html("h4", null, "Engine"),
      html("span", { class: "muted ellipsis" }, `${counted(workers.length, "worker")} · ${note}`), spacer(),
      toggle("criticalPath", "Critical path"), toggle("wholeRun", "Whole run")),
    drawTimeline(state, workers, width, height - 32),
  ];
}

function stepsOnTimeline(state) {
  if (state.wholeRun) return state.steps;
  const { first, last } = state.run, start = first + Math.floor((state.cursor - first) / WINDOW) * WINDOW;
  return state.steps.slice(Math.max(first, start - 3), Math.min(last + 1, start + WINDOW));
}

/** From the step that ended last, back through whichever of its waits ended last. */
function criticalSteps(state) {
  const latest = (steps) => steps.reduce((a, b) => (a?.ended > b.ended ? a : b), null);
  const path = new Set();
  for (let step = latest(state.steps); step; step = latest(step.waits.map(([index]) => state.steps[index]))) path.add(step);
  return path;
}

function drawTimeline(state, workers, width, height) {
  const chosen = stepsOnTimeline(state), { step: current, doc } = state;
  let from = Infinity, to = 0;
  for (const step of chosen) [from, to] = [Math.min(from, step.started), Math.max(to, step.ended)];
  const perMs = (width - LANES.left - 18) / Math.max(to - from, 0.001);
  const x = (ms) => LANES.left + (Math.min(Math.max(ms, from), to) - from) * perMs;
  const pitch = Math.min(36, (height - LANES.top - 22) / (workers.length + 1)), tall = Math.min(LANES.height, pitch - 5);
  const y = (worker) => LANES.top + (worker == null ? 0 : (workers.indexOf(worker) + 1) * pitch + 10);
  const visible = (each) => each.ended >= from && each.started <= to;
  const bar = (each, classes, ...children) =>
    svg("rect", { class: classes, x: x(each.started), y: y(each.worker), width: Math.max(x(each.ended) - x(each.started), 1.5), height: tall, rx: 3 }, children);
  const critical = state.criticalPath ? criticalSteps(state) : new Set(), drawn = new Set();
  // Of several marks on one pixel, one is enough.
  const isFirstAt = (lane, ms) => !drawn.has(`${lane} ${Math.round(x(ms))}`) && drawn.add(`${lane} ${Math.round(x(ms))}`);
  const bars = state.steps.filter((step) => visible(step) && (isFirstAt(step.worker, step.ended) || step === current)).map((step) => {
    const room = x(step.ended) - x(step.started) - 6, caption = step.phase === "update" ? step.op : state.nodes[step.node]?.caption ?? step.title;
    const text = [caption, String(step.index + 1)].find((each) => each.length * 6 <= room);
    const classes = ["bar", step.phase, step === current && "current", step.index > state.cursor && "later", critical.has(step) && "critical"];
    return svg("g", { class: classes, onclick: () => state.goTo(step.index) },
      bar(step, null, tooltip(`${step.index + 1} ${step.title}, ${step.phase}: ${milliseconds(duration(step))} ms`)),
      text && label((x(step.started) + x(step.ended)) / 2, y(step.worker) + tall / 2 + 3.6, "middle", text));
  });
  const blocks = doc.blocks.filter(visible).map((block) => {
    const source = doc.sources[block.source], text = source ? `waits at ${source.where}: ${source.text}` : "waits";
    return [bar(block, "blocked", tooltip(`Python ${text}`)), label(x(block.started) + 5, LANES.top + tall / 2 + 3.6, "muted", fit(text, x(block.ended) - x(block.started) - 10, 5.6))];
  });
  const pushes = state.steps.filter(({ pushed }) => pushed >= from && pushed <= to && isFirstAt("push", pushed));
  return svg("svg", { class: "timeline", width, height, role: "img", "aria-label": "Engine timeline" },
    gridTimes(from, to, perMs).map((ms) => [svg("path", { class: "grid", d: `M${x(ms)} 14V${height - 8}` }), label(x(ms), 9, "muted middle", `${Number(ms.toPrecision(8))} ms`)]),
    [null, ...workers].map((worker) => label(14, y(worker) + tall / 2 + 3.6, "muted", worker == null ? "Python" : `worker ${worker}`)),
    svg("path", { class: "idle", d: `M${LANES.left} ${LANES.top + tall / 2}H${x(to)}` }), blocks,
    svg("path", { class: "pushes", d: pushes.map((step) => `M${x(step.pushed)} ${LANES.top + tall / 2 - 5}v10`).join("") }, tooltip("Python pushes an operator")),
    doc.chores.filter(visible).map((chore) => bar(chore, "chore", tooltip("A fill or copy of the runtime's own"))), bars,
    drawWaits(state, x, y, width, y(workers[0]) - 9),
    svg("path", { class: "cursor", d: `M${x(current.ended)} ${height - 8}V16l-4-5h8l-4 5` }));
}

function gridTimes(from, to, perMs) {
  const power = 10 ** Math.floor(Math.log10(80 / perMs)), gap = power * [1, 2, 5, 10].find((each) => each * power * perMs >= 80);
  const first = Math.ceil(from / gap);
  return Array.from({ length: Math.max(0, Math.floor(to / gap) - first + 1) }, (_, index) => (first + index) * gap);
}

function drawWaits(state, x, y, width, level) {
  const { step } = state, waits = step.waits.map(([index, why]) => ({ earlier: state.steps[index], why }));
  if (!waits.length) return null;
  const last = waits.reduce((a, b) => (a.earlier.ended > b.earlier.ended ? a : b));
  const end = (x(step.started) + x(step.ended)) / 2, middle = ({ earlier }) => (x(earlier.started) + x(earlier.ended)) / 2;
  const describe = ({ earlier, why }) => `${step.index + 1} waited for ${earlier.index + 1}: ${why}`;
  const leftmost = Math.min(...waits.map(middle)), onRight = width - end > leftmost - LANES.left;
  return svg("g", { class: "waits" }, tooltip(waits.map(describe).join("\n")),
    waits.map((wait) => svg("path", { d: `M${middle(wait)} ${y(wait.earlier.worker)}V${level}H${end}V${y(step.worker) - 4}` })),
    svg("path", { class: "head", d: `M${end} ${y(step.worker)}l-3.4-5h6.8z` }),
    onRight ? label(Math.max(end, x(step.ended)) + 9, level + 3, null, fit(describe(last), width - x(step.ended) - 14, 5.6))
      : label(leftmost - 8, level + 3, "end", fit(describe(last), leftmost - 20, 5.6)));
}

export function drawQueue(state) {
  const now = state.step.ended, name = (step) => `${step.index + 1} ${step.title}`;
  const entries = state.steps.filter((step) => step !== state.step && step.pushed <= now && step.ended > now).map((step) => {
    const wait = step.waits.find(([index]) => state.steps[index].ended > now);
    return { step, wait, status: step.started <= now ? "running" : wait ? "waiting" : "ready" };
  }).sort((a, b) => !!a.wait - !!b.wait);
  const empty = state.doc.live ? "Empty: a paused run pushes one operator at a time."
    : state.cursor === state.steps.length - 1 ? "Empty: the run is over." : "Empty: the engine had caught up with Python.";
  return [
    html("div", { class: "pane-heading" }, html("h4", null, "Queue"), html("span", { class: "muted ellipsis" }, `as step ${state.cursor + 1} ended`)),
    html("div", { class: "entries" },
      entries.slice(0, 8).map(({ step, wait, status }) => html("div", { class: ["entry", status], onclick: () => state.goTo(step.index) },
        html("div", { class: "heading" }, html("b", { class: "ellipsis" }, name(step)), spacer(), html("span", null, status)),
        wait && html("div", { class: "muted ellipsis", title: wait[2] }, `for ${wait[0] + 1}: ${wait[1]}`))),
      (entries.length > 8 || !entries.length) && html("div", { class: "muted" }, entries.length ? `and ${entries.length - 8} more` : empty)),
  ];
}
