// The document with its indexes, and the one cursor and selection that every pane shows.
import { shapeText, statisticsOf } from "./format.js";

export const CONDITIONS = {
  nonfinite: ["NaN or Inf appears", (write, s) => s && s.nans + s.infs > 0],
  zero_gradient: ["a gradient is all zero", (write, s, tensor) => tensor?.gradient && s?.min === 0 && s.max === 0],
  add: ["a buffer is added to", (write) => write.req === "add"],
};

const ROWS_IN_VIEW = 16;

export class State {
  chosenLens = null; // null follows the phase
  dockTab = "engine";
  selection = null; // a node or a group; with none, the inspector shows the current step
  tensor = null; // the index of the tensor whose values are shown
  sliceIndex = null;
  breakpoints = new Set();
  conditions = new Set(["nonfinite"]);
  follow = true;
  fontFamily = ""; // of the graph, to measure its text in
  zoom = null; // null fits the width
  query = "";
  allOperations = false; // the optimizer's updates are steps too
  listing = false; // the inspector lists what is in memory
  wholeRun = false;
  criticalPath = false;
  overlay = null; // "keys", "export" or "steps"
  busy = false;
  stale = false; // Python moved the run while the kernel was being asked something else
  running = false; // a live run is on its way to a break
  message = null;
  onChange = () => {};

  /** `kernel.ask(request)` resolves to the kernel's answer; without a kernel it is null. */
  constructor(doc, kernel) {
    Object.assign(this, { kernel, variable: doc.variable, passes: doc.passes });
    this.load(doc.passes ? { ...doc.passes[0], pass: 0 } : doc);
    if (this.cursor > 0) this.openOnlyAround(this.nodes[this.step.node]);
  }

  load(doc) {
    const wasOpen = new Map(this.groups?.map((group) => [group.title, group.open]));
    this.sliceCache = new Map();
    Object.assign(this, { doc, steps: doc.steps ?? [], groups: [], cursor: doc.cursor ?? 0 });
    this.selection = this.tensor = this.sliceIndex = null;
    if (doc.live) Object.assign(this, { conditions: new Set(doc.live.conditions), breakpoints: new Set(doc.live.breakpoints) });
    this.nodes = doc.nodes.map((node, index) => ({ ...node, index, steps: [] }));
    this.ports = doc.ports.map((port) => ({ ...port, readers: [], gradients: [], tensors: [] }));
    for (const node of this.nodes) for (const [, port] of node.inputs) this.ports[port].readers.push(node);
    const adopt = (item, parent) => {
      if (typeof item === "number") return Object.assign(this.nodes[item], { parent, members: [this.nodes[item]] });
      const group = { ...item, parent, open: wasOpen.get(item.title) ?? item.open };
      this.groups.push(group);
      group.children = item.children.map((child) => adopt(child, group));
      group.members = group.children.flatMap((child) => child.members);
      return group;
    };
    this.outline = doc.outline.map((item) => adopt(item, null));
    this.steps.forEach((step, index) => {
      Object.assign(step, { index, findings: [] });
      this.nodes[step.node]?.steps.push(step);
      if (step.phase !== "backward" || step.recomputed) return;
      for (const write of step.writes) this.ports[write.port]?.gradients.push({ step, write });
    });
    doc.tensors?.forEach((tensor, index) => this.ports[tensor.port]?.tensors.push(index));
    for (const finding of doc.findings ?? []) this.steps[finding.step]?.findings.push(finding);
    this.hasBackward = this.steps.some((step) => step.phase === "backward");
    this.latest = this.steps.findLastIndex((step) => step.ended != null); // the others are still queued
    this.problems = this.steps.filter((step) => this.isProblem(step));
    for (const item of [...this.nodes, ...this.groups]) item.allSteps = (item.members ?? [item]).flatMap((node) => node.steps);
    this.listSteps();
  }

  /** The steps that can be stepped to, and their runs of one phase. */
  listSteps() {
    this.allOperations ||= this.step?.phase === "update";
    this.listed = this.steps.filter((step) => this.allOperations || step.phase !== "update");
    this.runs = [];
    for (const step of this.listed) {
      const run = this.runs.at(-1);
      if (run?.phase === step.phase && run.last === step.index - 1) run.last++;
      else this.runs.push({ phase: step.phase, first: step.index, last: step.index });
    }
  }

