// An attention's pattern: all its heads small, and one large with the tokens on its axes.
import { answerTo, bytesOf } from "./answers.js";
import { button, element, html, label, longName, spacer, svg, toggleButton } from "./dom.js";
import { numberText } from "./format.js";
import { zoomedAt } from "./heat.js";

const WEIGHT_RGB = [28, 130, 208], NAN_RGB = [214, 41, 107];
const FULL_LEVEL = 254, NAN_LEVEL = 255;
const MATRIX = 200, LABEL_ROOM = { left: 80, top: 47 }, LARGEST_CELL = 24, LABEL_PITCH = 10; // in pixels
const LABELLED = Math.floor(MATRIX / LABEL_PITCH); // so many positions have a label each

export function drawAttentionLinks(state, group) {
  const steps = state.attentions.filter((step) => group.members.includes(state.nodes[step.node])).slice(0, 40);
  return steps.length > 0 && [html("h4", null, "Attention patterns"),
    steps.map((step) => button(`attention ${step.index}`, "access", step.title, () => state.goTo(step.index), longName(step.title)))];
}

export function drawAttention(state, step) {
  const saved = state.doc.patterns?.[step.index], view = state.kernel && state.patternView;
  let pattern = saved || state.kernel ? answerTo(state, { ask: "pattern", step: step.index, view }, unpackPattern, !view && saved)
    : new Error("This pattern was not saved. It can be seen while a kernel has the run.");
  // While the next is on its way the last one stays, so that the pane does not jump.
  if (pattern && !(pattern instanceof Error)) state.lastPattern = { pattern, step };
  else if (!pattern && state.lastPattern?.step === step) ({ pattern } = state.lastPattern);
  const isDrawn = pattern && !(pattern instanceof Error), head = isDrawn && Math.min(state.head, pattern.heads.length - 1);
  return html("div", { class: ["attention", !pattern && "waiting"] },
    html("div", { class: "heading" }, html("h4", null, "Attention"), isDrawn && [html("b", null, `head ${head}`), drawSampleField(state, pattern)],
      spacer(), drawNeighbours(state, step)),
    isDrawn ? [drawHeads(state, pattern, head), drawReadout(state, pattern, head), drawMatrix(state, pattern, head), drawRemarks(pattern, head)]
      : pattern && html("p", { class: "muted" }, pattern.message));
}

function unpackPattern(pattern) {
  const levels = bytesOf(pattern.levels), size = pattern.rows * pattern.columns;
  const heads = pattern.limits.map((limit, at) => {
    const own = levels.subarray(at * size, (at + 1) * size);
    return { limit, levels: own, small: paintLevels(pattern, own) };
  });
  return { ...pattern, heads };
}

