// A tensor's heat map, histogram and statistics. Only the heat map needs the kernel.
import { element, html, label, spacer, svg } from "./dom.js";
import { bytesText, numberText, shapeText, statisticsOf } from "./format.js";

const POSITIVE = "198 98 20", NEGATIVE = "108 120 138", NOT_FINITE = "#d6296b";
const SETTLING_MS = 120;

export function drawValues(state, index, before) {
  const tensor = state.doc.tensors[index], statistics = statisticsOf(tensor);
  const bad = statistics && [[statistics.nans, "NaN"], [statistics.infs, "Inf"]].filter(([count]) => count).map((each) => each.join(" "));
  const figure = (name, value, classes) => html("div", null, html("div", { class: "muted" }, name), html("div", { class: ["mono", classes] }, value));
  return [
    drawHeatMaps(state, index, before),
    html("div", { class: "facts muted" }, `${shapeText(tensor.shape)} · ${tensor.dtype} · ${bytesText(tensor.bytes)} · ${tensor.device} · buffer ${tensor.buffer}`),
    tensor.histogram && drawHistogram(tensor.histogram),
    statistics && html("div", { class: "figures" },
      ["min", "max", "mean", "std", "norm"].map((name) => figure(name, numberText(statistics[name]))),
      figure("NaN, Inf", bad.join(", ") || "none", bad.length && "error")),
  ];
}

function drawHistogram([low, high, bars]) {
  const width = 300, height = 40, pitch = width / bars.length;
  return svg("svg", { class: "histogram", viewBox: `0 0 ${width} ${height + 15}`, role: "img", "aria-label": "Histogram" },
    [...bars].map((digit, bin) => {
      const tall = digit === "0" ? 0 : Math.max(1.5, (parseInt(digit, 36) / 35) * height);
      const from = low + ((high - low) * bin) / bars.length, to = from + (high - low) / bars.length;
      const sign = from >= 0 ? "positive" : to <= 0 ? "negative" : "zero";
      return svg("rect", { class: sign, x: bin * pitch, y: height - tall, width: pitch - 1.5, height: tall, rx: 1 });
    }),
    label(0, height + 12, null, numberText(low)), low === -high && label(width / 2, height + 12, "middle", "0"),
    label(width, height + 12, "end", numberText(high)));
}

// ---- Heat maps

function unpackSlice(slice) {
  const bytes = Uint8Array.from(atob(slice.float32), (character) => character.charCodeAt(0));
  return { ...slice, values: new Float32Array(bytes.buffer) };
}

/** The slices, an Error, or nothing yet. The kernel is asked only once the cursor has settled. */
function slicesOf(state, tensors) {
  const { doc, kernel, sliceCache: cache, sliceIndex: index } = state, key = JSON.stringify([tensors, index]);
  if (doc.slices && !cache.has(key)) cache.set(key, tensors.map((each) => unpackSlice(doc.slices[each])));
  if (cache.has(key)) return cache.get(key);
  if (cache.size > 200) cache.clear();
  clearTimeout(state.sliceTimer);
  state.sliceTimer = setTimeout(async () => {
    cache.set(key, null);
    cache.set(key, await kernel.ask({ ask: "slices", tensors, index }).then((slices) => slices.map(unpackSlice), (error) => error));
    state.update();
  }, SETTLING_MS);
}

function drawHeatMaps(state, index, before) {
  const { doc } = state, tensors = before == null || doc.tensors[before].missing ? [index] : [before, index];
  const explain = (text) => html("div", { class: "heat" }, html("p", { class: "muted" }, text));
  if (doc.tensors[index].missing) return explain(`No values. ${doc.tensors[index].missing}`);
  if (!doc.slices && !state.kernel) return explain("Values were not saved, only their statistics.");
  let slices = slicesOf(state, tensors);
  if (slices instanceof Error) return explain(slices.message);
  // While another slice of the same tensor is on its way the last one stays, and its picker with it.
  if (slices) state.lastSlices = { slices, index, doc };
  else if (state.lastSlices?.index === index && state.lastSlices.doc === doc) ({ slices } = state.lastSlices);
  return html("div", { class: ["heat", !slices && "waiting"] }, slices && drawSlices(state, slices, doc.tensors[index], doc.tensors[tensors[0]]));
}

