// The heat map of a tensor: all of one slice at first, reduced by the kernel, and then zoomed to its numbers.
import { answerTo, bytesOf } from "./answers.js";
import { button, element, html, spacer } from "./dom.js";
import { numberText } from "./format.js";

const POSITIVE = "198 98 20", NEGATIVE = "108 120 138", NOT_FINITE = "#d6296b";
const NUMBERS = { rows: 8, columns: 5 }; // that fit the inspector
const ZOOM = 4;

function unpackSlice(slice) {
  return { ...slice, values: new Float32Array(bytesOf(slice.float32).buffer) };
}

function slicesOf(state, tensors) {
  const saved = state.doc.slices?.[tensors.at(-1)].slice(tensors.length > 1 ? 0 : -1);
  return answerTo(state, { ask: "slices", tensors, view: state.view }, (slices) => slices.map(unpackSlice), saved);
}

export function drawHeatMaps(state, index, before) {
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

/** One slice, or three: before, this step's share, and after. */
function drawSlices(state, slices, tensor, earlier) {
  const after = slices.at(-1), isSum = slices.length > 1;
  if (!after.values.length) return html("p", { class: "muted" }, "It has no elements.");
  let limit = 0;
  for (const slice of slices) for (const value of slice.values) if (Number.isFinite(value)) limit = Math.max(limit, Math.abs(value));
  const hasNumbers = after.rows <= NUMBERS.rows && after.columns <= NUMBERS.columns;
  const zoom = !state.doc.slices && !hasNumbers && ((...at) => state.update({ view: { index: after.index, ranges: zoomedAt(after, at, [NUMBERS.rows, NUMBERS.columns]) } }));
  // A new canvas at each drawing would lose its tooltip, and a click that has begun on it.
  const map = (slice, name, note) => html("figure", null, slice.canvas ??= paintSlice(slice, limit, isSum ? 88 : 300, isSum ? 88 : 104, zoom),
    name && html("figcaption", null, name, html("div", { class: "muted ellipsis", title: note }, note)));
  const writer = state.steps[earlier.step], cells = after.strides[0] * after.strides[1];
  const isReduced = cells > 1 || after.index.includes(null);
  return [
    html("div", { class: "maps" }, isSum
      ? [map(slices[0], "before", writer ? `from ${writer.title}` : "from earlier"), html("span", null, "+"),
        map(slices[1], "this step", "after − before"), html("span", null, "="), map(after, html("b", null, "after"), "one colour scale")]
      : map(after)),
    drawSlicePicker(state, after, tensor, limit),
    (isReduced || zoom) && html("p", { class: "facts muted" },
      isReduced && `A cell is the furthest from 0 of ${cells > 1 ? after.strides.join("×") : "its"} elements. `, zoom && "Click to zoom."),
    hasNumbers && (isSum ? [drawNumbers(slices[1], "this step"), drawNumbers(slices[0], "before"), drawNumbers(after, "after")] : drawNumbers(after)),
  ];
}

export function zoomedAt({ ranges }, centre, least) {
  return ranges.map(([start, stop], axis) => {
    const size = Math.min(stop - start, Math.max(Math.ceil((stop - start) / ZOOM), least[axis]));
    const from = Math.max(start, Math.min(Math.round(centre[axis] - (size - 1) / 2), stop - size));
    return [from, from + size];
  });
}

function drawNumbers({ rows, columns, values, ranges }, name) {
  const count = (length, make) => Array.from({ length }, (_, at) => make(at));
  const text = (value) => (Number.isFinite(value) ? numberText(value) : String(value).replace("inity", ""));
  return html("table", { class: "numbers mono", "aria-label": name || "Values" }, name && html("caption", { class: "muted" }, name),
    html("tr", null, html("th", null), count(columns, (column) => html("th", null, ranges[1][0] + column))),
    count(rows, (row) => html("tr", null, html("th", null, ranges[0][0] + row),
      count(columns, (column) => html("td", { title: Number(values[row * columns + column].toPrecision(7)) }, text(values[row * columns + column]))))));
}

function drawSlicePicker(state, { index, ranges }, { shape }, limit) {
  const sizes = [1, 1, ...shape].slice(-2), isFixed = !!state.doc.slices, show = (changes) => state.update({ view: { index, ranges, ...changes } });
  const field = (axis, name, value, onchange) => (isFixed ? value
    : html("input", { value, "aria-label": `${name} on axis ${axis}`, "data-key": `axis ${axis}`, onchange: ({ target }) => { onchange(target.value.trim()); target.value = value; } }));
  const whole = (text, size, otherwise) => (/^-?\d+$/.test(text ?? "") ? Number(text) + (text[0] === "-" ? size : 0) : otherwise);
  const leading = index.map((at, axis) => field(axis, "Index", String(at ?? ":"), (text) => show({ index: index.with(axis, whole(text, shape[axis], null)) })));
  const isWhole = ([start, stop], at) => stop - start === sizes[at];
  const trailing = ranges.map((range, at) => field(shape.length - 2 + at, "Range", isWhole(range, at) ? ":" : range.join(":"), (text) => {
    const [from, to] = text.split(/\s*:\s*/), start = whole(from, sizes[at], 0);
    show({ ranges: ranges.with(at, [start, whole(to, sizes[at], text && to == null ? start + 1 : sizes[at])]) });
  })).slice(Math.max(2 - shape.length, 0));
  return html("div", { class: "slice muted" }, html("code", null, "[", [...leading, ...trailing].map((each, at) => [at > 0 && ", ", each]), "]"),
    !ranges.every(isWhole) && button("unzoom", "link", "Show all", () => show({ ranges: null }), "Show all"), spacer(), `colours to ±${numberText(limit)}`);
}

function paintSlice({ rows, columns, values, ranges, strides }, limit, maxWidth, maxHeight, zoom) {
  const cell = Math.max(4, Math.ceil(240 / Math.max(rows, columns)));
  const canvas = element("canvas", { width: columns * cell, height: rows * cell, class: zoom && "zooms" }), context = canvas.getContext("2d");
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
  /** The value under the pointer, and on each axis the first and last element that it stands for. */
  const under = ({ offsetX, offsetY }) => {
    const within = (offset, extent, count) => Math.max(0, Math.min(count - 1, Math.floor((offset / extent) * count)));
    const place = [within(offsetY, canvas.clientHeight, rows), within(offsetX, canvas.clientWidth, columns)];
    const spans = place.map((at, axis) => [ranges[axis][0] + at * strides[axis], Math.min(ranges[axis][0] + (at + 1) * strides[axis], ranges[axis][1]) - 1]);
    return { spans, value: values[place[0] * columns + place[1]] };
  };
  canvas.addEventListener("pointermove", (event) => {
    const { spans, value } = under(event), subscript = spans.map(([first, last]) => (last > first ? `${first}:${last + 1}` : first));
    canvas.title = `[${subscript.join(", ")}] = ${Number(value.toPrecision(5))}`;
  });
  if (zoom) canvas.addEventListener("click", (event) => zoom(...under(event).spans.map(([first, last]) => (first + last) / 2)));
  return canvas;
}
