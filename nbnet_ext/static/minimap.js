// A long graph from top to bottom in one strip, with the part that is in view. Dragging scrolls.
import { element, html, replace } from "./dom.js";

const SHOWN_FROM = 3; // screenfuls, or sooner when the labels are dropped

export class Minimap {
  constructor(canvas) {
    this.canvas = canvas;
    this.window = element("i", { class: "window" });
    const scroll = (event) => {
      const { top, height } = this.element.getBoundingClientRect(), { scroller } = canvas;
      scroller.scrollTop = ((event.clientY - top) / height) * scroller.scrollHeight - scroller.clientHeight / 2;
    };
    this.element = element("div", {
      class: "minimap", "aria-hidden": "true", onpointermove: (event) => event.buttons && scroll(event),
      onpointerdown: (event) => { this.element.setPointerCapture(event.pointerId); scroll(event); },
    });
  }

  draw(scrollTop, height) {
    const { state, layout, scale } = this.canvas;
    this.element.hidden = !height || (layout.height * scale < SHOWN_FROM * height && (scale >= 0.4 || layout.height * scale <= height));
    if (this.element.hidden) return;
    const share = (y) => `${(100 * y) / layout.height}%`;
    const mark = (classes, top, bottom = top) => html("i", { class: classes, style: `top:${share(top)};height:${share(bottom - top)}` });
    const rowsOf = (nodes) => [...new Set(nodes.map((node) => layout.rowOf.get(node)))].filter(Boolean).slice(0, 100);
    replace(this.element,
      layout.frames.filter((frame) => frame.bottom - frame.top > layout.height / 60).map((frame) => mark("block", frame.top, frame.bottom)),
      state.query && rowsOf(state.nodes.filter((node) => state.matches(node))).map((row) => mark("found", row.y)),
      rowsOf(state.problems.map((step) => state.nodes[step.node])).map((row) => mark("wrong", row.y)),
      rowsOf([state.focus?.members?.[0]]).map((row) => mark(["here", state.step?.phase], row.y)), this.window);
    this.moveWindow(scrollTop, height);
  }

  moveWindow(scrollTop, height) {
    const whole = this.canvas.layout.height * this.canvas.scale;
    this.window.style.cssText = `top:${(100 * scrollTop) / whole}%;height:${(100 * height) / whole}%`;
  }
}
