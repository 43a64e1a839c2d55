// The timeline's picture: the loss, and under it a heat map of blocks by iterations.
import { label, svg, tooltip } from "./dom.js";

export const TRACK_LENSES = {
  activation: { name: "Activation", means: "the standard deviation of each block's output", colour: "--value" },
  gradient: { name: "Gradient", means: "the norm of the gradient of each block's output", colour: "--gradient" },
  update: { name: "Update", means: "how far a step moves each block's parameters, against their size", colour: "--inplace" },
};
const TRACK = { left: 132, right: 22, top: 24, bottom: 168, axis: 186, heat: 216, shades: 16, letters: 19 };

function briefNumber(value, digits = 3) {
  const size = Math.abs(value);
  return size && (size < 1e-3 || size >= 1e5) ? value.toExponential(digits - 1).replace(/\.?0*e\+?/, "e") : String(Number(value.toPrecision(digits)));
}

function roundTicks(low, high, count, least = 0) {
  const rough = Math.max((high - low) / count, least), power = 10 ** Math.floor(Math.log10(rough));
  const gap = [1, 2, 5, 10].map((each) => each * power).find((each) => each >= rough), first = Math.ceil(low / gap);
  return Array.from({ length: Math.max(Math.floor(high / gap) - first + 1, 0) || 0 }, (_, index) => (first + index) * gap);
}

export class Tracks {
  constructor(timeline, width) {
    const [start, stop] = timeline.range, { heat } = timeline.run;
    Object.assign(this, { timeline, width, start, stop, heat, right: width - TRACK.right });
    this.pitch = (this.right - TRACK.left) / (stop - start);
    this.rowHeight = heat.blocks.length > 16 ? 12 : 17;
    this.end = TRACK.heat + heat.blocks.length * this.rowHeight;
    this.curves = timeline.doc.runs.map((run, index) =>
      (timeline.detail?.[index] ?? run.curves).map((points) => points.filter(([at]) => this.shows(at))));
    const losses = this.curves.flat(2).map(([, loss]) => loss).filter((loss) => loss !== null);
    let [low, high] = losses.length ? [Math.min(...losses), Math.max(...losses)] : [0, 1];
    this.isLog = low > 0 && high > 30 * low;
    if (low === high) [low, high] = [low - (Math.abs(low) / 2 || 1), high + (Math.abs(high) / 2 || 1)];
    [this.low, this.high] = this.isLog ? [Math.log10(low), Math.log10(high)] : [low, high];
  }

  shows(at) { return this.start <= at && at < this.stop; }
  edge(at) { return TRACK.left + (Math.min(Math.max(at, this.start), this.stop) - this.start) * this.pitch; }
  x(at) { return TRACK.left + (at + 0.5 - this.start) * this.pitch; }
  y(loss) { return TRACK.bottom - ((this.isLog ? Math.log10(loss) : loss) - this.low) / (this.high - this.low) * (TRACK.bottom - TRACK.top - 8); }
  iterationAt(x) { return Math.min(Math.max(Math.floor((x - TRACK.left) / this.pitch) + this.start, this.start), this.stop - 1); }

  /** As the debugger has it: `net[0].conv` for `0.conv`. */
  titleOf(block) { return (/^\d/.test(block) ? `${this.heat.model}.${block}` : block).replace(/\.(\d+)(?=\.|$)/g, "[$1]"); }

  describe(at) {
    const point = this.curves[this.timeline.shown].flat().find(([each]) => each === at);
    return point ? `loss ${point[1] === null ? "NaN or Inf" : briefNumber(point[1], 4)}` : "";
  }

