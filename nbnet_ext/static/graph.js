// The graph: values flow down, and gradients flow up beside them.
import { label, svg, tooltip } from "./dom.js";
import { REQUESTS, counted, countText, fit, fitMeasured, fitName, numberText, shapeText, sizeOf, statisticsOf } from "./format.js";
import { ROW, SHAPE_X } from "./layout.js";

const VALUE_X = 106, GRADIENT_X = 126;
const CHIP = { gap: 14, width: 186, height: 21 };
const PILL_WIDTHS = { write: 46, add: 50, inplace: 62, null: 48 };

export function graphWidth(layout) {
  const right = ROW.width + (layout.rows.some((row) => row.chips.length) ? CHIP.gap + CHIP.width : 150);
  return layout.left + right + layout.depth * 8 + 16;
}

/** Only what lies between the heights `from` and `to`, so that a large graph costs no more. */
export function drawGraph(state, layout, from = 0, to = Infinity) {
  const width = graphWidth(layout), shows = (top, bottom) => top <= to && bottom >= from;
  const rows = layout.rows.filter((row) => shows(row.y, row.below + ROW.gap)), { related } = state;
  return svg("svg", { class: "nbg", viewBox: `${-layout.left} 0 ${width} ${layout.height}`, width, height: layout.height, "aria-hidden": "true" },
    layout.frames.filter((frame) => shows(frame.top, frame.bottom)).map((frame) => drawFrame(state, layout, frame, width - 16)),
    layout.lanes.filter((lane) => shows(lane.from.y, lane.targets.at(-1).below)).map((lane) => drawLane(state, layout, lane, shows)),
    rows.map((row) => [drawChips(state, row), drawRow(state, row, related.has(row.item))]),
    rows.map((row) => drawLink(state, layout, row)));
}

function drawFrame(state, layout, { group, depth, top, bottom }, width) {
  const left = 8 - layout.left + depth * 8, x = layout.lanes.length ? Math.max(left, -32) : left; // clear of the lanes
  return svg("g", { class: "frame" },
    svg("rect", { x: left, y: top, width: width - depth * 16, height: bottom - top, rx: 11 }),
    svg("g", { class: "handle", onclick: () => state.toggleFold(group) }, tooltip(`Fold ${group.title}`),
      svg("path", { class: "chevron", d: `M${x + 9} ${top + 10}l3.5 3.5 3.5-3.5` }),
      label(x + 22, top + 16, "name", fitName(group.caption, VALUE_X - x - 30, 7))));
}

// ---- Links

function progress(state, steps) {
  if (!state.steps.length) return "done";
  if (steps.includes(state.step)) return "current";
  return steps.some((step) => step.index <= state.cursor) ? "done" : "pending";
}

function valueProgress(state, port) {
  const maker = state.nodes[port.node];
  return maker.role ? "done" : progress(state, maker.steps.filter((step) => step.phase === "forward"));
}

/** The write by which `row` sends a gradient to `port`: the latest so far, or else the next. */
function gradientOf(state, layout, port, row) {
  const own = port.gradients.filter(({ step }) => layout.rowOf.get(state.nodes[step.node]) === row);
  const found = own.findLast(({ step }) => step.index <= state.cursor) ?? own[0];
  return found && { ...found, port, progress: progress(state, [found.step]) };
}

function arrow(classes, d, x, y, direction) {
  const head = { down: "l-3.4 -5h6.8z", up: "l-3.4 5h6.8z", right: "l-5 -3.4v6.8z" }[direction];
  return svg("g", { class: ["edge", ...classes] }, svg("path", { class: "line", d }), svg("path", { class: "head", d: `M${x} ${y}${head}` }));
}

function drawRequest(state, { step, write, progress }, x, y) {
  const width = PILL_WIDTHS[write.req];
  return svg("g", { class: ["request", write.req, progress], onclick: () => state.goTo(step.index, write.tensor) },
    tooltip(`Step ${step.number}. ${write.reason}`),
    svg("rect", { x, y: y - 8, width, height: 16, rx: 8 }),
    label(x + width / 2, y + 3.6, "middle", REQUESTS[write.req]));
}

function remarkOn({ step, write, port }) {
  if (write.req === "null") return write.reason.startsWith("No gradient was") ? "no gradient requested" : "no gradient";
  if (write.req !== "add") return null;
  const writers = port.gradients.filter((each) => each.step.sweep === step.sweep && each.write.req !== "null");
  const place = writers.findIndex((each) => each.write === write) + 1;
  return writers.length > 1 ? `share ${place} of ${writers.length}` : "onto earlier passes";
}

