// The controls along the top, and the scrubber under them.
import { button, element, html, icon, label, pane, replace, spacer, svg, toggleButton, tooltip } from "./dom.js";
import { PHASES } from "./format.js";
import { LENSES } from "./gutter.js";

export class Toolbar {
  constructor(state, viewer) {
    Object.assign(this, { state, viewer });
    this.left = pane("tools");
    this.lenses = pane("segments", { role: "group", "aria-label": "Lens" });
    this.lensMenu = element("select", { class: "tool", "aria-label": "Lens", onchange: () => state.update({ chosenLens: this.lensMenu.value }) }); // where room is short
    this.found = element("kbd", null, "/");
    this.search = element("input", {
      placeholder: "Find", "aria-label": "Find by name, layer, operator, parameter, shape or req:add", spellcheck: "false",
      oninput: () => state.update({ query: this.search.value }),
    });
    const toggle = (overlay) => () => state.update({ overlay: state.overlay === overlay ? null : overlay });
    this.toggleSteps = toggle("steps");
    this.element = element("header", { class: "toolbar" }, this.left, spacer(), this.lenses, this.lensMenu,
      html("label", { class: "search" }, icon("search", 14), this.search, this.found),
      button("export", "tool", "Export", toggle("export"), icon("download")),
      button("maximise", "tool", "Maximise", () => viewer.toggleMaximised(), icon("maximise")));
  }

  draw() {
    const { state } = this;
    replace(this.left, state.steps.length ? this.stepControls() : state.passes ? this.passControls() : html("b", { class: "position" }, state.doc.title.slice(1, -1)));
    const lenses = Object.entries(LENSES).filter(([, lens]) => state.steps.length || !lens.needsRun);
    replace(this.lensMenu, lenses.map(([key, lens]) => html("option", { value: key }, lens.name)));
    this.lensMenu.value = state.lens;
    replace(this.lenses, lenses.map(([key, lens]) =>
      toggleButton(key, null, `${lens.name} lens`, key === state.lens, () => state.update({ chosenLens: key }), lens.name)));
    replace(this.found, state.query.trim() ? state.matching.size : "/");
  }

  passControls() {
    const { state } = this;
    return [
      button("back", "tool", "Back", () => state.move(-1), icon("back")),
      button("step", "tool primary", "Step", () => state.move(1), icon("step"), "Step"),
      html("div", { class: "segments passes", role: "group", "aria-label": "Passes" }, state.passes.map(({ name }, index) =>
        toggleButton(`pass ${index}`, null, `After ${name}`, index === state.doc.pass, () => state.showPass(index), name))),
    ];
  }

  stepControls() {
    const { state } = this, problems = state.problems.length, last = state.listed.at(-1).number;
    const text = (words) => html("span", { class: "words" }, words);
    const mode = state.running ? "Running" : state.isPaused ? "Live" : state.kernel ? "Replay" : "Saved";
    const isAtPause = state.isPaused && state.cursor === state.latest && !state.running;
    const [resume, picture] = state.running ? ["Pause", "pause"] : ["Continue", "play"];
    return [
      button("steps", "tool drawer-toggle", "List of steps", this.toggleSteps, icon("list")),
      button("first", "tool", "First", () => state.goTo(0), icon("first")),
      button("back", "tool", "Back", () => state.move(-1), icon("back")),
      button("step", "tool primary", "Step", () => state.move(1), icon("step"), "Step"),
      button("over", "tool", "Over block", () => state.overBlock(1), icon("over"), text("Over block")),
      button("continue", "tool", resume, () => state.resume(), icon(picture), text(resume)),
      state.isPaused && button("stop", "tool", "Stop", () => state.stop(), icon("stop")),
      html("span", { class: "position" }, html("b", null, isAtPause ? ["Paused after ", html("span", { class: "roomy" }, "step ")] : "Step ", state.step.number),
        html("span", { class: "muted" }, ` of ${last}${state.isPaused && state.doc.live.goesOn ? "+" : ""}`)),
      html("span", { class: ["mode", state.isPaused && "live"] }, mode),
      problems > 0 && button("problems", "problems", "Next problem", () => state.nextProblem(), `! ${problems}`, html("span", { class: "roomy" }, problems > 1 ? " problems" : " problem")),
    ];
  }
}

/** A tick for each step. When they crowd, those of one block share a tick, and then of a few pixels. */
export function drawScrubber(state, width) {
  const gap = state.runs.length > 12 ? 0 : 10, margin = 14, parts = [], flags = new Map(), places = new Map();
  const pitch = (width - 2 * margin - gap * (state.runs.length - 1) + 2) / state.listed.length, tick = Math.max(pitch - 2.5, 4);
  const blockOf = (step) => state.nodes[step.node] && (state.nodes[step.node].parent ?? state.nodes[step.node]);
  let x = margin;
  for (const { phase, first, last } of state.runs) {
    if ((last - first + 1) * pitch > 54) parts.push(label(x, 11, phase, PHASES[phase]));
    for (let index = first, start = x; index <= last; index++) {
      const step = state.steps[index];
      places.set(step, x);
      if (state.isProblem(step) || (state.breakpoints.size && state.hasBreakpoint(step))) flags.set(Math.round(x / 4), step);
      x += pitch;
      const goesOn = pitch < 6 && (x - start < 4 || blockOf(step) === blockOf(state.steps[index + 1] ?? step));
      if (goesOn && index < last) continue;
      parts.push(svg("rect", { class: ["tick", (pitch < 6 ? x - start > (index - state.cursor) * pitch : index <= state.cursor) && phase], x: start, y: 18, rx: 2, height: 7, "data-node": step.node,
        width: Math.max(x - start - (pitch > 8 ? 2.5 : 1), 0.5) }, tooltip(pitch < 6 ? blockOf(step)?.title : `${step.number} ${step.title}`)));
      start = x;
    }
    x += gap;
  }
  parts.push(svg("rect", { class: ["tick current", state.step.phase], x: places.get(state.step), y: 15, width: tick, height: 13, rx: 2 }));
  for (const step of flags.values()) {
    const cx = places.get(step) + tick / 2;
    if (state.isProblem(step)) parts.push(svg("circle", { class: "flag", cx, cy: 7.5, r: 6 }), label(cx, 11, "flag middle", "!"));
    else parts.push(svg("circle", { class: "flag", cx, cy: 9, r: 3.5 }));
  }
  return { picture: svg("svg", { width, height: 34, "aria-hidden": "true" }, parts), places };
}
