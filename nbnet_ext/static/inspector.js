// The right pane: the current step, or the selected variable or block.
import { drawAttention, drawAttentionLinks } from "./attention.js";
import { button, html, icon, longName, spacer } from "./dom.js";
import { bytesText, counted, duration, milliseconds, requestPill, shapeText, sizeOf, statisticsOf } from "./format.js";
import { lifetime } from "./memory.js";
import { drawValues } from "./values.js";

const section = (...children) => html("div", { class: "section" }, children);

export function drawInspector(state) {
  const item = state.selection;
  if (state.listing !== null) return drawInMemory(state);
  if (item?.children) return drawBlock(state, item);
  if (item) return drawNode(state, item);
  return state.step ? drawStep(state, state.step) : drawOverview(state);
}

function drawHeading(title, aside, subtitle, source) {
  return section(
    html("div", { class: "heading" }, longName(title, "h3"), spacer(), aside),
    html("div", { class: "muted subtitle", title: subtitle }, subtitle),
    source && html("div", { class: "source", title: source.text },
      html("code", { class: "ellipsis" }, source.text), spacer(), html("span", { class: "muted" }, source.where)));
}

function describeNode(node) {
  const attributes = Object.entries(node.attributes).filter(([name, value]) => !isUsual(name, value));
  const brief = (value) => value.replace(/^\((\d+), (\d+)\)$/, "$1×$2");
  return [node.op ?? node.summary, ...attributes.map(([name, value]) => (value === "True" ? name : `${name}\u00a0${brief(value)}`)), ...node.marks].join(", ");
}

function isUsual(name, value) {
  if (name === "pad") return /^[(0, )]*$/.test(value);
  if (["stride", "dilate", "num_group"].includes(name)) return /^[(1, )]*$/.test(value) && !value.includes("11");
  return value === "False" || value === "None" || /^NC[DHW]+$/.test(value);
}

/** `text`, with each "step 27" in it made a link. */
function linked(state, text) {
  const isKept = (index) => index >= 0 && index <= state.latest;
  return text.split(/([Ss]tep \d+)/).map((part, index) =>
    index % 2 && isKept(part.slice(5) - state.firstNumber) ? button(part, "link", part, () => state.goTo(part.slice(5) - state.firstNumber), part) : part);
}

function drawAccess(state, key, tensor, isChosen, onclick, end) {
  const statistics = statisticsOf(tensor);
  return html("button", { type: "button", class: ["access", isChosen && "chosen"], "data-key": key, title: `${tensor.name} ${shapeText(tensor.shape)}`, onclick },
    html("span", { class: ["tag", tensor.gradient ? "backward" : "forward"] }, tensor.gradient ? "grad" : "value"),
    longName(tensor.name),
    statistics?.nans + statistics?.infs > 0 && html("b", { class: "error", title: "Has NaN or Inf" }, "!"), spacer(),
    end ?? html("span", { class: "mono muted" }, shapeText(tensor.shape)));
}

