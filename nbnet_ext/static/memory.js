// The memory plan: a row for each buffer, as high as it is large, and a bar for each tensor in it.
import { button, html, label, spacer, svg, tooltip } from "./dom.js";
import { bytesText, fit } from "./format.js";

const packings = new WeakMap();

/** Stack the buffers, longest-lived at the bottom. Those never needed together may be level. */
function pack(doc) {
  const skyline = new Float64Array(doc.steps.length), places = new Map();
  let top = 1;
  for (const [number, bytes, first, last] of doc.buffers.toSorted((a, b) => b[3] - b[2] - (a[3] - a[2]))) {
    let base = 0;
    for (let at = first; at <= last; at++) base = Math.max(base, skyline[at]);
    skyline.fill(base + bytes, first, last + 1);
    places.set(number, { base, bytes });
    top = Math.max(top, base + bytes);
  }
  return { places, top };
}

function lifetime(state, tensor) {
  const [first, last] = tensor.span, step = state.steps[last];
  const isRead = step.reads.some((index) => state.doc.tensors[index] === tensor);
  const until = isRead ? `kept for the ${step.phase} of ${step.title}, step ${last + 1}`
    : last > first ? "still in use when the run ends" : "not read again";
  return `${bytesText(tensor.bytes)} in buffer ${tensor.buffer}. Written at step ${first + 1}; ${until}.`;
}

export function drawMemory(state, width, height) {
  const { doc, cursor } = state, peak = doc.bytesAt.reduce((a, b) => Math.max(a, b), 0);
  if (!packings.has(doc)) packings.set(doc, pack(doc));
  const { places, top } = packings.get(doc), floor = height - 32 - 22, perByte = (floor - 14) / top;
  const x = (index) => 14 + (index / state.steps.length) * (width - 28);
  const written = new Set(state.step.writes.map((write) => write.tensor));
  const bars = [], strong = [];
  doc.tensors.forEach((tensor, index) => {
    const place = tensor.span && places.get(tensor.buffer), tall = place && place.bytes * perByte;
    if (!place || (tall < 0.4 && !written.has(index))) return;
    const [first, last] = tensor.span, name = `${tensor.gradient ? "grad of " : ""}${tensor.name}`;
    const classes = ["span", tensor.gradient ? "backward" : "forward", first <= cursor && cursor <= last && "alive", written.has(index) && "current"];
    const y = floor - place.base * perByte - Math.max(tall, 1);
    (written.has(index) ? strong : bars).push(svg("rect", {
      class: classes, x: x(first), y, width: Math.max(x(last + 1) - x(first) - 1, 1), height: Math.max(tall - (tall > 3), 1), rx: Math.min(2, tall / 3),
      onclick: () => state.goTo(first, index),
    }, tooltip(`${name}: ${lifetime(state, tensor)}`)));
  });
  const at = x(cursor + 0.5);
  return [
    html("div", { class: "pane-heading" }, html("h4", null, "Memory"), spacer(),
      html("span", { title: "Buffers that the run made, from their first write to their last use" }, html("b", null, bytesText(doc.bytesAt[cursor])), html("span", { class: "muted" }, " now ·")),
      button("peak", "link quiet", "Go to the peak", () => state.goTo(doc.bytesAt.indexOf(peak)), html("b", null, bytesText(peak)), html("span", { class: "muted" }, " peak"))),
    svg("svg", { class: "plan", width, height: height - 32, role: "img", "aria-label": "Memory plan" }, bars, strong,
      svg("path", { class: "cursor", d: `M${at} 6V${floor + 2}` }),
      label(14, floor + 15, "muted", fit(`Besides ${bytesText(doc.foundBytes)} of parameters and inputs`, width - 28, 5.4))),
  ];
}
