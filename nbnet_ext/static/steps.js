// The list of steps, which is also what a screen reader gets in place of the graph.
import { html, icon, longName, spacer } from "./dom.js";
import { PHASES, duration, milliseconds } from "./format.js";
import { CONDITIONS } from "./state.js";

const PAGE = 50; // a long phase lists only the steps near the cursor

export function drawStepList(state) {
  const current = state.run, at = state.runs.indexOf(current);
  return state.runs.slice(Math.max(0, at - 12), at + 13).map((run) => {
    const steps = state.steps.slice(run.first, run.last + 1), isOpen = run === current;
    const heading = html("div", { class: "line phase", role: "treeitem", "aria-expanded": String(isOpen), onclick: () => state.goTo(run.first) },
      icon(isOpen ? "down" : "right", 12), html("b", { class: run.phase }, PHASES[run.phase]),
      html("span", { class: "muted" }, isOpen ? `${state.cursor - run.first + 1} of ${steps.length}` : steps.length), spacer(),
      html("span", { class: "mono muted" }, run.first <= state.latest && milliseconds(steps.reduce((sum, step) => sum + duration(step), 0))));
    if (!isOpen) return heading;
    const start = Math.max(0, Math.floor((state.cursor - run.first) / PAGE) * PAGE - 25), end = start + PAGE + 50;
    const more = (count, index) => count > 0 && html("div", { class: "line more muted", onclick: () => state.goTo(index) }, `${count} more`);
    return [heading, more(start, run.first + start - 1), steps.slice(start, end).map((step) => drawStepLine(state, step)),
      more(steps.length - end, run.first + end)];
  });
}

function drawStepLine(state, step) {
  const isCurrent = step === state.step;
  const toggle = (event) => { event.stopPropagation(); state.toggleBreakpoint(step); };
  return html("div", {
    class: ["line", isCurrent && `current ${step.phase}`, step.index > state.cursor && "muted"], role: "treeitem",
    "aria-selected": String(isCurrent), title: `${step.title} · ${step.op}`, "data-node": step.node, onclick: () => state.goTo(step.index),
  },
    html("i", { class: ["dot", state.hasBreakpoint(step) && "set"], title: "Breakpoint", onclick: toggle }),
    html("span", { class: "mono muted number" }, step.number),
    step.recomputed && html("span", { title: "Recomputed" }, "↺"),
    step.throughHost && html("span", { title: "Went through the host" }, "⇄"), longName(step.title),
    state.isProblem(step) && html("b", { class: "error" }, "!"), spacer(),
    html("span", { class: "mono muted" }, step.index <= state.latest ? milliseconds(duration(step)) : step.index === state.latest + 1 && "next"));
}

const checkbox = (key, checked, onchange, text) =>
  html("label", { class: "check" }, html("input", { type: "checkbox", "data-key": key, checked, onchange }), text);

export function drawConditions(state) {
  return [
    state.steps.some((step) => step.phase === "update") &&
      html("div", { class: "all" }, checkbox("all", state.allOperations, () => state.toggleAllOperations(), "All operations")),
    html("h4", null, "Break when"),
    Object.entries(CONDITIONS).map(([name, [text]]) => checkbox(name, state.conditions.has(name), () => state.toggleCondition(name), text)),
  ];
}
