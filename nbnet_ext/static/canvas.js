// The centre pane: the graph and its lens, scrolled, dragged and zoomed together.
import { button, html, icon, replace } from "./dom.js";
import { drawGraph } from "./graph.js";
import { GUTTER_WIDTH, drawGutter, gutterHeading } from "./gutter.js";
import { ROW, layOut } from "./layout.js";

export class Canvas {
  scale = 1;

  constructor(state) {
    this.state = state;
    this.graph = html("div", { class: "graph" });
    this.gutter = html("div", { class: "gutter" });
    this.heading = html("div", { class: "gutter-heading" });
    this.controls = html("div", { class: "zoom" });
    this.scroller = html("div", { class: "scroller", tabindex: -1 }, html("div", { class: "sheet" }, this.graph, this.gutter));
    this.element = html("section", { class: "canvas", "aria-label": "Graph" }, this.scroller, this.heading, this.controls);
    this.scroller.addEventListener("pointerdown", (event) => this.drag(event));
    this.scroller.addEventListener("wheel", (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.zoomBy(event.deltaY < 0 ? 1.1 : 1 / 1.1);
    }, { passive: false });
  }

  zoomBy(factor) {
    this.state.update({ zoom: Math.min(2, Math.max(0.15, this.scale * factor)) });
  }

  /** Show the whole height, or go back to fitting the width. */
  fit() {
    const whole = Math.max(0.15, (this.scroller.clientHeight - 40) / this.layout.height);
    this.state.update({ zoom: this.state.zoom === null && whole < this.scale ? whole : null });
  }

  drag(start) {
    if (start.button || start.target === this.scroller) return;
    const { scrollLeft, scrollTop } = this.scroller, listening = new AbortController();
    addEventListener("pointerup", () => listening.abort(), listening);
    addEventListener("pointermove", ({ clientX, clientY }) => {
      const dx = clientX - start.clientX, dy = clientY - start.clientY;
      if (Math.hypot(dx, dy) < 5) return;
      if (this.state.follow) this.state.update({ follow: false });
      this.scroller.scrollTo(scrollLeft - dx, scrollTop - dy);
    }, listening);
  }

  /** `room` is the pane's width, measured before anything was changed. */
  draw(room) {
    const { state } = this, layout = (this.layout = layOut(state));
    const { picture, width } = drawGraph(state, layout);
    const scale = (this.scale = state.zoom ?? Math.max(0.6, Math.min(1, (room - GUTTER_WIDTH - 1) / width)));
    picture.setAttribute("width", width * scale);
    picture.setAttribute("height", layout.height * scale);
    picture.classList.toggle("far", scale < 0.4);
    replace(this.graph, picture);
    replace(this.gutter, drawGutter(state, layout, scale));
    replace(this.heading, gutterHeading(state));
    const follow = button("follow", ["plain", state.follow && "on"], "Keep the current step in view", () => state.update({ follow: !state.follow }), "Follow");
    follow.setAttribute("aria-pressed", state.follow);
    replace(this.controls,
      button("out", "plain", "Zoom out", () => this.zoomBy(1 / 1.25), icon("minus", 14)),
      button("in", "plain", "Zoom in", () => this.zoomBy(1.25), icon("plus", 14)),
      state.steps.length ? follow : button("fit", "plain", "Fit", () => this.fit(), "Fit"));
  }

  keepInView() {
    const { focus, follow, cursor, steps } = this.state, key = `${cursor} ${focus?.title} ${follow} ${this.scale}`;
    const row = this.layout.rows.find((each) => each.item === focus), { scrollTop, clientHeight } = this.scroller;
    if (!row || (!follow && steps.length) || key === this.followed || !clientHeight) return;
    this.followed = key;
    const middle = (row.y + ROW.height / 2) * this.scale, margin = Math.min(90, clientHeight / 3);
    if (middle < scrollTop + margin || middle > scrollTop + clientHeight - margin) this.scroller.scrollTop = middle - clientHeight / 2;
  }
}