function paintLevels({ rows, columns }, levels) {
  const canvas = element("canvas", { width: columns, height: rows }), image = new ImageData(columns, rows);
  levels.forEach((level, at) => image.data.set([...(level === NAN_LEVEL ? NAN_RGB : WEIGHT_RGB), level], 4 * at));
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

function drawNeighbours(state, step) {
  const { attentions } = state, at = attentions.indexOf(step);
  const neighbour = (name, text, other) => {
    const control = button(name, "plain", name, () => state.goTo(other.index), text);
    control.attributes.disabled = !other;
    return control;
  };
  return attentions.length > 1 && [neighbour("Previous attention", "◂", attentions[at - 1]),
    html("span", { class: "muted" }, `${at + 1} of ${attentions.length}`), neighbour("Next attention", "▸", attentions[at + 1])];
}

function drawSampleField(state, { sizes: [samples], sample }) {
  const onchange = ({ target }) => state.update({ patternView: { ...state.patternView, sample: Math.trunc(target.value) || 0 } });
  return samples > 1 && html("label", { class: "muted" }, "sample ", state.kernel
    ? html("input", { type: "number", min: 0, max: samples - 1, value: sample, "aria-label": "Sample", "data-key": "sample", onchange }) : sample);
}

const drawHeads = (state, { heads }, chosen) => heads.length > 1 && html("div", { class: "heads" }, heads.map(({ small }, head) =>
  toggleButton(`head ${head}`, null, `Head ${head}`, head === chosen, () => state.update({ head }), [small, head])));

/** Spaces and line breaks are shown where they are all that a token has. */
const tokenText = (token) => token.replaceAll("\n", "↵").trim() || "␣";

/** What cell `at` of an axis stands for: a token, a position or a run of positions. */
function placeOf({ ranges, strides, tokens, firstQuery }, axis, at) {
  const [start, stop] = ranges[axis], first = start + at * strides[axis], last = Math.min(first + strides[axis], stop) - 1;
  const offset = axis ? 0 : firstQuery, token = first === last ? tokens[axis]?.[first - start] : null;
  return { middle: (first + last) / 2, first: first + offset, last: last + offset, token: token == null ? null : tokenText(token) };
}

function drawAxis(pattern, axis, cell, pointed) {
  const count = axis ? pattern.columns : pattern.rows, isCrowded = count > LABELLED, every = isCrowded ? Math.ceil(count / 8) : 1;
  const room = axis ? 8 : 11; // characters
  return Array.from({ length: Math.ceil(count / every) }, (_, index) => {
    const at = index * every, { first, token } = placeOf(pattern, axis, at), letters = [...((!isCrowded && token) || String(first))];
    const text = letters.length > room ? `${letters.slice(0, room - 1).join("")}…` : letters.join(""), along = (at + 0.5) * cell;
    const classes = [axis ? "key" : "query end", (isCrowded || !token) && "muted", at === pointed && "strong"];
    return axis ? svg("text", { class: classes, transform: `translate(${LABEL_ROOM.left + along} ${LABEL_ROOM.top - 4}) rotate(-90)` }, text)
      : label(LABEL_ROOM.left - 5, LABEL_ROOM.top + along, classes, text);
  });
}

const canZoom = (state, { rows, columns }) => !!state.kernel && Math.max(rows, columns) > LABELLED;

function drawMatrix(state, pattern, head) {
  const { rows, columns } = pattern, own = pattern.heads[head], pointed = pointedAt(state, pattern);
  const [tall, wide] = [rows, columns].map((count) => Math.min(MATRIX / count, LARGEST_CELL));
  const box = (row, column, down, across) =>
    `left:${LABEL_ROOM.left + column * wide}px;top:${LABEL_ROOM.top + row * tall}px;width:${across * wide}px;height:${down * tall}px`;
  own.large ??= paintLevels(pattern, own.levels);
  own.large.style.cssText = box(0, 0, rows, columns);
  own.large.classList.toggle("zooms", canZoom(state, pattern));
  const cellOf = ({ target, offsetX, offsetY }) => target === own.large
    && [[offsetY / tall, rows], [offsetX / wide, columns]].map(([at, count]) => Math.max(0, Math.min(Math.floor(at), count - 1)));
  const point = (cell) => String(cell) !== String(pointed) && state.update({ pointed: cell && { pattern, cell } });
  const zoom = (cell) => cell && canZoom(state, pattern) && state.update({ patternView: {
    sample: pattern.sample, ranges: zoomedAt(pattern, cell.map((at, axis) => placeOf(pattern, axis, at).middle), [LABELLED, LABELLED]),
  } });
  return html("div", { class: "pattern", onpointermove: (event) => point(cellOf(event)), onpointerleave: () => point(false), onclick: (event) => zoom(cellOf(event)) },
    svg("svg", { width: LABEL_ROOM.left + columns * wide + 2, height: LABEL_ROOM.top + rows * tall + 2, role: "img", "aria-label": `The pattern of head ${head}` },
      label(LABEL_ROOM.left - 5, LABEL_ROOM.top - 24, "end muted", "keys →"), label(LABEL_ROOM.left - 5, LABEL_ROOM.top - 10, "end muted", "queries ↓"),
      drawAxis(pattern, 0, tall, pointed[0]), drawAxis(pattern, 1, wide, pointed[1])),
    own.large, pointed && html("div", { class: "pointed", style: box(...pointed, 1, 1) }));
}

const pointedAt = ({ pointed }, pattern) => pointed?.pattern === pattern && pointed.cell;

const isReduced = ({ strides }) => strides[0] * strides[1] > 1;

function drawReadout(state, pattern, head) {
  const { sizes, ranges, columns, sample } = pattern, { limit, levels } = pattern.heads[head], pointed = pointedAt(state, pattern);
  const isZoomed = ranges.some(([start, stop], axis) => stop - start < sizes[2 + axis]);
  const name = (axis) => {
    const { first, last, token } = placeOf(pattern, axis, pointed[axis]);
    return token ? [html("b", null, token), ` (${first})`] : first === last ? first : `${first}–${last}`;
  };
  const weight = (level) => (level === NAN_LEVEL ? "NaN" : numberText(limit * (level / FULL_LEVEL) ** 2, 2));
  return html("div", { class: "heading readout" },
    pointed ? html("span", { class: "ellipsis" }, name(0), isReduced(pattern) ? " gives up to " : " gives ", html("b", null, weight(levels[pointed[0] * columns + pointed[1]])), " to ", name(1))
      : html("span", { class: "muted" }, canZoom(state, pattern) ? "Point at a cell, or click to zoom." : "Point at a cell for its weight."),
    spacer(), isZoomed && button("all pattern", "link", "Show the whole pattern", () => state.update({ patternView: { sample } }), "Show all"));
}

function drawRemarks(pattern, head) {
  const { sizes, strides, tokens, wereGiven } = pattern;
  return html("p", { class: "facts muted" }, `Colours run to ${numberText(pattern.heads[head].limit, 2)}, by square root. `,
    isReduced(pattern) && `A cell is the largest of ${strides.join("×")} weights. `,
    !wereGiven ? "For tokens on the axes, call the run’s set_tokens."
      : tokens.includes(null) && `The tokens given do not fit this sample’s ${sizes[2]} queries and ${sizes[3]} keys.`);
}