function drawStep(state, step) {
  const { tensors, sources } = state.doc, node = step.phase === "update" ? null : state.nodes[step.node];
  const keyOf = (write) => write.tensor ?? `null ${write.port}`;
  const isBad = (write) => tensors[write.tensor]?.statistics?.slice(5).some(Boolean);
  const usual = step.writes.find(isBad) ?? step.writes.find((write) => write.req === "add") ?? step.writes[0];
  const chosen = state.tensor ?? (usual && keyOf(usual)), write = step.writes.find((each) => keyOf(each) === chosen);
  const choose = (tensor) => () => state.update({ tensor, view: null });
  const timing = html("b", { class: ["timing", step.phase] }, `${step.recomputed ? "recomputed" : step.phase} · ${milliseconds(duration(step))} ms`);
  return [
    drawHeading(step.title, timing, node ? describeNode(node) : step.op, sources[step.source]),
    [step.error, ...step.findings.map((finding) => finding.message)].filter(Boolean).map((message) =>
      html("div", { class: "section finding" }, html("b", { class: "error" }, "! "), linked(state, message))),
    state.attentions.includes(step) && section(drawAttention(state, step)),
    step.throughHost && section(html("p", { class: "reason" }, `No GPU kernel for ${step.throughHost.join(", ")}: its arrays went to the host and back.`)),
    step.kernels?.length > 0 && section(html("h4", null, counted(step.kernels.length, "kernel")), step.kernels.map((line) => html("p", { class: "kernel" }, line))),
    drawParts(state, node),
    section(
      step.reads.length > 0 && html("h4", null, "Reads"),
      step.reads.slice(0, 40).map((index) => drawAccess(state, `read ${index}`, tensors[index], index === chosen, choose(index))),
      html("h4", null, "Writes"),
      step.writes.slice(0, 40).map((each) => drawAccess(state, `write ${keyOf(each)}`,
        tensors[each.tensor] ?? { ...state.ports[each.port], gradient: true }, each === write, choose(keyOf(each)), requestPill(each.req)))),
    chosen != null && section(
      html("p", { class: "reason" }, write
        ? [html("b", { class: write.req }, `Why ${write.req}? `), linked(state, write.reason)]
        : linked(state, provenance(state, tensors[chosen]))),
      tensors[chosen] && drawValues(state, chosen, write?.before),
      tensors[chosen]?.span && html("p", { class: "facts muted" }, linked(state, lifetime(state, tensors[chosen]))),
      tensors[chosen] && write && drawSnippet(state, `steps[${step.index}].writes[${step.writes.indexOf(write)}].asnumpy()`)),
    step.waits.length > 0 && section(html("h4", null, "Waited for"), step.waits.slice(-8).map(([index, why, array]) =>
      html("p", { class: "reason" }, linked(state, `Step ${state.steps[index].number}`), `, ${state.steps[index].title}: ${why} `, html("span", { class: "muted" }, `(${array})`)))),
  ];
}

/** The user's operators in a node that stands for several. */
function drawParts(state, node) {
  const line = ([place, what, source]) => html("p", { class: "part", title: state.doc.sources[source]?.text },
    `${place}: ${what} `, html("span", { class: "muted" }, state.doc.sources[source]?.where));
  return node?.parts && section(html("details", { open: node.parts.length <= 12 },
    html("summary", null, html("h4", null, counted(node.parts.length, "operator"))), node.parts.map(line)));
}

/** The Python that gives the same values. */
function drawSnippet(state, path) {
  if (!state.expression || !state.kernel) return null;
  const code = `${state.expression}.${path}`;
  return html("div", { class: "source snippet" }, html("code", { class: "ellipsis" }, code), spacer(),
    button("copy", "plain", "Copy", () => navigator.clipboard?.writeText(code), "Copy", icon("copy", 13)));
}

function drawInMemory(state) {
  const { doc, listing: cursor } = state, byBuffer = new Map();
  doc.tensors.forEach((tensor, index) => tensor.span?.[0] <= cursor && cursor <= tensor.span[1] && byBuffer.set(tensor.buffer, index));
  const alive = [...byBuffer.values()].sort((a, b) => doc.tensors[b].bytes - doc.tensors[a].bytes);
  const line = (index, tensor = doc.tensors[index]) =>
    drawAccess(state, `alive ${index}`, tensor, false, () => tensor.span[0] <= state.latest && state.goTo(tensor.span[0], index), html("span", { class: "mono muted" }, bytesText(tensor.bytes)));
  return [
    drawHeading(`In memory at step ${state.steps[cursor].number}`, html("b", null, bytesText(doc.bytesAt[cursor])),
      cursor > state.latest ? "That step is still to come. These are the tensors that it will need, largest first." : "The tensors that this run made and still needs, largest first."),
    section(alive.slice(0, 60).map((index) => line(index)), alive.length > 60 && html("div", { class: "muted" }, `and ${alive.length - 60} more`)),
  ];
}

function provenance(state, tensor) {
  if (tensor.step == null) return "It was there before, or is part of another array.";
  const writer = state.steps[tensor.step];
  const wroteIt = writer.writes.some((write) => state.doc.tensors[write.tensor] === tensor);
  return wroteIt ? `Written by ${writer.title} at step ${writer.number}.` : "Filled in by the runtime, as a head gradient or a copy.";
}

