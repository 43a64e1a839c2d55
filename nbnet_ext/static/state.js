// The document with its indexes, and the one cursor and selection that every pane shows.
import { statisticsOf } from "./format.js";
import { matcherFor } from "./search.js";
import { Turns } from "./turns.js";

export const CONDITIONS = {
  nonfinite: ["NaN or Inf appears", (write, s, tensor, step) => s && s.nans + s.infs > 0 && !step.masks],
  zero_gradient: ["a gradient is all zero", (write, s, tensor) => tensor?.gradient && s?.min === 0 && s.max === 0],
  add: ["a buffer is added to", (write) => write.req === "add"],
};

const ROWS_IN_VIEW = 16;

export class State {
  kernel = null; // if there is one, `kernel.ask(request)` resolves to its answer
  isConnecting = false;
  isStopping = false;
  chosenLens = null; // null follows the phase
  dockTab = "engine";
  selection = null; // a node or a group; with none, the inspector shows the current step
  tensor = null; // the index of the tensor whose values are shown
  view = null; // which slice of it, and which part of that
  head = 0; // of an attention's pattern. It and the next are kept from layer to layer
  patternView = null; // which sample, and which part of it
  pointed = null; // the cell of it that is under the pointer
  expression = null; // the Python that gives this run
  breakpoints = new Set();
  conditions = new Set(["nonfinite"]);
  follow = true;
  fontFamily = ""; // of the graph, to measure its text in
  zoom = null; // null fits the width
  query = "";
  allOperations = false; // the optimizer's updates are steps too
  listing = null; // the inspector lists what is in memory at the step of this index
  wholeRun = false;
  criticalPath = false;
  overlay = null; // "keys", "export" or "steps"
  turns = new Turns(() => this.update());
  refreshes = 0; // that have been asked for since the last was done
  askingTimers = {}; // by what is asked for
  lastSlices = null; // these two stay on screen while the next are on their way
  lastPattern = null;
  running = false; // a live run is on its way to a break
  message = null;
  onChange = () => {};
  onLoad = () => {}; // of a later document

  constructor(doc) {
    Object.assign(this, { passes: doc.passes, allOperations: !!doc.live });
    this.load(doc.passes ? { ...doc.passes[0], pass: 0 } : doc);
    if (this.cursor > 0) this.openOnlyAround(this.nodes[this.step.node]);
  }