  draw() {
    const { timeline, width } = this, height = this.end + 12;
    return svg("svg", { width, height, viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": timeline.doc.title },
      svg("g", null, this.drawAxes()), svg("g", null, this.drawCurves()), svg("g", { class: "cells" }, this.drawHeat()),
      svg("g", null, this.drawPointer()), svg("g", null, this.drawFindings()));
  }

  drawAxes() {
    const { timeline, right } = this, { run } = timeline;
    const levels = this.isLog ? roundTicks(this.low, this.high, 5, 1).map((power) => 10 ** power) : roundTicks(this.low, this.high, 4);
    const isPartial = run.rewindable.reduce((sum, [start, stop]) => sum + stop - start, 0) < run.count;
    return [
      label(14, TRACK.top + 6, "title", "Loss"), this.isLog && label(14, TRACK.top + 21, "muted", "log scale"),
      levels.map((level) => [
        svg("path", { class: "grid", d: `M${TRACK.left} ${this.y(level).toFixed(1)}H${right}` }),
        label(TRACK.left - 8, this.y(level) + 3.5, "muted end", briefNumber(level))]),
      roundTicks(this.start, this.stop - 1, (right - TRACK.left) / 90, 1).map((at) => label(this.x(at), TRACK.axis + 4, "muted middle", at.toLocaleString("en"))),
      svg("path", { class: "grid", d: `M${TRACK.left} ${TRACK.bottom + 6}H${right}` }),
      isPartial && label(TRACK.left - 8, TRACK.bottom + 16, "muted end", "can be rewound"),
      isPartial && run.rewindable.filter(([start, stop]) => start < this.stop && stop > this.start).map(([start, stop]) =>
        svg("rect", { class: "kept", x: this.edge(start), y: TRACK.bottom + 5, width: Math.max(this.edge(stop) - this.edge(start), 1), height: 3 })),
    ];
  }

  /** The shown run comes last, and so on top. */
  drawCurves() {
    const { shown, doc } = this.timeline, order = [...this.curves.keys()].sort((a, b) => (a === shown) - (b === shown));
    const path = (points) => points.map(([at, loss], index) =>
      loss === null ? "" : `${points[index - 1]?.[1] == null ? "M" : "L"}${this.x(at).toFixed(1)} ${this.y(loss).toFixed(1)}h0`).join("");
    const lost = this.curves[shown].flat().filter(([, loss]) => loss === null);
    return [
      order.map((index) => this.curves[index].map((points, stream) => svg("path", { class: ["loss", `stream${stream % 3}`, index !== shown && "other"], d: path(points) }))),
      svg("path", { class: "lost", d: lost.map(([at]) => `M${this.x(at).toFixed(1)} ${TRACK.top}v7`).join("") }, tooltip("The loss is NaN or Inf")),
      doc.runs.length > 1 && doc.runs.map(({ name }, index) => [
        svg("path", { class: ["loss", index !== shown && "other"], d: `M14 ${TRACK.top + 42 + 16 * index}h14` }),
        label(33, TRACK.top + 45.5 + 16 * index, "muted", name.slice(0, 10), tooltip(name))]),
    ];
  }

  /** A measurement stands until the block's next one, and equal neighbours are one rectangle. */
  drawHeat() {
    const { heat, timeline, rowHeight } = this, lens = TRACK_LENSES[timeline.lens], rows = heat[timeline.lens];
    if (!heat.blocks.length) return [];
    const logs = rows.flat().filter((value) => value > 0).map(Math.log10).sort((a, b) => a - b);
    const low = logs[Math.floor(logs.length * 0.02)] ?? 0, high = Math.max(logs[Math.floor((logs.length - 1) * 0.99)] ?? 0, low + 1);
    const shadeOf = (value) => (value > 0 ? Math.round(Math.min(Math.max((Math.log10(value) - low) / (high - low), 0), 1) * TRACK.shades) : 0);
    const fill = (shade) => `fill: color-mix(in oklab, var(${lens.colour}) ${5 + 95 * shade / TRACK.shades}%, var(--bg))`;
    const lostFrom = timeline.run.curves.flat().find(([, loss]) => loss === null)?.[0] ?? Infinity;
    const cells = (values, y) => {
      const starts = [];
      values.forEach((value, column) => {
        const at = heat.iterations[column], shade = value === null ? (at >= lostFrom ? null : undefined) : shadeOf(value);
        if (shade !== undefined && starts.at(-1)?.[1] !== shade) starts.push([at, shade]);
      });
      return starts.map(([at, shade], index) => {
        const x = this.edge(at), width = this.edge(starts[index + 1]?.[0] ?? timeline.run.count) - x;
        return width > 0 && shade !== null && svg("rect", { x, y, width, height: rowHeight - 1, style: fill(shade) });
      });
    };
    const short = (name) => (name.length > TRACK.letters ? `…${name.slice(1 - TRACK.letters)}` : name), key = this.right - 150, top = TRACK.heat - 9;
    return [
      label(14, top, "title", lens.name), this.width > 760 && label(TRACK.left, top, "muted", lens.means),
      logs.length > 0 && [label(key - 5, top, "muted end", briefNumber(10 ** low, 1)), label(key + 107, top, "muted", briefNumber(10 ** high, 1)),
        Array.from({ length: TRACK.shades + 1 }, (_, shade) => svg("rect", { x: key + 6 * shade, y: top - 8, width: 6, height: 8, style: fill(shade) }))],
      heat.blocks.map((name, row) => svg("g", { "data-block": name },
        label(TRACK.left - 8, TRACK.heat + (row + 0.5) * rowHeight + 3, "name end", short(this.titleOf(name)), tooltip(name)), cells(rows[row], TRACK.heat + row * rowHeight))),
    ];
  }

  drawFindings() {
    const { blocks } = this.heat, isIn = (inner, outer) => `${inner}.`.startsWith(`${outer}.`);
    const badge = (x, y, r) => [svg("circle", { cx: x, cy: y, r }), label(x, y + 3.7, "middle", "!")];
    return this.timeline.run.findings.filter(({ at }) => this.shows(at)).map(({ at, block, kind }) => {
      const x = this.x(at), row = block === null ? -1 : blocks.findIndex((name) => isIn(block, name) || isIn(name, block));
      return svg("g", { class: "problem", "data-kind": kind }, tooltip(`${kind} at iteration ${at}`),
        svg("path", { d: `M${x} 16V${TRACK.bottom + 6}M${x} ${TRACK.heat}V${this.end}` }), badge(x, 10, 7.5),
        row >= 0 && badge(x, TRACK.heat + (row + 0.5) * this.rowHeight - 0.5, 6.5));
    });
  }

  drawPointer() {
    const { timeline, heat } = this, { at, hover, drag } = timeline;
    const line = (classes, where) => svg("path", { class: classes, d: `M${this.x(where)} ${TRACK.top - 4}V${TRACK.bottom + 6}M${this.x(where)} ${TRACK.heat}V${this.end}` });
    const parts = [at !== null && this.shows(at) && line("chosen", at)];
    if (!hover || hover.x < TRACK.left || !timeline.run.count) return parts;
    if (drag !== null) return [parts, svg("rect", { class: "brush", x: Math.min(drag, hover.x), y: TRACK.top, width: Math.abs(hover.x - drag), height: this.end - TRACK.top })];
    const pointed = timeline.meantBy(hover.x), row = Math.floor((hover.y - TRACK.heat) / this.rowHeight), values = heat[timeline.lens][row];
    const column = values?.findLastIndex((value, index) => value !== null && heat.iterations[index] <= pointed) ?? -1;
    const measured = column >= 0 && `${this.titleOf(heat.blocks[row])}: ${briefNumber(values[column])} at ${heat.iterations[column].toLocaleString("en")}`;
    const text = [`Iteration ${pointed.toLocaleString("en")}`, this.describe(pointed), measured].filter(Boolean).join(" · "), isRight = hover.x > this.width / 2;
    return [parts, line("pointed", pointed), label(this.x(pointed) + (isRight ? -12 : 12), 14, ["readout", isRight && "end"], text)];
  }
}