function drawPort(state, name, port) {
  return html("div", { class: "access", title: port.name },
    name && html("span", { class: "muted" }, name), longName(port.name), spacer(),
    html("span", { class: "mono muted" }, shapeText(port.shape)));
}

function drawNode(state, node) {
  const outputs = node.outputs.map((index) => state.ports[index]), { tensors } = state.doc;
  const soFar = (outputs[0]?.tensors ?? []).filter((index) => (tensors[index].step ?? 0) <= state.cursor && tensors[index].statistics);
  const latest = [false, true].flatMap((gradient) => soFar.findLast((index) => tensors[index].gradient === gradient) ?? []);
  const chosen = state.tensor ?? latest[0], readers = [...new Set(outputs.flatMap((port) => port.readers))];
  return [
    drawHeading(node.title, node.layer && html("span", { class: "muted ellipsis" }, node.layer), describeNode(node), state.doc.sources[node.source]),
    drawParts(state, node),
    section(
      node.inputs.length > 0 && html("h4", null, "Inputs"),
      node.inputs.slice(0, 40).map(([name, port]) => drawPort(state, name, state.ports[port])),
      html("h4", null, node.role ? "Holds" : "Outputs"),
      latest.length
        ? latest.map((index) => drawAccess(state, `held ${index}`, tensors[index], index === chosen, () => state.update({ tensor: index, view: null })))
        : outputs.slice(0, 40).map((port) => [drawPort(state, null, port),
          html("div", { class: "muted" }, `${port.dtype ?? "type unknown"} · ${bytesText(port.bytes)}`)])),
    readers.length > 0 && section(html("h4", null, "Read by"), readers.slice(0, 12).map((reader) =>
      button(`reader ${reader.index}`, "access", reader.title, () => state.select(reader), longName(reader.title)))),
    chosen != null && section(drawValues(state, chosen)),
  ];
}

function drawTotals(state, members) {
  const inputs = new Set(members.flatMap((node) => node.inputs.map(([, port]) => state.ports[port])));
  const parameters = [...inputs].filter((port) => state.nodes[port.node].role === "parameter");
  const operators = members.filter((node) => !node.role), outputs = operators.map((node) => state.ports[node.outputs[0]]).filter(Boolean);
  const total = (values, text) => (values.includes(null) ? "?" : text(values.reduce((a, b) => a + b, 0)));
  const fact = (name, value) => html("div", { class: "access" }, name, spacer(), html("span", { class: "mono" }, value));
  const steps = members.flatMap((node) => node.steps).filter((step) => step.ended != null);
  return [
    section(
      fact("Operators", operators.length.toLocaleString("en")),
      fact("Parameters", total(parameters.map((port) => sizeOf(port.shape)), (count) => count.toLocaleString("en"))),
      fact("Size of parameters", total(parameters.map((port) => port.bytes), bytesText)),
      fact("Size of all outputs", total(outputs.map((port) => port.bytes), bytesText)),
      [...new Set(steps.map((step) => step.phase))].map((phase) =>
        fact(`Time in ${phase}`, total(steps.filter((step) => step.phase === phase).map(duration), (ms) => `${milliseconds(ms)} ms`)))),
    parameters.length > 0 && section(html("h4", null, "Parameters"), parameters.slice(0, 40).map((port) => drawPort(state, null, port)),
      parameters.length > 40 && html("div", { class: "muted" }, `and ${parameters.length - 40} more`)),
  ];
}

function drawBlock(state, group) {
  const fold = button("fold", "link", "Fold or unfold", () => state.toggleFold(group), group.open ? "Fold" : "Unfold");
  const links = drawAttentionLinks(state, group);
  return [drawHeading(group.title, fold, group.kind || counted(group.members.length, "operator")), links && section(links), drawTotals(state, group.members)];
}

function drawOverview(state) {
  return [drawHeading("Whole graph", null, "Click an operator for its attributes and source line."), drawTotals(state, state.nodes)];
}