  get step() { return this.steps[this.cursor]; }
  get run() { return this.runs.find((run) => this.cursor <= run.last); }
  get isPaused() { return !!this.doc.live?.paused && !!this.kernel; }
  get lens() { return this.chosenLens ?? (this.step && this.step.phase !== "forward" ? "gradients" : "shapes"); }

  toggleAllOperations() {
    this.allOperations = !this.allOperations;
    if (!this.allOperations) this.cursor = this.steps.findLast((step) => step.index <= this.cursor && step.phase !== "update")?.index ?? this.cursor;
    this.listSteps();
    this.update();
  }

  showPass(index) {
    if (!this.passes?.[index]) return;
    this.load({ ...this.passes[index], pass: index });
    const changed = this.nodes.find((node) => node.changed);
    this.reveal(changed);
    this.update({ selection: changed ?? null });
  }

  update(changes) {
    Object.assign(this, changes);
    this.onChange();
  }

  isProblem(step) { return step.findings.length > 0 || !!step.error; }

  breakKey(step) { return `${step.title}:${step.phase}`; }

  hasBreakpoint(step) { return this.breakpoints.has(this.breakKey(step)); }

  toggleBreakpoint(step = this.step) {
    if (step && !this.breakpoints.delete(this.breakKey(step))) this.breakpoints.add(this.breakKey(step));
    this.update();
  }

  toggleCondition(name) {
    if (!this.conditions.delete(name)) this.conditions.add(name);
    this.update();
  }

  /** A live run is run on to a step that it has not reached. */
  goTo(index, tensor = null) {
    if (this.latest < 0) return;
    if (index > this.latest && this.isPaused) return this.advance(index + 1);
    this.cursor = Math.max(0, Math.min(index, this.latest));
    if (this.step.phase === "update" && !this.allOperations) this.listSteps();
    this.update({ tensor, sliceIndex: null, selection: null, listing: false });
  }

  goToLatest() { this.goTo(this.listed.findLast((step) => step.index <= this.latest)?.index ?? 0); }

  /** The next listed step in `direction`. */
  beside(direction) {
    return direction > 0 ? this.listed.find((step) => step.index > this.cursor) : this.listed.findLast((step) => step.index < this.cursor);
  }

  move(direction) {
    if (this.passes) return this.showPass(this.doc.pass + direction);
    const next = this.beside(direction);
    if (next || (direction > 0 && this.isPaused)) this.goTo(next?.index ?? this.cursor + 1);
  }

  /** To the last step, in this direction, of the block that the next step is in. */
  overBlock(direction) {
    const next = this.beside(direction);
    if (!next) return this.move(direction);
    const node = this.nodes[next.node];
    const shown = node && this.visible(node);
    const block = new Set((shown?.children ? shown : node?.parent)?.members);
    const inside = (step) => step?.phase === next.phase && (step.phase === "update" || block.has(this.nodes[step.node]));
    let index = next.index;
    while (inside(this.steps[index + direction])) index += direction;
    this.goTo(index);
  }

  /** Continue to the next break, or pause a live run that is on its way there. */
  resume() {
    if (this.running) return this.update({ running: false });
    const stop = this.listed.find((step) => step.index > this.cursor && step.index <= this.latest && this.stopsAt(step));
    if (stop) this.goTo(stop.index);
    else if (this.isPaused) this.advance(null);
    else this.goToLatest();
  }

  /** The kernel runs for a moment at a time, so that it stays free to answer. */
  async advance(to) {
    if (this.busy) return;
    this.running = to === null;
    const request = () => ({ ask: "advance", to, breakpoints: [...this.breakpoints], conditions: [...this.conditions] });
    if (this.running) this.update();
    while ((await this.command(request())) && this.doc.unfinished && (to !== null || this.running));
    if (this.running) this.update({ running: false });
  }

  stopsAt(step) {
    const meets = (write) => {
      const tensor = this.doc.tensors[write.tensor];
      return [...this.conditions].some((name) => CONDITIONS[name]?.[1](write, statisticsOf(tensor), tensor));
    };
    return this.hasBreakpoint(step) || step.writes.some(meets);
  }

