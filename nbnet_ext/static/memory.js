// The memory plan: a row for each buffer, as high as it is large, and a bar for each tensor in it.
import { button, html, label, spacer, svg, tooltip } from "./dom.js";
import { bytesText, fitMeasured } from "./format.js";

const packings = new WeakMap();

/** A height for each step, kept by stretches too: a long run's buffers each span thousands of steps. */
class Skyline {
  static STRETCH = 64;

  constructor(length) {
    this.steps = new Float64Array(length);
    this.floors = new Float64Array(Math.ceil(length / Skyline.STRETCH)); // under a whole stretch
    this.peaks = this.floors.slice(); // anywhere in it
  }

  /** Lay `thickness` on the highest point from `first` to `last`, and return that point's height. */
  stack(first, last, thickness) {
    const { steps, floors, peaks } = this, { STRETCH } = Skyline;
    const visit = (action) => {
      for (let at = first; at <= last;) {
        const isWhole = at % STRETCH === 0 && at + STRETCH - 1 <= last;
        action(at, Math.floor(at / STRETCH), isWhole);
        at += isWhole ? STRETCH : 1;
      }
    };
    let base = 0;
    visit((at, stretch, isWhole) => { base = Math.max(base, floors[stretch], isWhole ? peaks[stretch] : steps[at]); });
    visit((at, stretch, isWhole) => {
      if (isWhole) floors[stretch] = base + thickness;
      else steps[at] = base + thickness;
      peaks[stretch] = Math.max(peaks[stretch], base + thickness);
    });
    return base;
  }
}

/** Stack the buffers, longest-lived at the bottom. Those never needed together may be level. */
function pack(doc) {
  const skyline = new Skyline(doc.steps.length), places = new Map();
  let top = 1;
  for (const [number, bytes, first, last] of doc.buffers.toSorted((a, b) => b[3] - b[2] - (a[3] - a[2]))) {
    const base = skyline.stack(first, last, bytes);
    places.set(number, { base, bytes });
    top = Math.max(top, base + bytes);
  }
  return { chains: chainsOf(doc, places), top };
}

/** The bars: each is a tensor, with those that are then written over it in place or added to it. */
function chainsOf(doc, places) {
  const chains = [], latest = new Map();
  doc.tensors.forEach((tensor, index) => {
    const place = tensor.span && places.get(tensor.buffer);
    if (!place) return;
    const [first, last] = tensor.span, earlier = latest.get(place), req = doc.steps[first].writes.find((write) => write.tensor === index)?.req;
    if (earlier?.gradient === tensor.gradient && (req === "inplace" || req === "add")) {
      earlier.last = Math.max(earlier.last, last);
      earlier.tensors.push(index);
    } else latest.set(place, chains[chains.push({ first, last, place, gradient: tensor.gradient, tensors: [index] }) - 1]);
  });
  return chains;
}

const nameOf = (tensor) => `${tensor.gradient ? "grad of " : ""}${tensor.name}`;

export function lifetime(state, tensor) {
  const [first, last] = tensor.span, step = state.steps[last];
  const isRead = step.reads.some((index) => state.doc.tensors[index] === tensor);
  const until = isRead ? `kept for the ${step.phase} of ${step.title}, step ${step.number}`
    : last > first ? "still in use when the run ends" : "not read again";
  return `${bytesText(tensor.bytes)} in buffer ${tensor.buffer}. Written at step ${state.steps[first].number}; ${until}.`;
}

export function drawMemory(state, width, height) {
  const { doc, cursor } = state, peak = doc.bytesAt.reduce((a, b) => Math.max(a, b), 0);
  if (!packings.has(doc)) packings.set(doc, pack(doc));
  const { chains, top } = packings.get(doc), floor = height - 32 - 22, perByte = (floor - 14) / top;
  const x = (index) => 14 + (index / state.steps.length) * (width - 28);
  const written = new Set(state.step.writes.map((write) => write.tensor));
  const drawBar = (chain, y, tall, emphasis) => {
    const { first, last, tensors: [index] } = chain;
    chain.story ??= chain.tensors.slice(0, 8).map((each) => `${nameOf(doc.tensors[each])}: ${lifetime(state, doc.tensors[each])}`).join("\n");
    return svg("rect", {
      class: ["span", chain.gradient ? "backward" : "forward", emphasis], x: x(first), y, rx: Math.min(2, tall / 3),
      width: Math.max(x(last + 1) - x(first) - 1, 1), height: Math.max(tall - (tall > 3), 1),
      "data-node": state.ports[doc.tensors[index].port]?.node, onclick: () => first <= state.latest && state.goTo(first, index),
    }, tooltip(chain.story));
  };
  const bars = [], drawn = new Set();
  let caption = null;
  for (const chain of chains) {
    const { first, last, place, tensors } = chain, tall = place.bytes * perByte, current = tensors.find((index) => written.has(index));
    const y = floor - place.base * perByte - Math.max(tall, 1), pixels = [x(first), x(last + 1), y].map(Math.round).join();
    if (current != null && !(caption?.bytes > place.bytes)) caption = { bytes: place.bytes, y: y + tall / 2 + 3.5, chain, current };
    if (tall < 0.4 || drawn.has(pixels)) continue;
    drawn.add(pixels);
    bars.push(drawBar(chain, y, tall, first <= cursor && cursor <= last && "alive"));
  }
  if (caption) {
    const { chain, current, y } = caption, tall = Math.max(chain.place.bytes * perByte, 3), onLeft = x(chain.first) > width - x(chain.last + 1);
    const [words, wide] = fitMeasured(nameOf(doc.tensors[current]), width - 28, `600 10.5px ${state.fontFamily}`);
    const beside = onLeft ? x(chain.first) - 5 - wide : x(chain.last + 1) + 5; // or over a bar that leaves no room
    const left = Math.max(8, Math.min(beside, width - wide - 8));
    bars.push(drawBar(chain, y - 3.5 - tall / 2, tall, "current"),
      svg("rect", { class: "plate", x: left - 3, y: y - 9.5, width: wide + 6, height: 12, rx: 2 }), label(left, y, "caption", words));
  }
  const at = x(cursor + 0.5);
  const showPeak = () => state.turns.take(() => {
    const listing = doc.bytesAt.indexOf(peak); // a live run stays where it is, if that is still to come
    if (listing <= state.latest) state.goTo(listing);
    state.update({ listing });
  });
  return [
    html("div", { class: "pane-heading" }, html("h4", null, "Memory plan"), spacer(),
      html("span", { title: "Planned: the buffers that the run made, each from its first write to its last use, in program order" }, html("b", null, bytesText(doc.bytesAt[cursor])), html("span", { class: "muted" }, " now ·")),
      button("peak", "link quiet", "Go to the peak", showPeak, html("b", null, bytesText(peak)), html("span", { class: "muted" }, " peak"))),
    svg("svg", { class: "plan", width, height: height - 32, role: "img", "aria-label": "Memory plan" }, bars,
      svg("path", { class: "cursor", d: `M${at} 6V${floor + 2}` }),
      label(14, floor + 15, "muted", `+ ${bytesText(doc.foundBytes)} parameters, inputs`),
      doc.measuredBytes > 0 && label(width - 14, floor + 15, "muted end", tooltip("The most that the storage pool had in use, above what it had at the start. Small arrays are not in the pool."), `measured ${bytesText(doc.measuredBytes)}`)),
  ];
}
