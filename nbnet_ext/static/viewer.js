// The debugger: its panes around one State. The widget, the plug-in and saved pages all mount it.
import { bytesOf } from "./answers.js";
import { Canvas } from "./canvas.js";
import { button, create, element, html, pane, replace, spacer, svg } from "./dom.js";
import { drawEngine, drawQueue } from "./engine.js";
import { drawGraph } from "./graph.js";
import { Host } from "./host.js";
import { drawInspector } from "./inspector.js";
import { drawHelp, drawLegend, handleKey, isSaveKey } from "./keys.js";
import { drawMemory } from "./memory.js";
import { State } from "./state.js";
import { drawConditions, drawStepList } from "./steps.js";
import { Toolbar, drawScrubber } from "./toolbar.js";

const FORMAT_VERSION = 1;
const DOCK_TABS = { engine: "Engine", queue: "Queue", memory: "Memory" };

/** The document in `packed`, which is `{version, gzip}`. */
export async function unpack(packed) {
  if (packed.version !== FORMAT_VERSION) {
    throw new Error(`This was saved in format ${packed.version}, and this nbnet reads format ${FORMAT_VERSION}. Upgrade nbnet, or run the cell again.`);
  }
  return new Response(new Blob([bytesOf(packed.gzip)]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

/** What a State needs of a kernel, given `send`, which resolves to the reply to a request. */
export function kernelThrough(send) {
  let latest = {}; // the last document of a live run, against which the next comes as changes
  let earlier = Promise.resolve();
  const exchange = async (request) => {
    const { doc, revision } = latest, reply = await send({ ...request, has: revision });
    if (reply.error) throw new Error(reply.error);
    let answer = await unpack(reply.answer);
    if (reply.changesOnly) answer = withChanges(doc, answer);
    if (reply.revision) latest = { doc: answer, revision: reply.revision };
    return answer;
  };
  // One at a time, so that answers come in order.
  return { ask: (request) => (earlier = earlier.catch(() => {}).then(() => exchange(request))) };
}

function withChanges(doc, { lists, rest }) {
  for (const [key, [length, items]] of Object.entries(lists)) rest[key] = Object.assign(doc[key].slice(0, length), items);
  return rest;
}

export class Viewer {
  /** With `fill`, it takes the whole height of `container`. `shaper.ask(shapes)` gives the graph anew. */
  constructor(container, doc, { css, fill = false, shaper = null }) {
    const state = (this.state = new State(doc));
    this.css = css;
    this.toolbar = new Toolbar(state, this);
    this.canvas = new Canvas(state);
    this.panes = {
      scrubber: pane("scrubber", { onpointerdown: (event) => this.scrub(event), onpointermove: (event) => event.buttons && this.scrub(event) }),
      notes: pane("notes", { role: "status" }), list: pane("list", { role: "tree", "aria-label": "Steps" }), conditions: pane("conditions"),
      inspector: pane("inspector", { role: "region", "aria-label": "Inspector" }), overlay: pane("overlay"),
      tabs: pane("tabs"), engine: pane("engine"), queue: pane("queue"), memory: pane("memory"),
      announcer: pane("announcer", { "aria-live": "polite" }),
    };
    const { panes } = this, isRun = state.steps.length > 0;
    const shapes = shaper && element("input", {
      placeholder: "data=1,3,224,224", "aria-label": "Input shapes", spellcheck: "false", onchange: () => this.reshape(),
    });
    this.reshape = () => state.turns.take(() => state.fetch(shapes.value, shaper));
    this.root = pane(["debugger", isRun && "has-run", fill && "fill"], { tabindex: 0, role: "application", "aria-label": "nbnet debugger", onkeydown: (event) => handleKey(this, event) },
      this.toolbar.element, isRun && panes.scrubber, panes.notes, shaper && html("label", { class: "shapes" }, "Input shapes", shapes),
      html("div", { class: "main" },
        isRun && html("nav", { class: "steps" },
          html("div", { class: "pane-heading" }, html("h4", null, "Steps"), spacer(), html("span", { class: "mono muted" }, "ms")), panes.list, panes.conditions),
        this.canvas.element, panes.inspector),
      isRun && [html("div", { class: "dock" }, panes.tabs, panes.engine, panes.queue, panes.memory), html("footer", null, drawLegend())],
      panes.overlay, panes.announcer);
    this.host = new Host(this.root, css, { takesKey: (event) => !isSaveKey(event), draw: () => this.draw(), fitted: [this.root, this.canvas.element] });
    if (fill) this.host.element.style.height = "100%";
    this.root.addEventListener("pointerover", (event) => this.highlight(event.target.closest("[data-node]")));
    this.root.addEventListener("pointerleave", () => this.highlight(null));
    container.replaceChildren(this.host.element);
    state.onChange = () => this.draw();
    this.draw();
    if (!isRun && !fill) this.root.style.height = `${Math.max(300, Math.min(640, this.canvas.layout.height + 62 + 32 * doc.notes.length), doc.passes ? 640 : 0)}px`;
  }

  dispose() {
    this.host.dispose();
    this.state.running = false;
  }

  /** Take in what the kernel says unasked. */
  hear(news) {
    if (news.changed) this.state.refresh();
    if ("expression" in news) this.state.update({ expression: news.expression });
  }

  connect(kernel) {
    const { state } = this;
    state.update({ kernel, running: false, expression: null });
    // News of a later name can overtake the answer.
    if (kernel && state.steps.length) kernel.ask({ ask: "expression" }).then((answer) => state.update({ expression: state.expression ?? answer }), () => {});
  }

  /** Mark in every pane the operator that `target` stands for, or all those of a folded row. */
  highlight(target) {
    this.hovered = target;
    const { state } = this, node = state.nodes[target?.dataset.node], isRow = (each) => each.classList.contains("row");
    for (const each of this.root.querySelectorAll(node ? "[data-node]" : ".hover")) {
      const other = state.nodes[each.dataset.node];
      each.classList.toggle("hover", !!node && (isRow(target) || isRow(each) ? state.visible(other) === state.visible(node) : other === node));
    }
  }

  draw() {
    const { state, panes, root } = this, focused = this.host.shadow.activeElement;
    for (const [name, value] of Object.entries({ tab: state.dockTab, overlay: state.overlay ?? "" })) {
      if (root.dataset[name] !== value) root.dataset[name] = value;
    }
    // Measure first, so that the browser lays the page out once.
    const size = (pane) => [pane.clientWidth, pane.clientHeight];
    const [width] = size(root), engine = size(panes.engine), queue = size(panes.queue), memory = size(panes.memory), room = size(this.canvas.scroller);
    const { scrollTop } = this.canvas.scroller;
    if (!width && this.canvas.layout) return this.canvas.followAnew(); // it is drawn again when it gets a size
    this.toolbar.draw();
    this.canvas.draw(...room, scrollTop);
    replace(panes.notes, state.notes.map((note) => html("div", null, note)));
    replace(panes.inspector, drawInspector(state));
    replace(panes.overlay, state.overlay === "keys" ? drawHelp() : state.overlay === "export" && this.drawExports());
    if (state.steps.length && width) this.drawRun(width, engine, queue, memory);
    this.canvas.settleScroll();
    if (this.hovered) this.highlight(this.hovered);
    if (focused && !focused.isConnected) {
      const again = [...root.querySelectorAll("[data-key]")].find((each) => each.dataset.key === focused.dataset.key);
      (again ?? root).focus({ preventScroll: true });
    }
  }

  drawRun(width, engine, queue, memory) {
    const { state, panes } = this, { step } = state, { picture, places } = drawScrubber(state, width);
    this.places = places;
    replace(panes.scrubber, picture);
    replace(panes.list, drawStepList(state));
    replace(panes.conditions, drawConditions(state));
    replace(panes.tabs, Object.entries(DOCK_TABS).map(([dockTab, name]) =>
      button(`tab ${dockTab}`, ["plain", dockTab === state.dockTab && "on"], `${name} pane`, () => state.update({ dockTab }), name)));
    replace(panes.engine, engine[0] > 0 && drawEngine(state, ...engine));
    replace(panes.queue, drawQueue(state, queue[1]));
    replace(panes.memory, memory[0] > 0 && drawMemory(state, ...memory));
    replace(panes.announcer, `Step ${step.number}: ${step.phase} of ${step.title}`);
    const line = panes.list.querySelector(".current"), offset = line.offsetTop - panes.list.scrollTop;
    if (offset < 24 || offset > panes.list.clientHeight - 48) panes.list.scrollTop = line.offsetTop - panes.list.clientHeight / 2;
  }

  scrub(event) {
    const x = event.clientX - this.panes.scrubber.getBoundingClientRect().left;
    const reached = [...this.places].findLast(([step, place]) => place <= x && step.index <= this.state.latest);
    const index = reached?.[0].index ?? 0;
    if (index !== this.state.cursor) this.state.goTo(index);
    if (event.type === "pointerdown") this.panes.scrubber.setPointerCapture(event.pointerId);
  }

  /** The top layer is the only way out of a notebook cell, which contains even fixed elements. */
  toggleMaximised() {
    this.root.popover = this.root.popover ? null : "manual";
    if (this.root.popover) this.root.showPopover();
    this.root.focus({ preventScroll: true });
  }

  leave() {
    if (this.state.overlay) this.state.update({ overlay: null });
    else if (this.root.popover) this.toggleMaximised();
    else {
      this.host.element.closest("[tabindex].jp-Cell")?.focus();
      this.host.shadow.activeElement?.blur();
    }
  }

  drawExports() {
    const { state } = this;
    const entry = (text, name, make) => button(name, "access", text, async () => {
      try {
        const address = URL.createObjectURL(new Blob([await make()]));
        element("a", { href: address, download: name }).click();
        setTimeout(() => URL.revokeObjectURL(address), 10000);
        state.update({ overlay: null, message: null });
      } catch (error) {
        state.update({ overlay: null, message: error.message });
      }
    }, text);
    return [
      html("h4", null, "Export"),
      entry("This picture, as SVG", "graph.svg", () => this.pictureText()),
      state.kernel && entry("The viewer, as one HTML file", `${state.doc.kind}.html`, () => state.kernel.ask({ ask: "page" })),
      state.kernel && state.steps.length > 0 && entry("The timeline, for Perfetto", "trace.json", async () => JSON.stringify(await state.kernel.ask({ ask: "trace" }))),
    ];
  }

  pictureText() {
    const picture = drawGraph(this.state, this.canvas.layout);
    picture.children.unshift(svg("style", null, this.css));
    return new XMLSerializer().serializeToString(create(picture));
  }
}