function drawLink(state, layout, row) {
  const next = layout.rows[row.index + 1], port = row.port, middle = row.below + ROW.gap / 2;
  if (!port || (!next && state.steps.length && sizeOf(port.shape) === 1)) return null; // a loss shows its value instead
  const shape = shapeText(port.shape);
  const repeated = row.index > 0 && shapeText(layout.rows[row.index - 1].port?.shape) === shape;
  const parts = [label(SHAPE_X, middle + 3.6, ["shape", "end", !repeated && "changed"], shape)];
  if (!row.down) return parts;
  const top = row.y + ROW.height + 1, bottom = next.y - 1;
  parts.push(arrow(["value", valueProgress(state, port)], `M${VALUE_X} ${top}V${bottom - 4}`, VALUE_X, bottom, "down"));
  const gradient = gradientOf(state, layout, port, next);
  if (!gradient) return parts;
  const { req } = gradient.write, remark = remarkOn(gradient);
  if (req !== "null") parts.push(arrow(["gradient", gradient.progress], `M${GRADIENT_X} ${bottom}V${top + 4}`, GRADIENT_X, top, "up"));
  parts.push(drawRequest(state, gradient, GRADIENT_X + 11, middle));
  return [parts, remark && label(GRADIENT_X + 19 + PILL_WIDTHS[req], middle + 3.6, ["remark", req], remark)];
}

function bracket(x, from, to, radius) {
  const r = Math.sign(to - from) * radius;
  return `M0 ${from}H${x + radius}q${-radius} 0 ${-radius} ${r}V${to - r}q0 ${r} ${radius} ${r}H-5`;
}

function drawLane(state, layout, { port, from, targets, x }, shows) {
  const inner = x + Math.min(18, layout.pitch / 2.4), paired = state.hasBackward;
  return targets.filter((row) => row === targets.at(-1) || shows(row.y, row.below)).map((row) => {
    const leaves = from.y + (paired ? 16 : 18), arrives = row.y + (paired ? 12 : 10);
    const parts = [arrow(["value", valueProgress(state, port)], bracket(x, leaves, arrives, 12), -1, arrives, "right")];
    const gradient = gradientOf(state, layout, port, row);
    if (!gradient || gradient.write.req === "null") return parts;
    parts.push(arrow(["gradient", gradient.progress], bracket(inner, row.y + 5, from.y + 23, 9), -1, from.y + 23, "right"));
    const roomy = layout.pitch >= 40 || gradient.progress === "current";
    return [parts, roomy && drawRequest(state, gradient, x + 4, layout.rows[Math.max(row.index - 2, from.index)].below + ROW.gap / 2 + 2)];
  });
}

// ---- Rows

function drawDisc(state, steps, x, y) {
  const half = (phase, sweep) => {
    const own = steps.filter((step) => step.phase === phase);
    const done = own.filter((step) => step.index <= state.cursor).length;
    const fill = !done ? "empty" : done < own.length ? "partly" : "full";
    const at = x + (sweep ? 0.8 : -0.8);
    return own.length > 0 && svg("path", { class: ["disc", phase, fill], d: `M${at} ${y - 5}a5 5 0 0 ${sweep} 0 10z` });
  };
  return [half("forward", 0), half("backward", 1)];
}

/** What a row says on its right, in about `room` pixels. */
function summaryOf(state, { item, port }, steps, room) {
  if (item.children) {
    const own = steps.filter((step) => step.phase === state.step?.phase), at = own.indexOf(state.step), count = item.members.length;
    const choices = at >= 0 ? [`step ${at + 1} of ${own.length}`, `${at + 1}/${own.length}`]
      : item.repeats > 1 ? [`×${item.repeats}`] : [counted(count, "operator"), counted(count, "op")];
    return choices.find((each) => each.length * 6 <= room) ?? choices.at(-1);
  }
  const tensor = state.doc.tensors?.[port?.tensors.find((index) => !state.doc.tensors[index].gradient)];
  const isResult = tensor && !port.readers.length && sizeOf(port.shape) === 1 && tensor.step <= state.cursor;
  return isResult && statisticsOf(tensor)?.mean != null ? numberText(statisticsOf(tensor).mean, 4) : fitMeasured(item.summary, room, `11px ${state.fontFamily}`)[0];
}

