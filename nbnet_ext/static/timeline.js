// The timeline of a training run. A click opens that iteration in the debugger, under it.
import { button, html, icon, pane, replace, spacer, toggleButton } from "./dom.js";
import { counted } from "./format.js";
import { Host } from "./host.js";
import { drawSamples } from "./samples.js";
import { TRACK_LENSES, Tracks } from "./tracks.js";
import { Viewer } from "./viewer.js";

const NEAR_A_FINDING = 9; // pixels within which a click means the finding
const LEAST_SPAN = 8; // iterations

export class Timeline {
  constructor(container, doc, { css }) {
    Object.assign(this, { css, kernel: null, lens: "activation", shown: 0, span: null, at: null, hover: null, drag: null, message: null });
    this.panes = {
      toolbar: pane("toolbar"), findings: pane("found"), opened: pane("opened"), inner: pane("inner"),
      tracks: pane("tracks", {
        onpointerdown: (event) => this.press(event), onpointermove: (event) => this.move(event), onpointerup: (event) => this.release(event),
        onpointerleave: () => this.update({ hover: null }), onpointercancel: () => this.update({ drag: null }), onwheel: (event) => this.wheel(event),
      }),
    };
    const { toolbar, tracks, findings, opened, inner } = this.panes;
    this.root = pane("history", { tabindex: 0, role: "application", "aria-label": "nbnet training timeline", onkeydown: (event) => this.key(event) },
      toolbar, tracks, findings, opened);
    this.host = new Host(this.root, css, { takesKey: (event) => !!this.actionFor(event), draw: () => this.draw() });
    container.replaceChildren(this.host.element, inner);
    this.load(doc);
  }

  load(doc) { this.update({ doc, detail: null }); }

  connect(kernel) {
    this.update({ kernel });
    if (!kernel) this.viewer?.connect(null);
    if (this.at !== null && !this.viewer) this.open(this.at);
  }

  dispose() {
    this.host.dispose();
    this.viewer?.dispose();
  }

  update(changes) {
    Object.assign(this, changes);
    this.draw();
  }

  get run() { return this.doc.runs[this.shown]; }
  get count() { return Math.max(1, ...this.doc.runs.map((run) => run.count)); }
  get range() { return this.span ?? [0, this.count]; }

  // ---- Zooming

  async zoomTo(start, stop) {
    const size = Math.min(Math.max(Math.round(stop - start), LEAST_SPAN), this.count);
    start = Math.min(Math.max(Math.round((start + stop - size) / 2), 0), this.count - size);
    const span = size < this.count ? [start, start + size] : null;
    this.update({ span, detail: null });
    const isThinned = this.doc.runs.some((run) => run.curves.flat().length < run.count);
    const detail = span && isThinned && await this.kernel?.ask({ ask: "losses", start, stop: span[1] }).catch(() => null);
    if (detail && this.span === span) this.update({ detail });
  }

  zoomBy(factor, around = this.at ?? (this.range[0] + this.range[1]) / 2) {
    const [start, stop] = this.range;
    this.zoomTo(around - (around - start) * factor, around + (stop - around) * factor);
  }

  wheel(event) {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    this.zoomBy(event.deltaY > 0 ? 1.4 : 1 / 1.4, this.tracks.iterationAt(this.pointer(event).x));
  }

  // ---- Pointing

  pointer(event) {
    const box = this.panes.tracks.getBoundingClientRect();
    return { x: event.clientX - box.left, y: event.clientY - box.top };
  }

  press(event) {
    if (event.button || !this.run.count) return;
    this.drag = this.pointer(event).x;
    this.panes.tracks.setPointerCapture(event.pointerId);
  }

  move(event) { this.update({ hover: this.pointer(event) }); }

  release(event) {
    const from = this.drag, { x } = this.pointer(event), { tracks } = this;
    this.drag = null;
    if (from === null) return;
    if (Math.abs(x - from) > 5) this.zoomTo(tracks.iterationAt(Math.min(x, from)), tracks.iterationAt(Math.max(x, from)) + 1);
    else this.open(this.meantBy(x));
  }

  meantBy(x) {
    const distance = (at) => Math.abs(this.tracks.x(at) - x), reach = Math.max(NEAR_A_FINDING - this.tracks.pitch / 2, 0);
    const [nearest] = this.run.findings.map(({ at }) => at).filter((at) => distance(at) <= reach).sort((a, b) => distance(a) - distance(b));
    return nearest ?? Math.min(this.tracks.iterationAt(x), this.run.count - 1);
  }