  load(doc) {
    const wasOpen = new Map(this.groups?.map((group) => [group.title, group.open]));
    this.sliceCache = new Map();
    Object.assign(this, { doc, steps: doc.steps ?? [], groups: [], cursor: doc.cursor ?? 0, firstNumber: (doc.skipped ?? 0) + 1 });
    this.selection = this.tensor = this.view = this.listing = this.found = null;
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
      Object.assign(step, { index, number: this.firstNumber + index, findings: [] });
      this.nodes[step.node]?.steps.push(step);
      if (step.phase !== "backward" || step.recomputed) return;
      for (const write of step.writes) this.ports[write.port]?.gradients.push({ step, write });
    });
    doc.tensors?.forEach((tensor, index) => this.ports[tensor.port]?.tensors.push(index));
    for (const finding of doc.findings ?? []) this.steps[finding.step]?.findings.push(finding);
    this.attentions = (doc.attentions ?? []).map((index) => this.steps[index]);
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
  get notes() {
    const hasEnded = this.doc.live?.paused && !this.kernel && !this.isConnecting, { isSlow, waiting } = this.turns;
    return [
      ...this.doc.notes, this.message,
      hasEnded && "This live run has ended, as its kernel is gone. What it had run can be replayed; to go on, run its cell again.",
      this.isConnecting && "Waiting for the kernel, which has the whole run. It can be stepped once that is free.",
      isSlow && `Waiting for the kernel, which is busy. ${waiting.length > 1 ? "Your commands" : "Your command"} will be carried out once it is free.`,
    ].filter(Boolean);
  }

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

  /** On the selected operator, or else the current step. A live run's list is the kernel's. */
  toggleBreakpoint(step = null) {
    return this.turns.take(() => {
      const target = step ?? (this.selection ? this.breakStepOf(this.selection) : this.step);
      if (!target) return;
      if (this.isPaused) return this.changeBreaks({ ask: "breakpoint", step: target.number, on: !this.hasBreakpoint(target) });
      if (!this.breakpoints.delete(this.breakKey(target))) this.breakpoints.add(this.breakKey(target));
      this.update();
    });
  }

  /** Where a click on `item` puts a breakpoint, or finds one: in a live run, on a step that is to come. */
  breakStepOf(item) {
    const all = item.chip ? this.steps.filter((step) => step.phase === "update" && step.title === item.title) : item.allSteps;
    const set = all.filter((step) => this.hasBreakpoint(step)), coming = this.isPaused ? all.filter((step) => step.index > this.latest) : [];
    if (set.length) return this.stepOf(item, set);
    const step = coming[0] ?? this.stepOf(item, all);
    // A block breaks after its last step.
    return item.children && step ? all.filter((each) => each.phase === step.phase).reduce((a, b) => (b.index > a.index ? b : a)) : step;
  }

  toggleCondition(name) {
    return this.turns.take(() => {
      if (this.isPaused) return this.changeBreaks({ ask: "condition", name, on: !this.conditions.has(name) });
      if (!this.conditions.delete(name)) this.conditions.add(name);
      this.update();
    });
  }

  /** The run has not moved, so the reader keeps their place. */
  async changeBreaks(request) {
    try {
      const { live } = await this.kernel.ask(request);
      this.doc.live = live;
      this.update({ conditions: new Set(live.conditions), breakpoints: new Set(live.breakpoints), message: null });
      this.onLoad();
    } catch (error) {
      this.update({ message: error.message });
    }
  }

  /** A live run is run on to a step that it has not reached. */
  goTo(index, tensor = null) {
    return this.turns.take(() => {
      if (this.latest < 0) return;
      if (index > this.latest && this.isPaused) return this.advance(this.firstNumber + index);
      this.cursor = Math.max(0, Math.min(index, this.latest));
      if (this.step.phase === "update" && !this.allOperations) this.listSteps();
      this.update({ tensor, view: null, selection: null, listing: null });
    });
  }

  goToLatest() { return this.turns.take(() => this.goTo(this.listed.findLast((step) => step.index <= this.latest)?.index ?? 0)); }

  /** The next listed step in `direction`. */
  beside(direction) {
    return direction > 0 ? this.listed.find((step) => step.index > this.cursor) : this.listed.findLast((step) => step.index < this.cursor);
  }

  move(direction) {
    if (this.passes) return this.showPass(this.doc.pass + direction);
    return this.interrupt(() => {
      const next = this.beside(direction);
      if (next || (direction > 0 && this.isPaused)) return this.goTo(next?.index ?? this.cursor + 1);
    });
  }

  /** To the last step, in this direction, of the block that the next step is in. */
  overBlock(direction) {
    return this.interrupt(() => {
      const next = this.beside(direction);
      if (!next) return this.move(direction);
      const node = this.nodes[next.node];
      const shown = node && this.visible(node);
      const block = new Set((shown?.children ? shown : node?.parent)?.members);
      const inside = (step) => step?.phase === next.phase && (step.phase === "update" || block.has(this.nodes[step.node]));
      let index = next.index;
      while (inside(this.steps[index + direction])) index += direction;
      return this.goTo(index);
    });
  }

  /** Continue to the next break, or pause a live run that is on its way there. */
  resume() {
    if (this.running) return this.update({ running: false });
    return this.turns.take(() => {
      const stop = this.listed.find((step) => step.index > this.cursor && step.index <= this.latest && this.stopsAt(step));
      if (stop) return this.goTo(stop.index);
      return this.isPaused ? this.advance(null) : this.goToLatest();
    });
  }

  stop() {
    this.isStopping = true;
    return this.interrupt(async () => {
      if (this.isPaused) await this.fetch({ ask: "stop" });
      this.isStopping = false;
    });
  }

  /** End a Continue that is on its way, and then do `action`. */
  interrupt(action) {
    return this.turns.take(() => {
      if (this.running) this.update({ running: false });
      return action();
    });
  }

  /** To the step numbered `to`, or to a break if that is null. The kernel runs for a moment at a time. */
  async advance(to) {
    if (to === null) this.update({ running: true });
    for (let mayPause = this.running; ; mayPause = true) {
      const isUnfinished = (await this.fetch({ ask: "advance", to })) && this.doc.unfinished;
      const running = !!isUnfinished && !this.isStopping && (this.running || !mayPause);
      if (running !== this.running) this.update({ running });
      if (!running) return;
      // It may never end, so other commands get their turn.
      if (to === null) return this.turns.append(() => this.running && this.advance(null));
    }
  }

  stopsAt(step) {
    const meets = (write) => {
      const tensor = this.doc.tensors[write.tensor];
      return [...this.conditions].some((name) => CONDITIONS[name]?.[1](write, statisticsOf(tensor), tensor, step));
    };
    return this.hasBreakpoint(step) || step.writes.some(meets);
  }

  nextProblem() {
    return this.turns.take(() => {
      const next = this.problems.find((step) => step.index > this.cursor) ?? this.problems[0];
      if (next) this.goTo(next.index);
    });
  }

  /** Load the document that `source` gives for `request`. True if that worked. */
  async fetch(request, source = this.kernel) {
    let message = null;
    try {
      this.load(await source.ask(request));
      this.onLoad();
    } catch (error) {
      message = error.message;
    }
    this.update({ message });
    return message === null;
  }

  /** Python has moved the run. This takes no turn, so that replay goes on while the kernel is busy. */
  async refresh() {
    if (this.refreshes++) return;
    for (let seen = 0; seen < this.refreshes && this.kernel;) {
      seen = this.refreshes;
      await this.fetch({ ask: "document" });
    }
    this.refreshes = 0;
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
    else this.update({ selection: item, tensor: null, view: null, listing: null });
  }

  /** What makes the chosen tensor's value, and all that read it. */
  get related() {
    const port = this.ports[this.doc.tensors?.[this.tensor]?.port] ?? (this.selection?.role && this.ports[this.selection.outputs[0]]);
    return new Set(port ? [this.nodes[port.node], ...port.readers].map((node) => this.visible(node)) : []);
  }

  get focus() {
    const item = this.selection ?? this.nodes[this.step?.node];
    return item && this.visible(this.rowNode(item));
  }

  /** A parameter is drawn beside the first operator to read it. */
  rowNode(item) { return (item.chip && this.ports[item.outputs[0]].readers[0]) || item; }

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

  /** The nodes that the search finds. */
  get matching() {
    if (this.found?.query !== this.query) this.found = { query: this.query, nodes: new Set(this.nodes.filter(matcherFor(this.query, this))) };
    return this.found.nodes;
  }

  /** Whether the search finds `node`, or a parameter beside it. */
  matches(node) {
    const chips = node.inputs.map(([, port]) => this.nodes[this.ports[port].node]).filter((each) => each.chip);
    return [node, ...chips].some((each) => this.matching.has(each));
  }

  findNext() {
    const found = [...this.matching];
    const current = (this.selection ?? this.nodes[this.step?.node])?.index ?? -1;
    const node = found.find((each) => each.index > current || (!this.selection && each.chip && this.rowNode(each).index === current)) ?? found[0];
    if (!node) return;
    this.reveal(this.rowNode(node));
    this.follow = true;
    const req = this.query.trim().toLowerCase().match(/^req:(.*)/)?.[1];
    const step = node.steps.find((each) => each.writes.some((write) => write.req === req));
    if (step?.index <= this.latest) this.goTo(step.index);
    else this.select(node);
  }
}
