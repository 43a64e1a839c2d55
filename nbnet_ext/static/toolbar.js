// The controls along the top, and the scrubber under them.
import { button, html, icon, label, replace, spacer, svg, tooltip } from "./dom.js";
import { PHASES, counted } from "./format.js";
import { LENSES } from "./gutter.js";

export class Toolbar {
  constructor(state, viewer) {
    Object.assign(this, { state, viewer });
    this.left = html("div", { class: "tools" });
    this.lenses = html("div", { class: "segments", role: "group", "aria-label": "Lens" });
    this.found = html("kbd", null, "/");
    this.search = html("input", {
      placeholder: "Find operator", "aria-label": "Find by name, operator, shape or req:add", spellcheck: "false",
      oninput: () => state.update({ query: this.search.value }),
    });
    const toggle = (overlay) => () => state.update({ overlay: state.overlay === overlay ? null : overlay });
    this.toggleSteps = toggle("steps");
    this.element = html("header", { class: "toolbar" }, this.left, spacer(), this.lenses,
      html("label", { class: "search" }, icon("search", 14), this.search, this.found),
      button("export", "tool", "Export", toggle("export"), icon("download")),
      button("maximise", "tool", "Maximise", () => viewer.toggleMaximised(), icon("maximise")));
  }

  draw() {
    const { state } = this;
    replace(this.left, state.steps.length ? this.stepControls() : html("b", { class: "position" }, state.doc.title.slice(1, -1)));
    replace(this.lenses, Object.entries(LENSES).filter(([, lens]) => state.steps.length || !lens.needsRun).map(([key, lens]) => {
      const segment = button(key, key === state.lens && "on", `${lens.name} lens`, () => state.update({ lens: key }), lens.name);
      segment.setAttribute("aria-pressed", key === state.lens);
      return segment;
    }));
    this.found.textContent = state.query.trim() ? state.nodes.filter((node) => state.matches(node)).length : "/";
  }

  stepControls() {
    const { state } = this, problems = state.steps.filter((step) => state.isProblem(step)).length;
    const text = (words) => html("span", { class: "words" }, words);
    const mode = state.busy ? "Running…" : state.isPaused ? "Live" : state.kernel ? "Replay" : "Saved";
    return [
      button("steps", "tool drawer-toggle", "List of steps", this.toggleSteps, icon("list")),
      button("first", "tool", "First", () => state.goTo(0), icon("first")),
      button("back", "tool", "Back", () => state.goTo(state.cursor - 1), icon("back")),
      button("step", "tool primary", "Step", () => state.forward(), icon("step"), "Step"),
      button("over", "tool", "Over block", () => state.overBlock(1), icon("over"), text("Over block")),
      button("continue", "tool", "Continue", () => state.resume(), icon("play"), text("Continue")),
      state.isPaused && button("stop", "tool", "Stop", () => state.command({ ask: "stop" }), icon("stop")),
      html("span", { class: "position" }, html("b", null, `Step ${state.cursor + 1}`),
        html("span", { class: "muted" }, ` of ${state.steps.length}${state.isPaused ? " so far" : ""}`)),
      html("span", { class: "mode" }, mode),
      problems > 0 && button("problems", "problems", "Next problem", () => state.nextProblem(), `! ${counted(problems, "problem")}`),
    ];
  }
}

export function drawScrubber(state, width) {
  const count = state.steps.length, gap = state.runs.length > 12 ? 0 : 10, margin = 14;
  const pitch = (width - 2 * margin - gap * (state.runs.length - 1) + 2) / count;
  const merged = Math.max(1, Math.ceil(4 / pitch)), parts = [], places = [];
  state.runs.forEach(({ phase, first, last }, number) => {
    const at = (index) => margin + index * pitch + number * gap;
    if ((last - first + 1) * pitch > 44) parts.push(label(at(first), 11, phase, PHASES[phase]));
    for (let index = first; index <= last; index++) places.push(at(index));
    for (let index = first; index <= last; index += merged) {
      const steps = Math.min(merged, last - index + 1);
      parts.push(svg("rect", { class: ["tick", index <= state.cursor && phase], x: at(index), y: 18, rx: 2, height: 7,
        width: Math.max(steps * pitch - (pitch > 8 ? 2.5 : 1), 0.5) }, tooltip(`${index + 1} ${state.steps[index].title}`)));
    }
  });
  const tick = Math.max(pitch - 2.5, 4);
  parts.push(svg("rect", { class: ["tick current", state.step.phase], x: places[state.cursor], y: 15, width: tick, height: 13, rx: 2 }));
  for (const step of state.steps) {
    const x = places[step.index] + tick / 2;
    if (state.isProblem(step)) parts.push(svg("circle", { class: "flag", cx: x, cy: 7.5, r: 6 }), label(x, 11, "flag middle", "!"));
    else if (state.hasBreakpoint(step)) parts.push(svg("circle", { class: "flag", cx: x, cy: 9, r: 3.5 }));
  }
  return { picture: svg("svg", { width, height: 34, "aria-hidden": "true" }, parts), places };
}