function drawRow(state, row, isRelated) {
  const { item, y } = row, steps = item.allSteps, marks = [...new Set(item.members.flatMap((node) => node.marks))];
  const operatorSteps = steps.filter((step) => step.phase !== "update");
  const inset = operatorSteps.length ? 33 : 13, end = ROW.width - (item.children ? 27 : 12);
  const room = end - inset - (item.children && item.repeats === 1 ? 52 : 36), middle = y + ROW.height / 2;
  const [caption, captionWidth] = fitMeasured(item.caption, room, `600 12px ${state.fontFamily}`, fitName);
  const box = (classes, shift = 0) =>
    svg("rect", { class: classes, x: shift, y: y + shift, width: ROW.width, height: ROW.height, rx: item.role ? 14 : 7 });
  const classes = ["row", item.role && "variable", steps.includes(state.step) && ["current", state.step.phase].join(" "),
    item === state.selection && "selected", state.query && item.members.some((node) => state.matches(node)) && "match",
    item.marks?.length && !state.passes && "marked", isRelated && "related", item.members.some((node) => node.changed) && "changed"];
  const onclick = (event) => (event.detail > 1 ? state.toggleFold(item.children ? item : item.parent) : state.select(item));
  const stop = (action) => (event) => { event.stopPropagation(); action(); };
  return svg("g", { class: classes, "data-title": item.title, "data-node": item.members[0].index, onclick },
    tooltip([item.title, item.kind, item.op, ...marks].filter(Boolean).join(" · ")),
    item.children && box("stack", 3), box("glow"), box("box"),
    drawDisc(state, operatorSteps, 19, middle),
    label(inset, middle + 4.2, "name", caption),
    label(end, middle + 4, "muted end", summaryOf(state, row, steps, end - inset - captionWidth - 8)),
    marks.length > 1 && label(9, y + 3, "mark", fit(marks[0], 95, 5)),
    marks.length > 0 && label(ROW.width - 9, y + 3, "mark end", fit(marks.slice(marks.length > 1).join(" · "), 95, 5)),
    item.children && svg("g", { class: "handle", onclick: stop(() => state.toggleFold(item)) }, tooltip(`Unfold ${item.title}`),
      svg("rect", { x: ROW.width - 26, y, width: 26, height: ROW.height }),
      svg("path", { class: "chevron", d: `M${ROW.width - 17} ${middle - 4}l4 4-4 4` })),
    svg("circle", { class: ["breakpoint", state.breakpoints.size && steps.some((step) => state.hasBreakpoint(step)) ? "set" : !steps.length && "none"], cx: 0, cy: y, r: 5.5,
      onclick: stop(() => steps.length && state.toggleBreakpoint(state.breakStepOf(item))) }, tooltip("Breakpoint")),
    steps.some((step) => state.isProblem(step)) &&
      svg("g", { class: "problem" }, svg("circle", { cx: ROW.width, cy: y, r: 8 }), label(ROW.width, y + 4, "middle", "!")));
}

// ---- Parameters

/** At most two chips: variables of one shape and request share one, and a block's are counted. */
function chipsOf(state, row) {
  const chips = [], parameters = row.chips.filter(({ node }) => node.role !== "input");
  const isBlock = row.item.children || (!row.item.op && parameters.length > 2); // folded, or run as one
  if (isBlock && parameters.length) {
    const sizes = parameters.filter(({ node }) => node.role === "parameter").map(({ port }) => sizeOf(port.shape));
    const total = sizes.includes(null) ? "" : countText(sizes.reduce((a, b) => a + b, 0));
    chips.push({ names: ["parameters"], shape: total, members: parameters });
  }
  for (const chip of row.chips.filter((each) => !isBlock || each.node.role === "input")) {
    const own = chip.port.gradients.filter(({ step }) => step.node != null && state.visible(state.nodes[step.node]) === row.item);
    const req = (own.findLast(({ step }) => step.index <= state.cursor) ?? own[0])?.write.req;
    const name = chip.node.role === "input" || !/^(weight|bias|gamma|beta|moving_)/.test(chip.name) ? chip.node.title : chip.name;
    const shape = shapeText(chip.port.shape), role = chip.node.role;
    const twin = chips.find((each) => each.shape === shape && each.req === req && each.role === role);
    const into = twin ?? chips[chips.push({ names: [], shape, req, role, members: [] }) - 1];
    into.names.push(name.replace("moving_", ""));
    into.members.push(chip);
  }
  if (chips.length <= 2) return chips;
  const members = chips.slice(1).flatMap((chip) => chip.members);
  return [chips[0], { names: [`${members.length} more`], shape: "", members }];
}

function drawChips(state, row) {
  const chips = chipsOf(state, row), x = ROW.width + CHIP.gap, middle = row.y + ROW.height / 2;
  const written = new Set(state.step?.writes.filter((write) => write.req !== "null").map((write) => state.ports[write.port]));
  return chips.map(({ names, shape, req, role, members }, index) => {
    const y = middle + (index - (chips.length - 1) / 2) * (CHIP.height + 2);
    const note = role === "state" ? "state" : REQUESTS[req];
    const room = CHIP.width - 18 - (note ? note.length * 5.6 + 4 : 0) - shape.length * 6;
    const active = row.item.members.includes(state.nodes[state.step?.node]) && members.some(({ port }) => written.has(port));
    const classes = ["chip", role, active && `current ${state.step.phase}`, members.some(({ node }) => node === state.selection) && "selected"];
    return svg("g", { class: classes, onclick: () => state.select(row.item.children ? row.item : members[0].node) },
      tooltip(members.slice(0, 12).map(({ node, port }) => `${node.title} ${shapeText(port.shape)}`).join("\n")),
      svg("path", { d: `M${ROW.width} ${middle}C${x - 5} ${middle} ${ROW.width + 5} ${y} ${x} ${y}` }),
      svg("rect", { x, y: y - CHIP.height / 2, width: CHIP.width, height: CHIP.height, rx: 6 }),
      label(x + 9, y + 3.6, null, fitName(names.join(", "), Math.max(room, 36), 5.6), svg("tspan", { class: "shape", dx: 4 }, shape)),
      note && label(x + CHIP.width - 8, y + 3.6, ["note", "end", req], note));
  });
}
