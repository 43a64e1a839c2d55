// The centre pane: the graph and its lens, scrolled, dragged and zoomed together.
import { button, element, icon, pane, replace, toggleButton } from "./dom.js";
import { drawGraph, graphWidth } from "./graph.js";
import { GUTTER_WIDTH, drawGutter, gutterHeading } from "./gutter.js";
import { ROW, layOut } from "./layout.js";
import { Minimap } from "./minimap.js";

const MARGIN = 160; // pixels drawn beyond each edge, so that most scrolling needs no drawing

export class Canvas {
  scale = 1;

  constructor(state) {
    this.state = state;
    this.graph = pane("graph");
    this.gutter = pane("gutter");
    this.heading = pane("gutter-heading");
    this.range = pane("gutter-range mono muted");
    this.minimap = new Minimap(this);
    this.controls = pane("zoom");
    this.scroller = pane("scroller", { tabindex: -1 }, pane("sheet", null, this.graph, this.gutter));
    this.element = element("section", { class: "canvas", "aria-label": "Graph" }, this.scroller, this.heading, this.range, this.minimap.element, this.controls);
    this.scroller.addEventListener("scroll", () => {
      const { scrollTop, clientHeight } = this.scroller;
      if (Math.abs(scrollTop - this.drawnAt) > MARGIN) this.drawFrom(scrollTop, clientHeight);
      this.minimap.moveWindow(scrollTop, clientHeight);
    });
    this.scroller.addEventListener("pointerdown", (event) => this.drag(event));
    this.scroller.addEventListener("wheel", (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.zoomBy(event.deltaY < 0 ? 1.1 : 1 / 1.1);
    }, { passive: false });
  }

  zoomBy(factor) {
    this.state.update({ zoom: Math.min(2, Math.max(0.05, this.scale * factor)) });
  }

  /** Show the whole height, or go back to fitting the width. */
  fit() {
    const whole = Math.max(0.05, (this.scroller.clientHeight - 40) / this.layout.height);
    this.state.update({ zoom: this.state.zoom === null && whole < this.scale ? whole : null });
  }

  drag(start) {
    if (start.button || start.target === this.scroller) return;
    const { scrollLeft, scrollTop } = this.scroller, listening = new AbortController();
    for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => listening.abort(), listening);
    addEventListener("pointermove", ({ clientX, clientY }) => {
      const dx = clientX - start.clientX, dy = clientY - start.clientY;
      if (Math.hypot(dx, dy) < 5) return;
      if (this.state.follow) this.state.update({ follow: false });
      this.scroller.scrollTo(scrollLeft - dx, scrollTop - dy);
    }, listening);
  }

  /** The pane's size and scroll position were measured before anything was changed. */
  draw(room, height, scrollTop) {
    const { state } = this, folds = state.groups.map((group) => +group.open).join("");
    if (this.laidOut?.doc !== state.doc || this.laidOut.folds !== folds) this.layout = layOut(state);
    this.laidOut = { doc: state.doc, folds };
    this.scale = state.zoom ?? Math.max(0.6, Math.min(1, (room - GUTTER_WIDTH - 1) / graphWidth(this.layout)));
    const top = Math.max(0, Math.min(this.followedTop(height, scrollTop), this.layout.height * this.scale - height));
    this.scrollTo = top === scrollTop ? null : top;
    this.drawFrom(top, height);
    this.minimap.draw(top, height);
    replace(this.heading, gutterHeading(state));
    const follow = toggleButton("follow", "plain", "Follow the current step", state.follow, () => state.update({ follow: !state.follow }), icon("follow", 14));
    replace(this.controls,
      button("out", "plain", "Zoom out", () => this.zoomBy(1 / 1.25), icon("minus", 14)),
      button("in", "plain", "Zoom in", () => this.zoomBy(1.25), icon("plus", 14)),
      state.steps.length ? follow : button("fit", "plain", "Fit", () => this.fit(), "Fit"));
  }

  drawFrom(top, height) {
    const { state, layout, scale } = this, from = (top - MARGIN) / scale, to = (top + (height || 700) + MARGIN) / scale;
    state.fontFamily ||= getComputedStyle(this.graph).fontFamily; // empty until it is on the page
    const picture = drawGraph(state, layout, from, to), gutter = drawGutter(state, layout, scale, from, to);
    Object.assign(picture.attributes, { width: graphWidth(layout) * scale, height: layout.height * scale, class: scale < 0.4 ? "nbg far" : "nbg" });
    replace(this.graph, picture);
    replace(this.gutter, gutter.picture);
    replace(this.range, gutter.range);
    this.drawnAt = top;
  }

  /** Where to scroll to, so that a focus that has just moved is in view. */
  followedTop(height, scrollTop) {
    const { focus, follow, cursor, steps } = this.state, key = `${cursor} ${focus?.title} ${follow} ${this.scale} ${height}`;
    const row = focus && this.layout.rowOf.get(focus.members?.[0]);
    if (!row || (!follow && steps.length) || key === this.followed || !height) return scrollTop;
    this.followed = key;
    const middle = (row.y + ROW.height / 2) * this.scale, margin = Math.min(90, height / 3);
    return middle < scrollTop + margin || middle > scrollTop + height - margin ? middle - height / 2 : scrollTop;
  }

  /** A notebook takes a cell that is out of sight off the page, which scrolls it back to the top. */
  followAnew() {
    this.followed = null;
  }

  settleScroll() {
    if (this.scrollTo != null) this.scroller.scrollTop = this.scrollTo;
  }
}