  nextProblem() {
    const next = this.problems.find((step) => step.index > this.cursor) ?? this.problems[0];
    if (next) this.goTo(next.index);
  }

  /** Load the document that `source` gives for `request`. True if that worked. */
  async command(request, source = this.kernel) {
    if (this.busy) return false;
    Object.assign(this, { busy: true, message: null });
    try {
      this.load(await source.ask(request));
    } catch (error) {
      this.message = error.message;
    }
    this.update({ busy: false });
    const worked = this.message === null;
    if (this.stale && !this.running) this.refresh();
    return worked;
  }

  refresh() {
    this.stale = this.busy;
    this.command({ ask: "document" });
  }

  /** A run that opens in its middle shows that place, and as much as it can of the rest. */
  openOnlyAround(node) {
    if (node && this.nodes.filter((each) => !each.chip).length > ROWS_IN_VIEW) for (const group of this.groups) group.open = false;
    this.reveal(node);
  }

  reveal(node) {
    for (let group = node?.parent; group; group = group.parent) group.open = true;
  }

  /** The row that stands for `item`: itself, or the outermost folded block around it. */
  visible(item) {
    let shown = item;
    for (let group = item.parent; group; group = group.parent) if (!group.open) shown = group;
    return shown;
  }

  /** The step of `node` that is nearest to the cursor, in the cursor's phase if it has one. */
  stepOf(node, among = node.steps) {
    const same = among.filter((step) => step.phase === this.step.phase);
    const distance = (step) => Math.abs(step.index - this.cursor);
    return same.sort((a, b) => distance(a) - distance(b))[0] ?? among[0];
  }

  select(item) {
    const step = item.steps && this.stepOf(item, item.steps.filter((each) => each.index <= this.latest));
    if (step) this.goTo(step.index);
    else this.update({ selection: item, tensor: null, sliceIndex: null, listing: false });
  }

  /** What makes the chosen tensor's value, and all that read it. */
  get related() {
    const port = this.ports[this.doc.tensors?.[this.tensor]?.port] ?? (this.selection?.role && this.ports[this.selection.outputs[0]]);
    return new Set(port ? [this.nodes[port.node], ...port.readers].map((node) => this.visible(node)) : []);
  }

  get focus() {
    const item = this.selection ?? this.nodes[this.step?.node];
    return item && this.visible(item);
  }

  toggleFold(group = this.focus?.children ? this.focus : this.focus?.parent) {
    if (group) group.open = !group.open;
    this.update();
  }

  /** Select what produces the focused row's first input, or what reads its output. */
  selectNeighbour(upwards) {
    const members = this.focus?.members;
    if (!members) return this.outline.length && this.select(this.outline[0]);
    const around = upwards
      ? members.flatMap((node) => node.inputs.map(([, port]) => this.nodes[this.ports[port].node]))
      : members.flatMap((node) => node.outputs.flatMap((port) => this.ports[port].readers));
    const next = around.find((node) => !node.chip && !members.includes(node));
    if (next) this.select(this.visible(next));
  }

  matches(node) {
    const query = this.query.trim().toLowerCase();
    if (!query || node.chip) return false;
    if (query.startsWith("req:")) {
      return node.steps.some((step) => step.writes.some((write) => write.req === query.slice(4)));
    }
    const shapes = node.outputs.map((port) => shapeText(this.ports[port].shape).replaceAll("×", "x"));
    const asShape = query.replace(/[()\s]/g, "").replace(/[,×]/g, "x");
    return `${node.title} ${node.op ?? ""}`.toLowerCase().includes(query) || shapes.some((shape) => asShape && shape.includes(asShape));
  }

  findNext() {
    const found = this.nodes.filter((node) => this.matches(node));
    const current = (this.selection ?? this.nodes[this.step?.node])?.index ?? -1;
    const node = found.find((each) => each.index > current) ?? found[0];
    if (!node) return;
    this.reveal(node);
    this.follow = true;
    const req = this.query.trim().toLowerCase().match(/^req:(.*)/)?.[1];
    const step = node.steps.find((each) => each.writes.some((write) => write.req === req));
    if (step?.index <= this.latest) this.goTo(step.index);
    else this.select(node);
  }
}