function drawSlices(state, slices, tensor, earlier) {
  const after = slices.at(-1), [before] = slices;
  if (!after.values.length) return html("p", { class: "muted" }, "It has no elements.");
  const share = slices.length > 1 && { ...after, values: after.values.map((value, at) => value - before.values[at]) };
  let limit = 0;
  for (const slice of share ? [before, share, after] : slices) {
    for (const value of slice.values) if (Number.isFinite(value)) limit = Math.max(limit, Math.abs(value));
  }
  const map = (slice, name, note) => html("figure", null, paintSlice(slice, limit, share ? 88 : 300, share ? 88 : 104),
    name && html("figcaption", null, name, html("div", { class: "muted ellipsis", title: note }, note)));
  const writer = state.steps[earlier.step];
  return [
    html("div", { class: "maps" }, share
      ? [map(before, "before", writer ? `from ${writer.title}` : "from earlier"), html("span", null, "+"),
        map(share, "this step", "after − before"), html("span", null, "="), map(after, html("b", null, "after"), "one colour scale")]
      : map(after)),
    drawSlicePicker(state, after, tensor, limit),
  ];
}

function drawSlicePicker(state, slice, { shape }, limit) {
  const pick = (axis) => (event) => state.update({ sliceIndex: slice.index.with(axis, Math.trunc(Number(event.target.value)) || 0) });
  const leading = slice.index.map((at, axis) => [state.doc.slices ? String(at)
    : html("input", { type: "number", min: 0, max: shape[axis] - 1, value: at, "aria-label": `Index on axis ${axis}`, "data-key": `axis ${axis}`, onchange: pick(axis) }), ", "]);
  const shown = [slice.rows, slice.columns].slice(shape.length < 2 ? 1 : 0);
  const trailing = shown.map((size, axis) => (size < shape[slice.index.length + axis] ? `:${size}` : ":"));
  return html("div", { class: "slice muted" }, "Slice", html("code", null, "[", leading, trailing.join(", "), "]"), spacer(), `colours to ±${numberText(limit)}`);
}

function paintSlice({ rows, columns, values }, limit, maxWidth, maxHeight) {
  const cell = Math.max(4, Math.ceil(240 / Math.max(rows, columns)));
  const canvas = element("canvas", { width: columns * cell, height: rows * cell }), context = canvas.getContext("2d");
  const side = Math.min(maxWidth / columns, maxHeight / rows, 44);
  canvas.style.cssText = `width:${Math.max(columns * side, 24)}px;height:${Math.max(rows * side, 24)}px`;
  context.strokeStyle = NOT_FINITE;
  context.lineWidth = cell / 4;
  values.forEach((value, at) => {
    const x = (at % columns) * cell, y = Math.floor(at / columns) * cell;
    if (!Number.isFinite(value)) return context.stroke(new Path2D(`M${x} ${y + cell}l${cell} ${-cell}`));
    context.fillStyle = `rgb(${value < 0 ? NEGATIVE : POSITIVE} / ${limit && Math.abs(value) / limit})`;
    context.fillRect(x, y, cell, cell);
  });
  canvas.addEventListener("pointermove", ({ offsetX, offsetY }) => {
    const within = (offset, extent, count) => Math.max(0, Math.min(count - 1, Math.floor((offset / extent) * count)));
    const row = within(offsetY, canvas.clientHeight, rows), column = within(offsetX, canvas.clientWidth, columns);
    canvas.title = `[${row}, ${column}] = ${Number(values[row * columns + column].toPrecision(5))}`;
  });
  return canvas;
}