  actionFor(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return null;
    const by = (change) => this.open(Math.min(Math.max((this.at ?? this.range[0] - 1) + change, 0), this.run.count - 1));
    const next = () => this.run.findings.find(({ at }) => at > (this.at ?? -1)) ?? this.run.findings[0];
    return {
      ArrowLeft: () => by(-1), ArrowRight: () => by(1), n: () => next() && this.open(next().at),
      "+": () => this.zoomBy(0.5), "-": () => this.zoomBy(2), f: () => this.zoomTo(0, this.count),
      ...Object.fromEntries(Object.keys(TRACK_LENSES).map((lens, index) => [index + 1, () => this.update({ lens })])),
    }[event.key];
  }

  key(event) {
    const action = this.run.count && this.actionFor(event);
    if (!action) return;
    event.preventDefault();
    event.stopPropagation();
    action();
  }

  // ---- One iteration

  whyClosed(at) {
    if (this.doc.isTraining) return "It opens in the debugger once training has ended or been interrupted.";
    if (!this.kernel) return "Rewinding needs the kernel that has this history. Run the cell again, or use debug.load.";
    const isKept = this.run.rewindable.some(([start, stop]) => start <= at && at < stop);
    return isKept ? null : "This iteration can no longer be rewound. To keep more, watch with a larger budget_bytes.";
  }

  close(changes = { at: null, message: null }) {
    this.turn = {};
    this.viewer?.dispose();
    this.viewer = null;
    this.panes.inner.replaceChildren();
    this.update(changes);
  }

  async open(at) {
    const reason = this.whyClosed(at), place = { run: this.shown, at };
    this.close({ at, message: reason ?? "Replaying…" });
    if (reason) return;
    const { turn, kernel } = this;
    try {
      const doc = await kernel.ask({ ask: "open", ...place });
      if (turn !== this.turn) return;
      this.viewer = new Viewer(this.panes.inner, doc, { css: this.css });
      this.viewer.connect({ ask: (request) => kernel.ask({ ask: "inside", ...place, request }) });
      this.update({ message: null });
    } catch (error) {
      if (turn === this.turn) this.update({ message: error.message });
    }
  }

  // ---- Drawing

  draw() {
    const { panes, run, at } = this, width = this.root.clientWidth;
    this.tracks = new Tracks(this, Math.max(width, 320));
    replace(panes.toolbar, this.drawToolbar());
    replace(panes.tracks, this.tracks.draw());
    replace(panes.findings, run.findings.map((finding, index) =>
      button(`finding ${index}`, ["finding", finding.at === at && "on"], `Open iteration ${finding.at}: ${finding.kind}`, () => this.open(finding.at),
        html("b", { class: "error" }, `! ${finding.kind}`), html("span", { class: "mono muted" }, `at ${finding.at.toLocaleString("en")}`),
        html("span", { class: "says" }, finding.evidence, " ", html("span", { class: "muted" }, finding.advice)))));
    replace(panes.opened, at !== null && [
      html("div", { class: "heading" }, html("h3", null, `Iteration ${at.toLocaleString("en")}`),
        html("span", { class: "muted long", role: "status" }, this.message ?? this.tracks.describe(at)), spacer(),
        button("close", "plain", "Close this iteration", () => this.close(), "Close")),
      run.findings.filter((finding) => finding.at === at).map(({ samples }) => drawSamples(samples)),
    ]);
  }

  drawToolbar() {
    const { doc, run } = this, found = run.findings.length;
    const tool = (title, action, content) => button(title, "tool", title, action, content);
    return [
      html("b", { class: "count" }, counted(run.count, "iteration")),
      html("span", { class: ["mode", doc.isTraining && "live"] }, doc.isTraining ? "Training" : this.kernel ? "Replay" : "Saved"),
      found ? html("span", { class: "problems" }, `! ${counted(found, "finding")}`) : html("span", { class: "muted" }, "No findings"),
      spacer(),
      doc.runs.length > 1 && html("div", { class: "segments" }, doc.runs.map(({ name }, shown) =>
        toggleButton(`run ${shown}`, null, `Show ${name}`, shown === this.shown, () => this.close({ shown, at: null }), name))),
      html("div", { class: "segments" }, Object.entries(TRACK_LENSES).map(([lens, { name, means }]) =>
        toggleButton(lens, null, `${name}: ${means}`, lens === this.lens, () => this.update({ lens }), name))),
      tool("Zoom out", () => this.zoomBy(2), icon("minus")), tool("Zoom in", () => this.zoomBy(0.5), icon("plus")),
      tool("Show all", () => this.zoomTo(0, this.count), icon("maximise")),
    ];
  }
}
