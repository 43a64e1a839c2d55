// The lens beside the graph: one measure for each row, so that a trend shows as a slope.
import { html, label, svg } from "./dom.js";
import { bytesText, countText, duration, milliseconds, numberText, sizeOf, statisticsOf } from "./format.js";
import { ROW } from "./layout.js";

export const GUTTER_WIDTH = 116;
const PLOT = { left: 16, right: GUTTER_WIDTH - 18 };

/** A row's gradient norm as summed so far, and `known` false if backward has yet to reach it. */
function gradientNorm(state, { port }) {
  const { tensors } = state.doc, own = (port?.tensors ?? []).map((index) => tensors[index]).filter((each) => each.gradient);
  const reached = own.findLast((tensor) => tensor.step <= state.cursor);
  return { value: statisticsOf(reached ?? own.at(-1))?.norm, known: !!reached };
}

function timeSoFar(state, { item }) {
  const steps = item.allSteps.filter((step) => step.phase === state.step.phase && step.ended != null);
  return { value: steps.length ? steps.reduce((sum, step) => sum + duration(step), 0) : null, known: true };
}

export const LENSES = {
  shapes: { name: "Shapes", title: "Elements", text: countText, measure: (_, row) => ({ value: sizeOf(row.port?.shape), known: true }) },
  gradients: { name: "Gradients", title: "Gradient norm", text: (norm) => numberText(norm, 2).replace(".0e", "e"), measure: gradientNorm, needsRun: true },
  memory: { name: "Memory", title: "Output size", text: bytesText, measure: (_, row) => ({ value: row.port?.bytes, known: true }) },
  time: { name: "Time", title: "Duration", text: (ms) => `${milliseconds(ms)} ms`, measure: timeSoFar, needsRun: true, onRow: true },
};

export function gutterHeading(state) {
  const phase = state.lens === "time" ? `${state.step.phase}, ` : "";
  return [html("b", null, LENSES[state.lens].title), html("div", { class: "muted" }, `${phase}log scale`)];
}

export function drawGutter(state, layout, scale, from, to) {
  const lens = LENSES[state.lens], focus = state.focus;
  const points = layout.rows
    .map((row) => ({ row, ...lens.measure(state, row), y: scale * (lens.onRow ? row.y + ROW.height / 2 : row.below + ROW.gap / 2) }))
    .filter((point) => point.value != null);
  const logs = points.filter((point) => point.value > 0).map((point) => Math.log10(point.value));
  const low = logs.length ? Math.floor(logs.reduce((a, b) => Math.min(a, b))) : 0;
  const high = Math.ceil(logs.reduce((a, b) => Math.max(a, b), low + 1));
  const across = (log) => PLOT.left + ((Math.max(log, low) - low) / (high - low)) * (PLOT.right - PLOT.left);
  const shown = points.filter(({ known, row }) => known && row.below >= from && row.y <= to), height = layout.height * scale, lines = [];
  for (const point of shown) point.x = across(Math.log10(point.value));
  for (let log = low; log <= high; log += Math.ceil((high - low) / 4)) lines.push(svg("path", { class: "grid", d: `M${across(log)} 0V100000` }));
  const phase = state.lens === "gradients" ? "backward" : state.lens === "time" ? state.step.phase : "forward";
  const range = logs.length > 0 && [low, high].map((log) => html("span", null, lens.text(10 ** log)));
  const picture = svg("svg", { class: ["lens", phase], width: GUTTER_WIDTH, height, "aria-hidden": "true" }, lines,
    svg("polyline", { points: shown.map(({ x, y }) => `${x},${y}`).join(" ") }),
    shown.map(({ x, y, value, row }, index) => {
      const text = lens.text(value), onLeft = x > GUTTER_WIDTH / 2;
      const isNew = index === 0 || text !== lens.text(shown[index - 1].value);
      return [
        svg("circle", { cx: x, cy: y, r: row.item === focus ? 4.5 : 3 }),
        ((isNew && scale > 0.4) || row.item === focus) && label(x + (onLeft ? -8 : 8), y + 3.5, [onLeft && "end", row.item === focus && "strong"], text),
      ];
    }));
  return { picture, range };
}
